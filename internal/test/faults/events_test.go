package faults

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// inEachMode leaves exactly-once to the full suite.
func inEachMode(t *testing.T, test func(t *testing.T, mode kit.Option)) {
	t.Parallel()
	for _, mode := range []string{"at-least-once", "exactly-once"}[:sized(1, 2)] {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, kit.WithVars(kit.Vars{"BRIDGE_DELIVERY": mode, "BRIDGE_SESSION_TIMEOUT": "4s"}))
		})
	}
}

// awaitEventsFinished waits until every request so far has its events.
func (r *rig) awaitEventsFinished() { r.awaitFinished(time.Now().Add(2 * time.Second)) }

func TestEachThingThatBefallsAScheduleHasItsEvent(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode kit.Option) {
		r := newRig(t, mode)
		r.start()
		log, target := r.CollectEvents(), r.Collect(r.Target)
		strict := r.CreateTopic(r.Topic("strict"), 1, kit.TopicConfig{"cleanup.policy": "compact"})
		once, far, cancel := r.named("once", "delay-for", "0"), r.named("far \"\xff", "delay-for", "1h"), r.Cancel("far \"\xff")
		first, second := r.named("moved", "delay-for", "1h"), r.named("moved", "delay-for", "0")
		unique := func() *kgo.Record { return r.named("unique", "delay-for", "0", "delay-unique-for", "1h") }
		repeated := unique()
		r.Produce(once, far, cancel, first, unique(), r.Cancel("unknown"), r.Request("no id", "delay-for", "0"),
			r.named("loop", "delay-every", "100ms", "delay-times", "2"), r.named("bad", "delay-for", "soon"), r.named("keyless", "delay-for", "0", "delay-target", strict))
		log.AwaitOf("unique", 1)
		r.Produce(second, repeated, r.Cancel("once"))
		r.awaitEventsFinished()

		got := make(map[string][]delay.Event)
		for _, e := range log.Read(log.All(), nil) {
			got[e.ID] = append(got[e.ID], e)
		}
		want := map[string]string{
			"once": "[delivered not-pending]", "far \"\xff": "[cancelled]", "moved": "[replaced delivered]", "unique": "[delivered ignored]",
			"unknown": "[not-pending]", "loop": "[delivered delivered]", "bad": "[dead-lettered]", "keyless": "[dead-lettered]",
		}
		for id, events := range got {
			if kinds := fmt.Sprint(kit.Kinds(events)); kinds != want[id] {
				t.Fatalf("%q has the events %s, want %s", id, kinds, want[id])
			}
		}
		if len(got) != len(want) {
			t.Fatalf("only %d of %d ids have events: %v", len(got), len(want), got)
		}

		delivery := target.AwaitValue("once")
		if e := got["once"][0]; e.Record != kit.SourceOf(delivery.Record) || e.Source != kit.SourceOf(once) || !e.Due.Equal(delivery.Due()) || !e.Requested.Equal(e.Due) || e.Run != 1 {
			t.Errorf("the delivery's event is %+v", e)
		}
		if e := got["far \"\xff"][0]; e.Source != kit.SourceOf(far) || e.Cause != kit.SourceOf(cancel) || e.Target != r.Target || e.Due.Sub(e.Requested) != time.Hour {
			t.Errorf("the cancel's event is %+v", e)
		}
		if e := got["moved"][0]; e.Source != kit.SourceOf(first) || e.Cause != kit.SourceOf(second) {
			t.Errorf("the replacement's event is %+v", e)
		}
		if got["unique"][1].Cause != kit.SourceOf(repeated) || got["bad"][0].Code != delay.CodeBadValue || got["keyless"][0].Code != delay.CodeUndeliverable {
			t.Errorf("a cause or a code is wrong in %+v", got)
		}
	})
}

func TestACancelThatIsReadBeforeItsScheduleIsSaidToHaveStoppedIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ids := family("order", 200)
	r.schedule(ids, "delay-for", "1h")
	sleepUntil(time.Now().Add(10 * time.Millisecond))
	r.cancel(ids)
	r.start()
	r.awaitEventsFinished()
	log := r.CollectEvents()
	if events := log.Read(log.All(), nil); len(events) != len(ids) || slices.ContainsFunc(events, func(e delay.Event) bool { return e.Kind != delay.EventCancelled }) {
		t.Errorf("%d cancels have the events %v", len(ids), kit.Kinds(events))
	}
}

// startRaces sends schedules and loops, and a cancel for each at about the moment at which it is due.
func (r *rig) startRaces() *flow {
	const lag = 100 // pairs, which is 200 ms
	return r.startFlow(1000, func(i int, _ string) *kgo.Record {
		n := i / 2
		id := "race-" + strconv.Itoa(n)
		switch {
		case i%2 == 1:
			return kit.OnPartition(int32((n-lag+partitions*lag)%partitions), r.Cancel("race-"+strconv.Itoa(n-lag)))
		case n%5 == 0:
			return kit.OnPartition(int32(n%partitions), r.named(id, "delay-every", "100ms", "delay-times", "4"))
		}
		return kit.OnPartition(int32(n%partitions), r.named(id, "delay-for", strconv.Itoa(160+n%80)+"ms"))
	})
}

