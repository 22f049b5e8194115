package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/testkit"
)

// awaitFinished waits until the group's offset metadata says that every request sent so far has
// been read, and that all that is due by the given time is done. Nothing due by then may be
// delivered from here on, whatever becomes of Redis.
func (r *rig) awaitFinished(through time.Time) time.Time {
	r.t.Helper()
	for topic := range strings.SplitSeq(r.Vars["BRIDGE_REQUEST_TOPICS"], ",") {
		ends := r.EndOffsets(topic)
		testkit.Retry(r.t, "the work of "+topic+" to be recorded as finished", func(ctx context.Context) error {
			committed, err := r.Admin.FetchOffsets(ctx, r.Vars["BRIDGE_GROUP"])
			if err != nil {
				return err
			}
			for partition, end := range ends {
				var mark struct{ Offset, Through int64 }
				commit, _ := committed.Lookup(topic, partition)
				if json.Unmarshal([]byte(commit.Metadata), &mark) != nil || mark.Offset < end || mark.Through < through.UnixMilli() {
					return fmt.Errorf("partition %d has %q, want offset %d through %d", partition, commit.Metadata, end, through.UnixMilli())
				}
			}
			return nil
		})
	}
	return through
}

// setOffsets commits for every request partition, as an operator's tool does. The group must be empty.
func (r *rig) setOffsets(offset int64, metadata string) {
	r.t.Helper()
	var offsets kadm.Offsets
	for partition := range r.EndOffsets(r.Requests) {
		offsets.Add(kadm.Offset{Topic: r.Requests, Partition: partition, At: offset, LeaderEpoch: -1, Metadata: metadata})
	}
	testkit.Retry(r.t, "the group's offsets to be set", func(ctx context.Context) error {
		return r.Admin.CommitAllOffsets(ctx, r.Vars["BRIDGE_GROUP"], offsets)
	})
}

func (r *rig) deleteGroup() {
	r.t.Helper()
	testkit.Retry(r.t, "the group to be deleted", func(ctx context.Context) error {
		_, err := r.Admin.DeleteGroup(ctx, r.Vars["BRIDGE_GROUP"])
		return err
	})
}
