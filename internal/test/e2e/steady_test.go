package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// expectInOrderOfDue also checks that each went once, and none early.
func expectInOrderOfDue(t *testing.T, got []kit.Delivery, count int) {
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
	env := kit.New(t)
	env.Target = env.CreateTopic(env.Topic("stamped"), 1, kit.TopicConfig{"message.timestamp.type": "LogAppendTime"})
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	env.Vars["BRIDGE_KAFKA_BROKERS"] = proxy.Brokers()

	// One a millisecond, so that reads go ahead and overlap. The first half has gaps.
	start := time.Now().Add(4 * time.Second)
	var requests []*kgo.Record
	for ms := range 4000 {
		if ms >= 2000 || ms%37 >= 4 {
			until := kit.Millis(start.Add(time.Duration(ms) * time.Millisecond))
			requests = append(requests, env.Request(fmt.Sprint(ms), "delay-until", until, "delay-id", fmt.Sprintf("{flow}%d", ms)))
		}
	}
	env.Produce(requests...)
	// The loop gives every hold something to catch, however slow the machine is.
	env.Produce(env.Request("beat", "delay-id", "beat", "delay-until", kit.Millis(start), "delay-every", "100ms"))
	proxy.HoldReplies(kmsg.Produce)
	bridge := inprocess.Start(env)

	got := env.Collect(env.Target)
	for held := false; !held || time.Since(start) < 1500*time.Millisecond; held = true {
		proxy.HoldReplies(kmsg.Produce)
		proxy.AwaitHeldReply(kmsg.Produce)
		bridge.AwaitMetric(kit.AtLeast(0.1), "delaybridge_oldest_overdue_seconds") // more has come due behind it
		proxy.Heal()
		bridge.AwaitMetric(func(seconds float64) bool { return seconds < 0.1 }, "delaybridge_oldest_overdue_seconds")
	}
	// The last hold lasts until the partition's messages are set aside.
	proxy.HoldReplies(kmsg.Produce)
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_retrying")
	proxy.Heal()
	got.AwaitValue("3999")
	flow := slices.DeleteFunc(slices.Clone(got.All()), func(d kit.Delivery) bool { return string(d.Value) == "beat" })
	expectInOrderOfDue(t, flow, len(requests))
}

func TestAnOverdueLoopTakesItsTurnAmongIdsWithItsTag(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	start := time.Now().Add(-time.Hour)
	at := func(second int) string { return kit.Millis(start.Add(time.Duration(second) * time.Second)) }
	requests := []*kgo.Record{env.Request("loop", "delay-id", "{a}loop", "delay-until", at(0), "delay-every", "2s", "delay-times", "20")}
	for second := 1; second < 40; second += 2 {
		requests = append(requests, env.Request(fmt.Sprint(second), "delay-id", fmt.Sprintf("{a}%d", second), "delay-until", at(second)))
	}
	slices.Reverse(requests)
	env.Produce(requests...)

	inprocess.Start(env)
	expectInOrderOfDue(t, env.Collect(env.Target).Await(40), 40)
}
