package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const tick = 200 * time.Millisecond

// startLoops waits until the loops fire. Whenever a fault strikes, a loop has an occurrence due at
// any later time, so these tests need no luck with timing.
func (r *rig) startLoops(target *kit.Collector, ids []string) {
	r.t.Helper()
	r.schedule(ids, "delay-every", tick.String(), "delay-missed", "all")
	r.awaitDueAfter(target, ids, time.Time{})
}

// endLoops lets the loops reach the present, and waits until all is finished. On a busy machine, running ones may never catch up.
func (r *rig) endLoops(target *kit.Collector, ids []string) {
	r.t.Helper()
	r.awaitDueAfter(target, ids, time.Now())
	r.cancel(ids)
	r.awaitFinished(time.Now())
}

func TestATimelyCancelBehindABacklogWins(t *testing.T) {
	t.Parallel()
	r, _ := newRigWithRedis(t, nil, producerTimestamps)
	target := r.Collect(r.Target)
	bridge := r.start()
	victims, witness := family("victim", 8), []string{"witness"}
	r.startLoops(target, slices.Concat(victims, witness))
	bridge.Stop()

	backlog := sized(30_000, 500_000)
	for sent, padding := 0, strings.Repeat("x", 100); sent < backlog; {
		batch := make([]*kgo.Record, 10_000)
		for i := range batch {
			batch[i] = r.Request(padding, "delay-for", "1h", "delay-id", "filler-"+strconv.Itoa(sent%1000))
			sent++
		}
		if sent == len(batch) {
			batch[0].Timestamp = time.Now().Add(50 * time.Minute)
		}
		r.Produce(batch...)
	}
	// This one is dated before its cancel, and is read long before it, from an idle partition.
	unread := kit.OnPartition(1, r.named("unread victim"))
	unread.Timestamp = time.Now().Add(-time.Second)
	for _, id := range append(slices.Clone(victims), "unread victim") {
		r.Produce(r.Cancel(id))
	}
	cancelledAt := time.Now()
	unread.Headers = append(unread.Headers, kit.Headers("delay-until", kit.Millis(cancelledAt.Add(timely+tick)))...)
	r.Produce(unread)
	sleepUntil(cancelledAt.Add(2 * timely))

	bridge.Start()
	r.awaitFinished(time.Now())
	all := target.All()
	r.wantCancelledFrom(all, append(victims, "unread victim"), cancelledAt)
	r.awaitDueAfter(target, witness, cancelledAt.Add(2*timely))
	r.wantEveryRun(all, witness)
}

func TestDeliveryWaitsForACancelThatIntakeCannotRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "1h"}))
	target := r.Collect(r.Target)
	// The instance that cannot read is not the one that delivers half of the loops.
	proxy, throughProxy := r.kafkaProxy()
	deaf, healthy := r.Spawn(throughProxy), r.Spawn()
	r.awaitShared(deaf, healthy)
	r.startLoops(target, slices.Concat(cancelledLoops, postponed, runningLoops))

	proxy.HoldReplies(kmsg.Fetch)
	r.cancel(cancelledLoops)
	r.replace(postponed, "delay-for", "1h")
	cancelledAt := time.Now()
	sleepUntil(cancelledAt.Add(3 * timely))
	r.wantCancelledFrom(target.All(), slices.Concat(cancelledLoops, postponed), cancelledAt)
	healthy.AwaitMetric(kit.Exactly(1), "delaybridge_delivery_held")

	proxy.Heal()
	r.awaitFinished(time.Now())
	all := target.All()
	r.wantCancelledFrom(all, slices.Concat(cancelledLoops, postponed), cancelledAt)
	r.wantEveryRun(all, runningLoops)
	healthy.AwaitMetric(kit.Exactly(0), "delaybridge_delivery_held")
}

func TestTheGuardGivesUpOnStalledIntakeAndSaysSo(t *testing.T) {
	t.Parallel()
	const guard = 4 * time.Second
	r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": guard.String()}))
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	loop := []string{"loop"}
	r.startLoops(target, loop)

	proxy.HoldReplies(kmsg.Fetch)
	r.awaitDueAfter(target, loop, time.Now().Add(2*timely))
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_cancel_guard_bypassed", "reason", "stalled")
	bridge.AwaitLog("BRIDGE_CANCEL_GUARD")
	kit.Eventually(t, "the state unguarded", func() bool {
		_, stats, _ := bridge.Get("/api/v1/stats")
		return strings.Contains(stats, `"unguarded"`)
	})
	// A slow machine can only lengthen the wait.
	if !slices.ContainsFunc(target.SoFar(), func(d kit.Delivery) bool { return d.Seen.Sub(d.Due()) >= guard-timely-tick }) {
		t.Errorf("delivery went on without first waiting for %v", guard)
	}

	proxy.Heal()
	bridge.AwaitMetric(kit.Exactly(0), "delaybridge_cancel_guard_bypassed")
	r.cancel(loop)
	awaitPending(bridge, 0)
	r.wantEveryRun(target.All(), loop)
}

func TestAGuardOfZeroNeverWaitsForIntake(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "0"}))
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	loop := []string{"loop"}
	r.startLoops(target, loop)

	proxy.HoldReplies(kmsg.Fetch)
	r.awaitDueAfter(target, loop, time.Now().Add(3*timely))
	r.wantMetric(bridge, 0, "delaybridge_delivery_held")
	r.wantNone("log lines about giving up", bridge.Log.Lines("BRIDGE_CANCEL_GUARD"))
}
