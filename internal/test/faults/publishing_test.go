package faults

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// startOrderedFlow sends requests that must arrive in the order in which they were sent.
func (r *rig) startOrderedFlow(perSecond int, headers ...string) *flow {
	return r.startFlow(perSecond, func(_ int, value string) *kgo.Record {
		return r.Request(value, append([]string{"delay-for", "100ms"}, headers...)...)
	})
}

func (r *rig) wantInOrder(got []kit.Delivery, want []string) {
	r.t.Helper()
	if r.wantOnce(got, want); !slices.Equal(kit.Values(got), want) {
		r.t.Errorf("the %d deliveries are not in the order of the %d requests", len(got), len(want))
	}
}

func TestLostAcknowledgementsRepeatAndReorderNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	flow := r.startOrderedFlow(500)
	for _, untilSetAside := range []bool{false, false, true} {
		r.awaitFreshDelivery(target)
		proxy.HoldReplies(kmsg.Produce)
		if proxy.AwaitHeldReply(kmsg.Produce); untilSetAside {
			bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_retrying")
		}
		proxy.Cut()
		proxy.Heal()
	}
	r.awaitFreshDelivery(target)
	sent := flow.drain()
	r.wantInOrder(target.All(), sent)
}

// A cancel that comes after the due time still stops a message for the shard's next owner, which then
// goes on to later ones. So a late copy from the former owner would be out of order, and no duplicate.
func TestAnInstanceThatWakesDoesNotSendWhatItHadRead(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	proxy, vars := r.kafkaProxy()
	toRedis := kit.NewProxy(t, r.Settings().Redis.Addrs[0])
	proxy.HoldReplies(kmsg.InitProducerID)
	sleeper := r.start(vars, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + toRedis.Addr, "BRIDGE_SESSION_TIMEOUT": "4s"})

	// The message is with the producer, which has only to get its id.
	r.Produce(r.named("{tag}first", "delay-for", "0"))
	sleeper.AwaitMetric(kit.Exactly(1), "delaybridge_retrying") // it is sent, and unanswered
	r.Produce(r.Cancel("{tag}first"))
	awaitPending(sleeper, 0)
	sleeper.Pause()
	r.Produce(r.named("{tag}second", "delay-for", "0"), r.named("beat", "delay-every", "200ms"))
	r.awaitShared(r.start())
	target.AwaitValue("{tag}second")

	// Nobody tells the sleeper that it has been replaced.
	toRedis.Hang()
	proxy.Heal()
	proxy.HoldReplies(kmsg.Heartbeat)
	sleeper.Resume()
	r.awaitFreshDelivery(target)
	r.awaitFreshDelivery(target)
	toRedis.Heal()
	sleeper.AwaitLog("fenced")
	proxy.Heal()
	r.awaitFreshDelivery(target)
	if slices.Contains(kit.Values(target.All()), "{tag}first") {
		t.Error("the message was sent after the one that follows it")
	}
}

func TestTheAPIWritesAgainOnceAFrozenBrokerResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	post := func(ctx context.Context, value string) int {
		body := strings.NewReader(`{"for": "0", "key": "k", "target": "` + r.Target + `", "value": "` + value + `"}`)
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, bridge.URL+"/api/v1/schedules", body)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	if status := post(t.Context(), "before"); status != http.StatusAccepted {
		t.Fatalf("status %d", status)
	}
	proxy.Hang()
	for range 2 {
		if status := post(t.Context(), "frozen"); status != http.StatusServiceUnavailable {
			t.Errorf("status %d from a frozen broker", status)
		}
	}
	proxy.Heal()
	r.awaitFinished(time.Now())
	if status := post(t.Context(), "after"); status != http.StatusAccepted {
		t.Fatalf("status %d once the broker has resumed", status)
	}
	r.Collect(r.Target).AwaitValue("after")
}

func TestATargetThatIsCreatedAnewGetsItsMessages(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bridge := r.start()
	r.Produce(r.Request("old", "delay-for", "0"))
	r.awaitFinished(time.Now())
	r.DeleteTopic(r.Target)
	r.Produce(r.Request("between", "delay-for", "0"))
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_retrying")
	r.CreateTopic(r.Target, 2, nil)
	r.Produce(r.Request("new", "delay-for", "0", "delay-partition", "1"))
	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(r.Target).All(), []string{"between", "new"})
}

func TestAFailingPartitionHoldsUpNoOtherOfItsTarget(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	bridge := r.start()
	flow := r.startOrderedFlow(200, "delay-partition", "1")
	bridge.AwaitMetric(kit.AtLeast(100), "delaybridge_retrying")
	r.Produce(r.Request("other", "delay-for", "0", "delay-partition", "0"))
	target.AwaitValue("other")

	kit.Retry(t, "a partition to be added", func(ctx context.Context) error {
		_, err := r.Admin.UpdatePartitions(ctx, 2, r.Target)
		return err
	})
	r.awaitFreshDelivery(target)
	sent := flow.drain()
	r.wantInOrder(target.All(), append([]string{"other"}, sent...))
}
