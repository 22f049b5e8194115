//go:build chaos

package chaos

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

// readHistory reads the three topics. The request topic gives the acknowledged requests their
// timestamps, and must hold just those: otherwise the broker is at fault, and the run says nothing.
func readHistory(t *testing.T, env *testkit.Env, acked []checker.Request, faults []checker.Fault) checker.History {
	h := checker.History{Requests: acked, Faults: faults}
	unseen := make(map[checker.Position]*checker.Request, len(acked))
	for i := range acked {
		unseen[acked[i].Position] = &acked[i]
	}
	if len(unseen) != len(acked) {
		t.Fatal("the broker acknowledged two requests with one offset")
	}
	readTopic(t, env, env.Requests, func(record *kgo.Record) {
		request := unseen[positionOf(record)]
		if request == nil || request.Payload != payloadOf(record) {
			t.Fatalf("the request at %s is not one that was acknowledged there", positionOf(record))
		}
		request.Timestamp = record.Timestamp.UnixMilli()
		delete(unseen, request.Position)
	})
	if len(unseen) > 0 {
		t.Fatalf("the broker lost %d acknowledged requests", len(unseen))
	}

	for _, topic := range []string{env.Target, env.DeadLetters} {
		readTopic(t, env, topic, func(record *kgo.Record) {
			output := outputOf(record, env.Requests)
			if (output.ErrorCode != "") != (topic == env.DeadLetters) {
				t.Fatalf("%s holds a record that belongs on the other topic: %+v", topic, output)
			}
			h.Outputs = append(h.Outputs, output)
		})
	}
	return h
}

// readTopic visits every record of a topic that nobody writes to, and keeps none.
func readTopic(t *testing.T, env *testkit.Env, topic string, visit func(*kgo.Record)) {
	var left int64
	for _, end := range env.EndOffsets(topic) {
		left += end
	}
	client := env.NewClient(kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	for left > 0 {
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		fetches := client.PollFetches(ctx)
		cancel()
		if err := fetches.Err(); err != nil {
			t.Fatalf("read %s, with %d records to go: %v", topic, left, err)
		}
		fetches.EachRecord(visit)
		left -= int64(fetches.NumRecords())
	}
}
