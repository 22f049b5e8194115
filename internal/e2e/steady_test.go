package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/testkit"
	"github.com/delaybridge/delaybridge/internal/testkit/inprocess"
)

// expectInOrderOfDue also checks that each went once, and none early.
func expectInOrderOfDue(t *testing.T, got []testkit.Delivery, count int) {
	t.Helper()
	if len(got) != count {
		t.Errorf("%d deliveries, want %d", len(got), count)
	}
	for i, d := range got {
		if d.Timestamp.Before(d.Due()) {
			t.Fatalf("%s was appended at %v, and due at %v", d.Value, d.Timestamp, d.Due())
		}
		if i > 0 && !got[i-1].Due().Before(d.Due()) {
			t.Fatalf("%s, run %d, came after %s, run %d", d.Value, d.Run(), got[i-1].Value, got[i-1].Run())
		}
	}
}

func TestASteadyFlowStaysExactThroughGapsAndSlowAcknowledgements(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	env.Target = env.CreateTopic(env.Topic("stamped"), 1, testkit.TopicConfig{"message.timestamp.type": "LogAppendTime"})
	proxy := testkit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	env.Vars["BRIDGE_KAFKA_BROKERS"] = proxy.Brokers()

	// One a millisecond, so that passes read ahead. The first half has gaps near the end of each
	// pass, where it gives up what it has read although the next pass has already begun.
	start := time.Now().Add(4 * time.Second)
	var requests []*kgo.Record
	for ms := range 4000 {
		if ms >= 2000 || ms%37 >= 4 {
			until := testkit.Millis(start.Add(time.Duration(ms) * time.Millisecond))
			requests = append(requests, env.Request(fmt.Sprint(ms), "delay-until", until, "delay-id", fmt.Sprintf("{flow}%d", ms)))
		}
	}
	env.Produce(requests...)
	inprocess.Start(env)

	got := env.Collect(env.Target)
	for count := 500; count < 3000; count += 250 {
		got.Await(count)
		proxy.HoldReplies(kmsg.Produce)
		time.Sleep(80 * time.Millisecond) // long enough for what was read ahead to go stale
		proxy.Heal()
	}
	got.AwaitValue("3999")
	expectInOrderOfDue(t, got.All(), len(requests))
}

func TestAnOverdueLoopTakesItsTurnAmongIdsWithItsTag(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	start := time.Now().Add(-time.Hour)
	at := func(second int) string { return testkit.Millis(start.Add(time.Duration(second) * time.Second)) }
	requests := []*kgo.Record{env.Request("loop", "delay-id", "{a}loop", "delay-until", at(0), "delay-every", "2s", "delay-times", "20")}
	for second := 1; second < 40; second += 2 {
		requests = append(requests, env.Request(fmt.Sprint(second), "delay-id", fmt.Sprintf("{a}%d", second), "delay-until", at(second)))
	}
	slices.Reverse(requests)
	env.Produce(requests...)

	inprocess.Start(env)
	expectInOrderOfDue(t, env.Collect(env.Target).Await(40), 40)
}
