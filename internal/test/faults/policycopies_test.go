//go:build faults

package faults

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestAPauseOutlivesTheStateTopicAndThenRedis(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge, state := r.start(), r.Requests+".state"
	r.steer("pause", r.Target)
	r.Produce(r.named("held", "delay-for", "0"))
	bridge.Stop()
	r.DeleteTopic(state)

	bridge = r.start()
	awaitOnPolicy(bridge, 1)
	records := r.Collect(state)
	kit.Eventually(t, "the policy to be written again", func() bool {
		return slices.ContainsFunc(records.SoFar(), func(d kit.Delivery) bool { return string(d.Key) == "policy/"+r.Target })
	})
	bridge.Stop()
	redis.Do("FLUSHALL")
	awaitOnPolicy(r.start(), 1)
	r.wantNone("delivered in the pause", kit.Values(r.Collect(r.Target).All()))
}

func TestAnInstanceThatGetsRedisBackLooksAtThePoliciesFirst(t *testing.T) {
	t.Parallel()
	r, ids := newRig(t, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "0"})), family("held", 64)
	proxy := kit.NewProxy(t, strings.TrimPrefix(r.Vars["BRIDGE_REDIS_URL"], "redis://"))
	bridge := r.start(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr})
	due := time.Now().Add(5 * time.Second)
	r.schedule(ids, "delay-until", kit.Millis(due))
	awaitPending(bridge, len(ids))
	proxy.Refuse()
	if time.Now().After(due) {
		t.Skip("the machine is too slow to cut in time")
	}
	r.steer("pause", r.Target)
	sleepUntil(due)
	proxy.Heal()
	awaitOnPolicy(bridge, len(ids))
	r.wantNone("delivered in the pause", kit.Values(r.Collect(r.Target).All()))
}
