package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/testkit"
)

// leaveRoom limits Redis to what it uses now and the given bytes.
func leaveRoom(t *testing.T, redis *testkit.Redis, bytes int) {
	t.Helper()
	redis.Do("config", "set", "maxmemory", strconv.Itoa(usedMemory(t, redis, "used_memory")+bytes))
}

func TestARedisFullOfPendingMessagesDrainsAndIntakeResumes(t *testing.T) {
	t.Parallel()
	programs := []testkit.RedisProgram{testkit.RedisOnPath}
	if fullSize {
		programs = append(programs, testkit.Redis8, testkit.Valkey)
	}
	for _, program := range programs {
		t.Run(string(program), func(t *testing.T) {
			t.Parallel()
			redis := testkit.StartRedis(t, testkit.RedisOptions{Program: program})
			r := newRig(t, testkit.WithRedis(redis.URL()), testkit.WithVars(testkit.Vars{"BRIDGE_CANCEL_GUARD": "1h"}))
			target := r.Collect(r.Target)
			bridge := r.start()
			loop := []string{"loop"}
			r.startLoops(target, loop)
			leaveRoom(t, redis, 3<<20)

			// They cannot leave Redis until their target exists.
			late, bulk := r.Topic("late"), family("bulk", 10_000)
			r.spread(bulk, 0, func(id string) *kgo.Record {
				return r.named(id, "delay-for", "0", "delay-target", late, "padding", strings.Repeat("x", 900))
			})
			bridge.AwaitLog("Redis is full")
			bridge.AwaitMetric(testkit.Exactly(1), "delaybridge_redis_full")
			bridge.AwaitMetric(testkit.Exactly(1), "delaybridge_cancel_guard_bypassed", "reason", "full")
			r.awaitDueAfter(target, loop, time.Now().Add(2*timely))
			if pending := bridge.Metrics().Sum("delaybridge_pending"); int(pending) >= len(bulk) {
				t.Errorf("%v are pending, so intake did not wait", pending)
			}

			r.CreateTopic(late, 1, nil)
			r.awaitFinished(time.Now())
			r.wantOnce(r.Collect(late).All(), bulk)
			r.wantEveryRun(target.All(), loop)
			bridge.AwaitMetric(testkit.Exactly(0), "delaybridge_redis_full")
			bridge.AwaitMetric(testkit.Exactly(0), "delaybridge_cancel_guard_bypassed")
			bridge.AwaitReady()
		})
	}
}

func TestARedisFullOfTombstonesClearsThemAndIntakeResumes(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, testkit.WithVars(testkit.Vars{"BRIDGE_TOMBSTONE_TTL": "24h"}))
	bridge := r.start()
	r.schedule(slices.Concat(keptFromBefore, cancelled), "delay-for", "1h")
	r.AwaitCommitted()
	bridge.Stop()

	// In a backlog no partition is read past them, so none would ever expire.
	r.cancel(family(strings.Repeat("x", 240), sized(12_000, 24_000)))
	r.cancel(cancelled)
	r.schedule(dueDuringLoss, "delay-for", "0")
	leaveRoom(t, redis, 4<<20)
	bridge.Start()
	bridge.AwaitLog("Redis is full")

	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(r.Target).All(), dueDuringLoss)
	r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
}

func TestAClusterNodeThatComesBackEmptyAndFullIsRebuiltOnceItHasRoom(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, testkit.RedisOptions{})
	r := newRig(t, testkit.WithRedis(cluster.URL()), testkit.WithPartitions(2))
	bridge := r.start()
	r.awaitFinished(time.Now())
	bridge.Stop()

	// The other nodes keep checkpoints at offset 0, which must not be taken for none.
	for _, id := range keptFromBefore {
		r.Produce(testkit.OnPartition(1, r.named(id, "delay-for", "1h")))
	}
	cluster.Nodes[1].Do("flushall")
	cluster.Nodes[1].Do("config", "set", "maxmemory", "1")
	bridge.Start()
	bridge.AwaitMetric(testkit.Exactly(1), "delaybridge_redis_full")

	cluster.Nodes[1].Do("config", "set", "maxmemory", "0")
	bridge.AwaitReady()
	awaitPending(bridge, len(keptFromBefore))
}