// wantTrueVerdicts returns the verdicts on each cancel.
func (r *rig) wantTrueVerdicts(cancels int) map[string][]delay.EventKind {
	r.t.Helper()
	log, went := r.CollectEvents(), byValue(r.Collect(r.Target).All())
	verdicts, told := make(map[string][]delay.EventKind), make(map[string]bool)
	var untrue, untold []string
	for _, e := range log.Read(log.All(), nil) {
		wentFrom := slices.ContainsFunc(went[e.ID], func(d kit.Delivery) bool { return !d.Due().Before(e.Due) })
		if e.Kind == delay.EventDelivered {
			told[e.ID+e.Due.String()] = true
		} else {
			verdicts[e.Cause] = append(verdicts[e.Cause], e.Kind)
		}
		kinds := verdicts[e.Cause]
		if e.Kind == delay.EventCancelled && wentFrom || e.Kind == delay.EventDelivered && !wentFrom ||
			slices.Contains(kinds, delay.EventCancelled) && slices.Contains(kinds, delay.EventNotPending) {
			untrue = append(untrue, fmt.Sprintf("%+v", e))
		}
	}
	for id, deliveries := range went {
		if slices.ContainsFunc(deliveries, func(d kit.Delivery) bool { return !told[id+d.Due().UTC().String()] }) {
			untold = append(untold, id)
		}
	}
	r.wantNone("untrue events", untrue)
	if r.t.Logf("%d ids have a delivery with no event", len(untold)); len(verdicts) != cancels {
		r.t.Errorf("%d of %d cancels have a verdict", len(verdicts), cancels)
	}
	return verdicts
}

func TestAVerdictIsTrueWhenTheCancelRacesTheDelivery(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode kit.Option) {
		r := newRig(t, mode)
		first, second := r.start(), r.start()
		r.awaitShared(first, second)
		races := r.startRaces()
		races.awaitSent(2000)
		second.Restart()
		races.awaitSent(4000)
		sent := races.stop()
		r.awaitEventsFinished()

		counts := make(map[string]int)
		for _, kinds := range r.wantTrueVerdicts(len(sent)) {
			counts[fmt.Sprint(kinds)]++
		}
		if t.Log(counts); len(counts) != 2 || counts["[cancelled]"] == 0 || counts["[not-pending]"] <= 100 {
			t.Errorf("the cancels have the verdicts %v, want one each, and both kinds", counts)
		}
	})
}

func TestNoVerdictIsContradictedAfterACrashOrALossOfRedis(t *testing.T) {
	onlyInFull(t)
	inEachMode(t, func(t *testing.T, mode kit.Option) {
		r, redis := newRigWithRedis(t, nil, mode, kit.WithVars(kit.Vars{"BRIDGE_SNAPSHOT_EVERY": "2s"}))
		proxy, throughProxy := r.kafkaProxy()
		bridge, target := r.start(throughProxy), r.Collect(r.Target)
		races := r.startRaces()
		for _, fault := range []func(){
			func() { redis.Restore(redis.Snapshot()) },
			func() { redis.Do("flushall") },
			func() {
				proxy.HoldReplies(kmsg.Produce)
				proxy.AwaitHeldReply(kmsg.Produce)
				bridge.Kill()
				proxy.Heal()
				bridge.Start()
			},
		} {
			r.awaitFreshDelivery(target)
			fault()
		}
		r.awaitFreshDelivery(target)
		sent := races.stop()
		r.awaitEventsFinished()
		r.wantTrueVerdicts(len(sent))
	})
}

func TestARebuildGivesNoNewVerdictOnAnOldCancel(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge, log, ids := r.start(), r.CollectEvents(), family("order", 64)
	r.schedule(ids, "delay-for", "1h")
	r.AwaitCommitted()
	r.cancel(ids)
	r.awaitEventsFinished()
	redis.Do("flushall")
	bridge.AwaitLog("rebuild finished")
	r.awaitEventsFinished()
	if events := log.Read(log.All(), nil); len(events) != len(ids) {
		t.Errorf("%d cancels have the events %v", len(ids), kit.Kinds(events))
	}
}

func TestAnEventsTopicThatFailsHoldsUpNoDelivery(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode kit.Option) {
		r := newRig(t, mode)
		r.DeleteTopic(r.Events)
		r.CreateTopic(r.Events, 1, kit.TopicConfig{"max.message.bytes": "100"})
		bridge, target := r.start(), r.Collect(r.Target)
		flow := r.startMixedFlow(200)
		r.Produce(r.Cancel("unknown"))
		bridge.AwaitMetric(kit.AtLeast(100), "delaybridge_events_total", "result", "dropped")
		r.awaitFreshDelivery(target)
		sent := flow.stop()
		r.wantOnce(target.Await(len(sent)), sent)
		if !bridge.Ready() {
			t.Error("the bridge is not ready")
		}
	})
}

func TestAnotherDeploymentsEventsTopicIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Produce(&kgo.Record{Topic: r.Events, Value: []byte("theirs"), Headers: kit.Headers("group", "another")})
	r.start().AwaitLog("events are off", "another")
	r.Produce(r.named("once", "delay-for", "0"), r.Cancel("unknown"))
	r.awaitEventsFinished()
	if got := kit.Values(r.Collect(r.Events).All()); len(got) != 1 || len(r.Collect(r.Target).All()) != 1 {
		t.Errorf("the topic has %q", got)
	}
}
