package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTamperingWithTheGroupsOffsetsChangesNothing(t *testing.T) {
	t.Parallel()
	for name, tamper := range map[string]func(*rig){
		"rewound":       func(r *rig) { r.setOffsets(0, "") },
		"moved forward": func(r *rig) { r.setOffsets(1_000_000, "") },
		"lost":          (*rig).deleteGroup,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil)
			bridge := r.start()
			r.schedule(finishedNamed, "delay-for", "0")
			r.spread(finishedUnnamed, 0, func(value string) *kgo.Record { return r.Request(value, "delay-for", "0") })
			r.schedule(slices.Concat(cancelled, keptFromBefore), "delay-for", "1h")
			r.cancel(cancelled)
			r.Produce(r.Request("refused", "delay-for", "soon"))
			r.awaitFinished(time.Now())
			bridge.Stop()

			r.schedule(dueDuringLoss, "delay-for", "0")
			tamper(r)
			bridge.Start()
			r.awaitFinished(time.Now())
			r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
			r.wantMetric(bridge, 0, "delaybridge_redis_rollbacks_total")

			// The record of finished work has been made again, so even Redis may now be lost.
			redis.Do("flushall")
			bridge.AwaitLog("rebuild finished")
			r.awaitFinished(time.Now())
			r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
			r.wantOnce(r.Collect(r.Target).All(), slices.Concat(finishedNamed, finishedUnnamed, dueDuringLoss))
			r.wantOnce(r.Collect(r.DeadLetters).All(), []string{"refused"})
		})
	}
}

func TestLosingRedisAndTheGroupRepeatsWorkButLosesAndRevivesNothing(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	r.schedule(finishedNamed, "delay-for", "0")
	r.schedule(keptFromBefore, "delay-for", "1h")
	r.schedule(cancelledLoops, "delay-every", "200ms", "delay-missed", "all")
	r.cancel(cancelledLoops)
	cancelledAt := time.Now()
	bridge := r.start()
	r.awaitFinished(cancelledAt.Add(2 * timely))
	bridge.Stop()

	redis.Do("flushall")
	r.deleteGroup()
	bridge.Start()
	r.awaitFinished(time.Now())

	all := r.Collect(r.Target).All()
	r.wantAll(repeats(all), finishedNamed)
	r.wantCancelledFrom(all, cancelledLoops, cancelledAt)
	r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
}
