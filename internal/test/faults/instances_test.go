package faults

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestScalingMakesNoDuplicatesAndAKillLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	first := r.start()
	flow := r.startMixedFlow(sized(500, 5000))
	r.awaitFreshDelivery(target)

	second, third := r.Spawn(), r.Spawn()
	r.awaitShared(first, second, third)
	for _, bridge := range []*kit.Process{second, third} {
		bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_deliveries_total", "result", "delivered")
		bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_requests_total")
	}
	flow.awaitSent(sized(2000, 50_000))
	first.Stop()
	second.Stop()
	r.awaitShared(third)
	flow.awaitSent(sized(4000, 100_000))
	finished := r.awaitFinished(time.Now())
	r.wantNone("duplicates from scaling", kit.Values(repeats(target.All())))

	third.Kill()
	killedAt := time.Now()
	third.Start()
	resumed := r.awaitFreshDelivery(target)
	t.Logf("delivery resumed %v after kill -9 and a restart", resumed.Timestamp.Sub(killedAt).Round(100*time.Millisecond))

	sent := flow.drain()
	r.wantOnlyRepeatsInFlight(target.All(), sent, finished, killedAt)
}

// wantOnlyRepeatsInFlight checks that all was delivered, and twice only if it was under way at the kill.
func (r *rig) wantOnlyRepeatsInFlight(all []kit.Delivery, sent []string, finished, killedAt time.Time) {
	r.t.Helper()
	r.wantOnly(all, sent)
	r.wantNoRepeatsBy(all, finished)
	r.wantNone("duplicates that the kill cannot explain", valuesWhere(repeats(all), func(d kit.Delivery) bool { return d.Due().After(killedAt) }))
	r.t.Logf("%d requests, %d duplicates", len(sent), len(repeats(all)))
}

func TestASurvivorTakesOverWhatAKilledInstanceHadInFlight(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	victim, survivor := r.Spawn(throughProxy), r.Spawn()
	r.awaitShared(victim, survivor)
	flow := r.startMixedFlow(200)
	r.awaitFreshDelivery(target)
	finished := r.awaitFinished(time.Now())

	proxy.HoldReplies(kmsg.Produce)
	proxy.AwaitHeldReply(kmsg.Produce)
	victim.Kill()
	killedAt := time.Now()
	resumed := r.awaitFreshDelivery(target)
	t.Logf("delivery resumed %v after kill -9 of one of two", resumed.Timestamp.Sub(killedAt).Round(100*time.Millisecond))

	sent := flow.drain()
	r.wantOnlyRepeatsInFlight(target.All(), sent, finished, killedAt)
}

func TestARollingRestartMakesNoDuplicates(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	// Slow acknowledgements mean that each instance is told to stop with deliveries in flight.
	proxy, throughProxy := r.kafkaProxy()
	proxy.Proxies[0].Delay(20 * time.Millisecond)
	bridges := []*kit.Process{r.Spawn(throughProxy), r.Spawn(throughProxy), r.Spawn(throughProxy)}
	r.awaitShared(bridges...)
	flow := r.startMixedFlow(sized(200, 2000))
	r.schedule(runningLoops, "delay-every", "200ms", "delay-missed", "all")

	for _, bridge := range bridges {
		r.awaitFreshDelivery(target)
		bridge.Restart()
		r.awaitShared(bridges...)
	}

	r.cancel(runningLoops)
	sent := flow.drain()
	all := target.All()
	r.wantOnce(all, append(sent, runningLoops...))
	r.wantEveryRun(all, runningLoops)
}

func TestAnInstanceThatWakesFromALongPauseIsFenced(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target := r.Collect(r.Target)
	proxy, throughProxy := r.kafkaProxy()
	sleeper := r.start(throughProxy, kit.Vars{"BRIDGE_SESSION_TIMEOUT": "5s"})
	sleeper.Pause()
	successor := r.start()
	r.awaitShared(successor)
	flow := r.startMixedFlow(200)
	r.awaitFreshDelivery(target)

	// The sleeper does not hear that the group has dropped it, so only Redis can stop it.
	proxy.HoldReplies(kmsg.Heartbeat)
	sleeper.Resume()
	r.awaitFreshDelivery(target)
	r.awaitFreshDelivery(target)
	if delivered := sleeper.Metrics().Sum("delaybridge_deliveries_total"); delivered > 0 {
		t.Fatalf("the instance delivered %v messages from shards that it had lost", delivered)
	}
	sleeper.AwaitLog("fenced")

	proxy.Heal()
	r.awaitShared(sleeper, successor)
	sleeper.AwaitMetric(kit.AtLeast(1), "delaybridge_deliveries_total")
	sent := flow.drain()
	r.wantOnce(target.All(), sent)
}
