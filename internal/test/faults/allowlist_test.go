package faults

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// rebuildUnder flushes Redis while the bridge is down, and starts it with another allow list.
func (r *rig) rebuildUnder(allowed string, bridge *kit.Process, redis *kit.Redis) {
	r.t.Helper()
	r.awaitFinished(time.Now())
	bridge.Stop()
	redis.Do("flushall")
	bridge.Vars["BRIDGE_ALLOWED_TARGETS"] = allowed
	bridge.Start()
	bridge.AwaitReady()
	// The second wait is for letters that the rebuild dated after the first.
	r.awaitFinished(time.Now())
	r.awaitFinished(time.Now())
}

func TestARebuildUnderANarrowerAllowListDeadLettersOnlyWhatWasPending(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	dropped := r.CreateTopic(r.Topic("dropped"), 1, nil)
	bridge := r.start()
	r.schedule([]string{"pending", "cancelled", "moved away"}, "delay-for", "1h", "delay-target", dropped)
	r.schedule([]string{"delivered"}, "delay-for", "0", "delay-target", dropped)
	r.schedule([]string{"replaced"}, "delay-for", "1h")
	r.AwaitCommitted()
	r.replace([]string{"replaced"}, "delay-for", "0", "delay-target", dropped)
	r.replace([]string{"moved away"}, "delay-for", "1h")
	r.cancel([]string{"cancelled"})

	r.rebuildUnder(r.Target, bridge, redis)

	r.wantMetric(bridge, 1, "delaybridge_pending")
	r.cancel([]string{"moved away"})
	awaitPending(bridge, 0)
	r.wantOnce(r.Collect(dropped).All(), []string{"delivered", "replaced"})
	letters := r.Collect(r.DeadLetters).All()
	r.wantOnce(letters, []string{"pending"})
	if len(letters) > 0 && letters[0].Header("delayed-error-code") != "target-denied" {
		t.Errorf("the letter's code is %q", letters[0].Header("delayed-error-code"))
	}
}

func TestARebuildUnderAWiderAllowListKeepsRefusedRequestsRefused(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	added := r.CreateTopic(r.Topic("added"), 1, nil)
	bridge := r.start(kit.Vars{"BRIDGE_ALLOWED_TARGETS": r.Target})
	r.schedule([]string{"untouched"}, "delay-for", "1h")
	r.AwaitCommitted()
	r.replace([]string{"untouched"}, "delay-for", "0", "delay-target", added)
	r.schedule([]string{"refused"}, "delay-for", "1h", "delay-target", added)

	r.rebuildUnder("*", bridge, redis)

	r.wantMetric(bridge, 1, "delaybridge_pending")
	r.cancel([]string{"untouched"})
	r.schedule([]string{"allowed now"}, "delay-for", "0", "delay-target", added)
	r.awaitFinished(time.Now())
	r.wantMetric(bridge, 0, "delaybridge_pending")
	r.wantOnce(r.Collect(added).All(), []string{"allowed now"})
	r.wantOnce(r.Collect(r.DeadLetters).All(), []string{"untouched", "refused"})
}
