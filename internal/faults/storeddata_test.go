package faults

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/testkit"
)

// keys returns one of the keys of each shard that has it.
func (r *rig) keys(redis *testkit.Redis, name string) []string {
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
	redis.Do("hset", state, "format", "2")
	before := redis.Client.HGetAll(context.Background(), state).Val()
	r.wantExit(bridge, 1, `format "2"`, "newer")

	r.schedule(dueDuringLoss, "delay-for", "0")
	r.wantExit(r.Spawn(), 1, `format "2"`, "newer")
	if after := redis.Client.HGetAll(context.Background(), state).Val(); !maps.Equal(before, after) {
		t.Errorf("the shard's state went from %q to %q", before, after)
	}
	r.wantOnce(r.Collect(r.Target).All(), nil)
}

func TestANewerFormatInTheOffsetMetadataStopsTheBridgeAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	const metadata = `{"delaybridge":2,"offset":"in some other form"}`
	r := newRig(t)
	r.schedule(finishedNamed, "delay-for", "0")
	r.setOffsets(1, metadata)

	r.wantExit(r.Spawn(), 1, "format 2", "newer")
	committed, err := r.Admin.FetchOffsets(t.Context(), r.Name)
	if commit, _ := committed.Lookup(r.Requests, 0); err != nil || commit.Metadata != metadata {
		t.Errorf("the metadata is now %q, %v", commit.Metadata, err)
	}
	r.wantOnce(r.Collect(r.Target).All(), nil)
}

func TestAnEntryDeletedByHandIsReportedOnceAndHoldsUpNoOther(t *testing.T) {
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

	if reports := bridge.Log.Lines(`"level":"error"`, ids[7]); len(reports) != 1 {
		t.Errorf("the reports are %q, want one", reports)
	}
	r.wantOnce(r.Collect(late).All(), slices.Delete(ids, 7, 8))
	r.wantMetric(bridge, 1, "delaybridge_stray_members_total")
	r.wantMetric(bridge, 0, "delaybridge_pending")
}
