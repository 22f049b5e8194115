//go:build chaos

package chaos

import (
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	// slowRedis stretches the victim's snapshots and restores, which take milliseconds, so that they can be caught.
	slowRedis = 100 * time.Millisecond
	// settling is for what has passed a proxy to show in Redis and in the state topic.
	settling    = 200 * time.Millisecond
	ambushLasts = 2 * snapshotEvery
)

// killInSnapshot leaves a pin in Redis and a torn snapshot in the state topic.
func killInSnapshot(r *rig, victim *node, length time.Duration) {
	victim.awaitShards()
	// A pin that is there already may be an earlier victim's.
	before := r.states(victim.shards())
	r.ambush(victim, length, func(s shardState) bool {
		return r.manifests.unfinished(s.pin) && !slices.ContainsFunc(before, func(old shardState) bool { return old.pin == s.pin })
	}, func() {})
}

// killInRestore flushes Redis, and leaves a shard closed with entries of its snapshot loaded.
func killInRestore(r *rig, victim *node, length time.Duration) {
	victim.awaitShards()
	r.ambush(victim, length, func(s shardState) bool { return s.rebuild != "" && s.loaded > 0 }, func() {
		for _, node := range r.redis {
			flush(node)
		}
	})
}

// ambush kills the victim while one of its shards is at the given moment. Only a shard that is
// still there when the victim is dead counts as a hit.
func (r *rig) ambush(victim *node, length time.Duration, moment func(shardState) bool, provoke func()) {
	find := func() (shardState, bool) {
		states := r.states(victim.shards())
		if at := slices.IndexFunc(states, moment); at >= 0 {
			return states[at], true
		}
		return shardState{}, false
	}
	victim.toRedis.Delay(slowRedis)
	defer victim.heal()
	provoke()

	r.missed = true
	for deadline := time.Now().Add(ambushLasts); time.Now().Before(deadline); time.Sleep(slowRedis / 20) {
		seen, found := find()
		if !found {
			continue
		}
		// With its traffic held, the victim cannot get past the moment while the signal is on its way.
		victim.toRedis.Hang()
		victim.toKafka.Hang()
		time.Sleep(settling)
		if held := r.states([]int{seen.shard})[0]; !moment(held) {
			victim.heal()
			victim.toRedis.Delay(slowRedis)
			continue
		}
		victim.Kill()
		victim.toRedis.Cut()
		victim.toKafka.Cut()
		victim.heal()
		time.Sleep(settling)
		if left, found := find(); found {
			r.missed = false
			r.t.Logf("the kill left %+v", left)
		}
		time.Sleep(length)
		victim.Start()
		return
	}
}

// awaitShards waits for a node that an earlier fault of the burst has put out of the group.
func (n *node) awaitShards() {
	n.awaitHTTP()
	kit.Eventually(n.t, "the victim to have shards", func() bool { return n.Metrics().Sum("delaybridge_shards_owned") > 0 })
}

func (n *node) heal() {
	n.toRedis.Heal()
	n.toKafka.Heal()
}
