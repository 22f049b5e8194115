package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// awaitFinished waits until the group's offset metadata says that every request sent so far has
// been read, and that all that is due by the given time is done. Nothing due by then may be
// delivered from here on, whatever becomes of Redis.
func (r *rig) awaitFinished(through time.Time) time.Time {
	r.t.Helper()
	return r.awaitMarks(through, includes)
}

// awaitMarked is awaitFinished for the targets that do not lag.
func (r *rig) awaitMarked(through time.Time) time.Time {
	r.t.Helper()
	return r.awaitMarks(through, func(mark entry.Marks, want entry.Done) bool { return mark.Of(r.Target).Includes(want) })
}

func (r *rig) awaitMarks(through time.Time, includes func(entry.Marks, entry.Done) bool) time.Time {
	r.t.Helper()
	for topic := range strings.SplitSeq(r.Vars["BRIDGE_REQUEST_TOPICS"], ",") {
		ends := r.EndOffsets(topic)
		kit.Retry(r.t, "the work of "+topic+" to be recorded as finished", func(ctx context.Context) error {
			committed, err := r.Admin.FetchOffsets(ctx, r.Vars["BRIDGE_GROUP"])
			if err != nil {
				return err
			}
			for partition, end := range ends {
				var mark entry.Marks
				commit, _ := committed.Lookup(topic, partition)
				if json.Unmarshal([]byte(commit.Metadata), &mark) != nil || !includes(mark, entry.Done{Offset: end, Through: through.UnixMilli()}) {
					return fmt.Errorf("partition %d has %q, want offset %d through %d", partition, commit.Metadata, end, through.UnixMilli())
				}
			}
			return nil
		})
	}
	return through
}

func includes(mark entry.Marks, want entry.Done) bool {
	all := mark.Done
	for _, done := range mark.Targets {
		all = all.And(done)
	}
	return all.Includes(want)
}

// setOffsets commits for every request partition, as an operator's tool does. The group must be empty.
func (r *rig) setOffsets(offset int64, metadata string) {
	r.t.Helper()
	var offsets kadm.Offsets
	for partition := range r.EndOffsets(r.Requests) {
		offsets.Add(kadm.Offset{Topic: r.Requests, Partition: partition, At: offset, LeaderEpoch: -1, Metadata: metadata})
	}
	kit.Retry(r.t, "the group's offsets to be set", func(ctx context.Context) error {
		return r.Admin.CommitAllOffsets(ctx, r.Vars["BRIDGE_GROUP"], offsets)
	})
}

func (r *rig) deleteGroup() {
	r.t.Helper()
	kit.Retry(r.t, "the group to be deleted", func(ctx context.Context) error {
		_, err := r.Admin.DeleteGroup(ctx, r.Vars["BRIDGE_GROUP"])
		return err
	})
}
