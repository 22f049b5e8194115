package faults

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// keys returns one of the keys of each shard that has it.
func (r *rig) keys(redis *kit.Redis, name string) []string {
	r.t.Helper()
	keys, err := redis.Do("keys", r.Name+":*:"+name).StringSlice()
	if err != nil || len(keys) == 0 {
		r.t.Fatalf("there is no %s key: %v", name, err)
	}
	return keys
}

func TestANewerFormatInRedisStopsTheBridgeAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge := r.start()
	r.schedule(keptFromBefore, "delay-for", "1h")
	r.AwaitCommitted()

	state := r.keys(redis, "state")[0]
	redis.Do("hset", state, "format", "3")
	before := redis.Client.HGetAll(context.Background(), state).Val()
	r.wantExit(bridge, 1, `format "3"`, "newer")

	r.schedule(dueDuringLoss, "delay-for", "0")
	r.wantExit(r.Spawn(), 1, `format "3"`, "newer")
	if after := redis.Client.HGetAll(context.Background(), state).Val(); !maps.Equal(before, after) {
		t.Errorf("the shard's state went from %q to %q", before, after)
	}
	r.wantOnce(r.Collect(r.Target).All(), nil)
}

func TestANewerFormatInTheOffsetMetadataStopsTheBridgeAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	const metadata = `{"delaybridge":3,"offset":"in some other form"}`
	r := newRig(t)
	r.schedule(finishedNamed, "delay-for", "0")
	r.setOffsets(1, metadata)

	r.wantExit(r.Spawn(), 1, "format 3", "newer")
	committed, err := r.Admin.FetchOffsets(t.Context(), r.Name)
	if commit, _ := committed.Lookup(r.Requests, 0); err != nil || commit.Metadata != metadata {
		t.Errorf("the metadata is now %q, %v", commit.Metadata, err)
	}
	r.wantOnce(r.Collect(r.Target).All(), nil)
}

func TestAnEntryDeletedByHandIsRebuilt(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge := r.start()
	// They share a shard, and stay in it until their target exists.
	late, ids := r.Topic("late"), family("{together}", 20)
	r.schedule(ids, "delay-for", "0", "delay-target", late)
	r.AwaitCommitted()
	bridge.Stop()

	redis.Do("hdel", r.keys(redis, "entries")[0], ids[7])
	r.CreateTopic(late, 1, nil)
	bridge.Start()
	r.awaitFinished(time.Now())

	r.wantOnce(r.Collect(late).All(), ids)
	bridge.AwaitLog("keys in Redis were deleted")
	for _, command := range []string{"stats", "doctor"} {
		if out := kit.Run(t, r.Vars, "", kit.Binary(t), command).Stdout; !strings.Contains(out, "found deleted") {
			t.Errorf("%s does not tell of the loss:\n%s", command, out)
		}
	}
	r.wantMetric(bridge, 0, "delaybridge_pending")
}

// The snapshot has every request, so the shard is soon open again, with the checkpoints that it had.
func TestDamageIsReportedThoughItsRebuildReplaysNothing(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, oftenSaved)
	bridge := r.start()
	r.schedule(family("{together}", 20), "delay-for", "1h")
	r.awaitSaved(bridge)

	r.deleteKeys(redis, "due:"+r.Target, 1)
	bridge.AwaitLog("keys in Redis were deleted")
	bridge.AwaitLog("rebuild finished")
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_redis_rollbacks_total")
	awaitPending(bridge, 20)
}

func TestASpareInstanceDoesNotReportOldDamageWhenItGetsAPartition(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, kit.WithPartitions(1))
	reader, spare := r.start(), r.Spawn()
	r.awaitShared(reader, spare)
	r.Produce(r.named("pending", "delay-for", "1h"))
	r.AwaitCommitted()
	if spare.Metrics().Sum("delaybridge_partitions_owned") > 0 {
		reader, spare = spare, reader
	}

	r.deleteKeys(redis, "due:"+r.Target, 1)
	reader.AwaitLog("keys in Redis were deleted")
	reader.AwaitLog("rebuild finished")
	time.Sleep(6 * time.Second) // a successor answers for the 5 s before it
	reader.Stop()
	r.Produce(r.named("later", "delay-for", "1h"))
	r.AwaitCommitted()
	r.wantMetric(spare, 0, "delaybridge_redis_rollbacks_total")
}
