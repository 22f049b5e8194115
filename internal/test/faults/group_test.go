package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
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

// loseRedisAndTheGroup returns all that was delivered, having checked that nothing was lost or revived.
func (r *rig) loseRedisAndTheGroup(redis *kit.Redis, stateLog string, loseGroup func(*rig)) []kit.Delivery {
	r.t.Helper()
	bridge := r.start()
	bridge.AwaitLog(stateLog)
	r.schedule(finishedNamed, "delay-for", "0")
	r.schedule(keptFromBefore, "delay-for", "1h")
	r.schedule(cancelledLoops, "delay-every", "200ms", "delay-missed", "all")
	r.Produce(r.Request("refused", "delay-for", "soon"))
	r.cancel(cancelledLoops)
	cancelledAt := time.Now()
	r.awaitFinished(cancelledAt.Add(2 * timely))
	bridge.Stop()

	r.schedule(dueDuringLoss, "delay-until", kit.Millis(cancelledAt))
	redis.Do("flushall")
	loseGroup(r)
	bridge.Start()
	r.awaitFinished(time.Now())

	all := r.Collect(r.Target).All()
	r.wantAll(all, slices.Concat(finishedNamed, dueDuringLoss))
	r.wantCancelledFrom(all, cancelledLoops, cancelledAt)
	r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
	return all
}

func TestLosingRedisAndTheGroupRepeatsLosesAndRevivesNothing(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*rig){"expired": (*rig).deleteGroup, "reset": func(r *rig) { r.setOffsets(0, "") }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil)
			r.wantNone("duplicates", kit.Values(repeats(r.loseRedisAndTheGroup(redis, stateOn, lose))))
			r.wantOnce(r.Collect(r.DeadLetters).All(), []string{"refused"})
		})
	}
}

func TestWithoutAStateTopicLosingRedisAndTheGroupRepeatsWorkButLosesAndRevivesNothing(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	r.CreateTopic(r.stateTopic(), 1, nil)
	r.wantAll(repeats(r.loseRedisAndTheGroup(redis, stateOff, (*rig).deleteGroup)), finishedNamed)
}
