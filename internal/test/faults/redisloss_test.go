package faults

import (
	"context"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// loss is a Redis deployment and a way for it to lose data.
type loss struct {
	url string
	// copy takes the state that strike goes back to. It is nil if strike empties Redis.
	copy   func()
	strike func()
}

type lossKind func(*testing.T, kit.RedisOptions) loss

func flush(t *testing.T, options kit.RedisOptions) loss {
	redis := kit.StartRedis(t, options)
	return loss{url: redis.URL(), strike: func() { redis.Do("flushall") }}
}

func oldSnapshot(t *testing.T, options kit.RedisOptions) loss {
	redis := kit.StartRedis(t, options)
	var snapshot []byte
	return loss{url: redis.URL(), copy: func() { snapshot = redis.Snapshot() }, strike: func() { redis.Restore(snapshot) }}
}

func startSentinel(t *testing.T, options kit.RedisOptions) *kit.Sentinel {
	sentinel := kit.StartSentinel(t, options)
	// On a busy machine, a shorter silence would start a failover that no test asked for.
	sentinel.Watcher.Do("sentinel", "set", "main", "down-after-milliseconds", "4000")
	return sentinel
}

// awaitReplicated waits until the replica has all that the master has now.
func awaitReplicated(t *testing.T, sentinel *kit.Sentinel) {
	t.Helper()
	token := time.Now().String()
	sentinel.Master().Do("set", "replicated", token)
	replica := sentinel.Replica()
	kit.Eventually(t, "the replica to catch up", func() bool { return replica.Client.Get(context.Background(), "replicated").Val() == token })
}

func staleReplica(t *testing.T, options kit.RedisOptions) loss {
	sentinel := startSentinel(t, options)
	master, replica := sentinel.Master(), sentinel.Replica()
	return loss{
		url: sentinel.URL(),
		copy: func() {
			awaitReplicated(t, sentinel)
			replica.Pause()
			// Its socket would otherwise keep the writes for it.
			master.Do("client", "kill", "type", "replica")
		},
		strike: func() {
			master.Kill()
			replica.Resume()
			kit.Eventually(t, "the replica's promotion", func() bool { return sentinel.Master() == replica })
		},
	}
}

func startCluster(t *testing.T, options kit.RedisOptions) *kit.RedisCluster {
	return kit.StartRedisCluster(t, 3, options)
}

func oneNodeEmptied(t *testing.T, options kit.RedisOptions) loss {
	cluster := startCluster(t, options)
	return loss{url: cluster.URL(), strike: func() {
		cluster.Nodes[1].Kill()
		cluster.Nodes[1].Start()
	}}
}

func oneNodeRestored(t *testing.T, options kit.RedisOptions) loss {
	cluster := startCluster(t, options)
	var snapshot []byte
	return loss{url: cluster.URL(), copy: func() { snapshot = cluster.Nodes[1].Snapshot() }, strike: func() { cluster.Nodes[1].Restore(snapshot) }}
}

func everyNodeFlushed(t *testing.T, options kit.RedisOptions) loss {
	cluster := startCluster(t, options)
	return loss{url: cluster.URL(), strike: func() {
		for _, node := range cluster.Nodes {
			node.Do("flushall")
		}
	}}
}

// A lossCase has two instances running through the loss, or one that is down for it.
type lossCase struct {
	name    string
	kind    lossKind
	down    bool
	program kit.RedisProgram
	slow    bool
}

func TestLostRedisIsRebuiltWithNothingLostRepeatedOrRevived(t *testing.T) {
	t.Parallel()
	for _, c := range []lossCase{
		{name: "flush", kind: flush},
		{name: "flush while down", kind: flush, down: true, slow: true},
		{name: "old snapshot", kind: oldSnapshot, slow: true},
		{name: "old snapshot while down", kind: oldSnapshot, down: true},
		{name: "stale replica", kind: staleReplica},
		{name: "stale replica while down", kind: staleReplica, down: true, slow: true},
		{name: "one Cluster node restored", kind: oneNodeRestored},
		{name: "one Cluster node emptied", kind: oneNodeEmptied, slow: true},
		{name: "one Cluster node emptied while down", kind: oneNodeEmptied, down: true, slow: true},
		{name: "every Cluster node flushed", kind: everyNodeFlushed, slow: true},
		{name: "Redis 8 old snapshot", kind: oldSnapshot, program: kit.Redis8, slow: true},
		{name: "Redis 8 one Cluster node emptied", kind: oneNodeEmptied, program: kit.Redis8, slow: true},
		{name: "Valkey flush", kind: flush, program: kit.Valkey, slow: true},
		{name: "Valkey stale replica", kind: staleReplica, program: kit.Valkey, slow: true},
	} {
		if fullSize || !c.slow {
			t.Run(c.name, c.run)
		}
	}
}

func (c lossCase) run(t *testing.T) {
	t.Parallel()
	loss := c.kind(t, kit.RedisOptions{Program: c.program})
	// With tombstones this short-lived, only the log can keep a cancelled message from coming back.
	r := newRig(t, kit.WithRedis(loss.url), kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "1s"}))
	bridges := []*kit.Process{r.Spawn()}
	if !c.down {
		bridges = append(bridges, r.Spawn())
	}
	r.awaitShared(bridges...)

	h := newHistory(r)
	h.beforeCopy(bridges[0])
	if loss.copy != nil {
		loss.copy()
	}
	h.beforeLoss(bridges[0])
	if c.down {
		bridges[0].Stop()
	}
	loss.strike()
	if c.down {
		bridges[0].Start()
	}
	h.afterLoss(bridges...)
}
