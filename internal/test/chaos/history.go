//go:build chaos

package chaos

import (
	"context"
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// readHistory adds what the topics hold. The request topic gives the acknowledged requests their
// timestamps, and must have held just those: otherwise the broker is at fault, and the run says nothing.
func readHistory(t *testing.T, env *kit.Env, requests *archive, h *checker.History) {
	acked, unclaimed := h.Requests, requests.all(t, env)
	for i := range acked {
		record, found := unclaimed[acked[i].Position]
		if !found || record.payload != acked[i].Payload {
			t.Fatalf("the broker lost the request that it acknowledged at %s", acked[i].Position)
		}
		acked[i].Timestamp = record.timestamp
		delete(unclaimed, acked[i].Position)
	}
	if len(unclaimed) > 0 {
		t.Fatalf("the broker has %d requests that it did not acknowledge", len(unclaimed))
	}

	topics := []string{env.DeadLetters}
	for target := range checker.Targets {
		topics = append(topics, topicOf(env, target))
	}
	for _, topic := range topics {
		readTopic(t, env, topic, func(record *kgo.Record) {
			output := outputOf(env, record)
			if (output.ErrorCode != "") != (topic == env.DeadLetters) {
				t.Fatalf("%s holds a record that belongs on the other topic: %+v", topic, output)
			}
			h.Outputs = append(h.Outputs, output)
		})
	}
	readTopic(t, env, env.Events, func(record *kgo.Record) {
		event, err := eventOf(env, record)
		if err != nil {
			t.Fatalf("read the event %s: %v", record.Value, err)
		}
		h.Events = append(h.Events, event)
	})
}

// readTopic visits every committed record of a topic that nobody writes to, and keeps none.
func readTopic(t *testing.T, env *kit.Env, topic string, visit func(*kgo.Record)) {
	ends := env.EndOffsets(topic)
	maps.DeleteFunc(ends, func(_ int32, end int64) bool { return end == 0 })
	// A transaction's marker is the last record of a partition that has one.
	client := env.NewClient(kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	for len(ends) > 0 {
		ctx, cancel := context.WithTimeout(t.Context(), kit.Patience)
		fetches := client.PollFetches(ctx)
		cancel()
		if err := fetches.Err(); err != nil {
			t.Fatalf("read %s, with %d partitions to go: %v", topic, len(ends), err)
		}
		fetches.EachRecord(func(record *kgo.Record) {
			if !record.Attrs.IsControl() {
				visit(record)
			}
			if record.Offset+1 >= ends[record.Partition] {
				delete(ends, record.Partition)
			}
		})
	}
}
