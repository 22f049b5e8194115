package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// leaveRoom limits Redis to what it uses now and the given bytes.
func leaveRoom(t *testing.T, redis *kit.Redis, bytes int) {
	t.Helper()
	redis.Do("config", "set", "maxmemory", strconv.Itoa(usedMemory(t, redis, "used_memory")+bytes))
}

func TestARedisFullOfPendingMessagesDrainsAndIntakeResumes(t *testing.T) {
	t.Parallel()
	programs := []kit.RedisProgram{kit.RedisOnPath}
	if fullSize {
		programs = append(programs, kit.Redis8, kit.Valkey)
	}
	for _, program := range programs {
		t.Run(string(program), func(t *testing.T) {
			t.Parallel()
			redis := kit.StartRedis(t, kit.RedisOptions{Program: program})
			r := newRig(t, kit.WithRedis(redis.URL()), kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "1h"}))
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
			bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")
			r.awaitDueAfter(target, loop, time.Now().Add(2*timely))
			if pending := bridge.Metrics().Sum("delaybridge_pending"); int(pending) >= len(bulk) {
				t.Errorf("%v are pending, so intake did not wait", pending)
			}

			r.CreateTopic(late, 1, nil)
			r.awaitFinished(time.Now())
			r.wantOnce(r.Collect(late).All(), bulk)
			r.wantEveryRun(target.All(), loop)
			bridge.AwaitMetric(kit.Exactly(0), "delaybridge_redis_full")
			bridge.AwaitReady()
		})
	}
}

// flood schedules several times what Redis has room for, and then cancels it from other partitions.
// The cancels of the victims, which are due as soon as their target exists, come last.
type flood struct {
	*rig
	ids  []string
	late string
}

const floodRoom = 3 << 20

func (r *rig) scheduleFlood() flood {
	f := flood{r, family("flood", sized(10_000, 60_000)), r.Topic("late")}
	r.schedule(slices.Concat(keptFromBefore, cancelled), "delay-for", "0", "delay-target", f.late)
	r.schedule(f.ids, "delay-for", "1h", "padding", strings.Repeat("x", 900))
	return f
}

func (f flood) cancel() {
	f.rig.cancel(f.ids)
	f.rig.cancel(cancelled)
}

func (f flood) wantRecovered(bridge *kit.Process) {
	f.t.Helper()
	f.awaitFinished(time.Now())
	f.wantOnce(f.Collect(f.late).All(), keptFromBefore)
	f.wantMetric(bridge, 0, "delaybridge_pending")
	f.wantNoErrors(bridge)
	bridge.AwaitReady()
}

func TestCancelsFreeAFullRedis(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge, other := r.Spawn(), r.Spawn()
	r.awaitShared(bridge, other)
	leaveRoom(t, redis, floodRoom)
	f := r.scheduleFlood()
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")
	f.cancel()
	r.AwaitCommitted()
	r.CreateTopic(f.late, 1, nil)
	f.wantRecovered(bridge)
}

func TestACancelBehindWhatAFullRedisCannotTakeIsTimely(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "2s"}))
	bridge, target := r.start(), r.Collect(r.Target)
	r.startLoops(target, slices.Concat(runningLoops, cancelledLoops))
	leaveRoom(t, redis, floodRoom)
	r.scheduleFlood()
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")

	r.cancel(cancelledLoops)
	cancelledAt := time.Now()
	r.awaitDueAfter(target, runningLoops, cancelledAt.Add(4*timely))
	r.wantCancelledFrom(target.SoFar(), cancelledLoops, cancelledAt)
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")
}

func TestAFullRedisThatComesBackEmptyIsRebuiltFromItsSnapshots(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, oftenSaved)
	bridge := r.start()
	r.schedule(keptFromBefore, "delay-for", "1h")
	r.awaitSaved(bridge)
	r.expire(r.Requests)
	redis.Do("config", "set", "maxmemory", "1")
	r.schedule(keptFromAfter, "delay-for", "1h")
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")

	redis.Kill()
	bridge.AwaitLog("waiting for Redis")
	redis.Start()
	awaitPending(bridge, len(keptFromBefore)+len(keptFromAfter))
	r.wantNoErrors(bridge)
}

func TestASmallerRedisIsRebuiltFromACancelledFlood(t *testing.T) {
	t.Parallel()
	for name, inSnapshots := range map[string]bool{"in the log": false, "in the snapshots": true} {
		if !fullSize && !inSnapshots {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, oftenSaved)
			if !inSnapshots {
				r.withoutSnapshots()
			}
			bridge := r.start()
			f := r.scheduleFlood()
			if inSnapshots {
				r.awaitSaved(bridge)
				bridge.Stop()
				r.expire(r.Requests)
				f.cancel()
			} else {
				f.cancel()
				r.AwaitCommitted()
				bridge.Stop()
			}

			redis.Do("flushall")
			leaveRoom(t, redis, floodRoom)
			r.CreateTopic(f.late, 1, nil)
			bridge.Start()
			bridges := []*kit.Process{bridge, r.Spawn(), r.Spawn()}
			kit.Eventually(t, "Redis to fill", func() bool {
				return slices.ContainsFunc(bridges, func(b *kit.Process) bool { return len(b.Log.Lines("Redis is full")) > 0 })
			})
			f.wantRecovered(bridge)
			r.wantNoErrors(bridges[1])
			r.wantNoErrors(bridges[2])
		})
	}
}

func TestTheRoomThatCancelsMakeGoesToTheInstanceWithTheOldestRequest(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge, other := r.Spawn(), r.Spawn()
	r.awaitShared(bridge, other)
	leaveRoom(t, redis, floodRoom)

	// One instance has all the schedules. The other has only cancels, from the last, whose tombstones would take all the room.
	var schedules, cancels []*kgo.Record
	for i, id := range family(strings.Repeat("x", 240), 30_000) {
		schedules = append(schedules, kit.OnPartition(0, r.named(id, "delay-for", "1h")))
		cancels = append(cancels, kit.OnPartition(int32(1+i%2*2), r.Cancel(id)))
	}
	slices.Reverse(cancels)
	r.Produce(schedules...)
	kit.Eventually(t, "Redis to fill", func() bool {
		return bridge.Metrics().Sum("delaybridge_redis_full")+other.Metrics().Sum("delaybridge_redis_full") > 0
	})
	r.Produce(cancels...)
	r.AwaitCommitted()
	awaitPending(bridge, 0)
	awaitPending(other, 0)
}

func TestARedisFullOfTombstonesClearsThemAndIntakeResumes(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "24h"}))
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
	cluster := startCluster(t, kit.RedisOptions{})
	r := newRig(t, kit.WithRedis(cluster.URL()), kit.WithPartitions(2))
	bridge := r.start()
	r.awaitFinished(time.Now())
	bridge.Stop()

	// The other nodes keep checkpoints at offset 0, which must not be taken for none.
	for _, id := range keptFromBefore {
		r.Produce(kit.OnPartition(1, r.named(id, "delay-for", "1h")))
	}
	cluster.Nodes[1].Do("flushall")
	cluster.Nodes[1].Do("config", "set", "maxmemory", "1")
	bridge.Start()
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")

	cluster.Nodes[1].Do("config", "set", "maxmemory", "0")
	bridge.AwaitReady()
	awaitPending(bridge, len(keptFromBefore))
}
