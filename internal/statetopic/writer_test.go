package statetopic

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAPassWritesOnlyWhatTheTopicLacks(t *testing.T) {
	env := kit.New(t, kit.WithoutTopics())
	s, name := env.Settings(), env.Requests+".state"
	client := s.NewKafka()
	defer client.Close()
	w := New(s, client, nil, logging.New(zap.NewNop())).newWriter()
	var source entry.Source
	marks := map[entry.Source]Mark{source: {Metadata: json.RawMessage("{}"), Offset: 9}}
	pass := func(after string, wantRecords int64) {
		t.Helper()
		kit.Retry(t, "a pass", func(ctx context.Context) error {
			_, err := w.write(ctx, passTimeout, &marks)
			return err
		})
		got, err := w.Marks(t.Context())
		if records := env.EndOffsets(name)[controlPartition]; err != nil || got[source].Offset != 9 || records != wantRecords {
			t.Errorf("after %s there are %d records, want %d, and the marks are %+v, %v", after, records, wantRecords, got, err)
		}
	}
	pass("the start", 2)
	pass("no change", 2)

	late, _ := message(name, markKey(source), signedMark{owner{s.Group}, s.Namespace, Mark{Offset: 3}})
	env.Produce(&kgo.Record{Topic: name, Key: late.Key, Value: late.Value})
	pass("a former owner's late record", 4)

	env.DeleteTopic(name)
	pass("the topic's deletion", 2)
}

func TestOnlyAPartitionWhoseLastDeletionIsASegmentOldIsRolled(t *testing.T) {
	env := kit.New(t, kit.WithoutTopics())
	s, name := env.Settings(), env.Requests+".state"
	client := s.NewKafka()
	defer client.Close()
	w := New(s, client, nil, logging.New(zap.NewNop())).newWriter()
	pass := func(ctx context.Context) error {
		w.checkedAt = w.checkedAt.Add(-checkInterval)
		_, err := w.write(ctx, passTimeout, &map[entry.Source]Mark{})
		return err
	}
	kit.Retry(t, "a pass", pass)
	w.on.Store(true)

	// The segments are ten minutes long, until an operator shortens them.
	const quiet, busy = firstChunkPartition, firstChunkPartition + 1
	w.deletedAt[quiet].Store(new(time.Now().Add(-6 * time.Minute)))
	kit.Retry(t, "the roll", func(ctx context.Context) error {
		_, err := env.Admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: segmentMs, Value: new("300000")}}, name)
		if err = errors.Join(err, pass(ctx)); err == nil && env.EndOffsets(name)[quiet] == 0 {
			return errors.New("nothing was written")
		}
		return err
	})
	kit.Retry(t, "another pass", pass)
	if ends := env.EndOffsets(name); ends[quiet] != 1 || ends[busy] != 0 {
		t.Errorf("the partitions end at %v", ends)
	}
}
