package admin_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func (d *desk) stats() admin.Stats {
	d.t.Helper()
	stats, err := d.Stats(d.ctx)
	if err != nil {
		d.t.Fatal(err)
	}
	return stats
}

func (d *desk) awaitStats(what string, condition func(admin.Stats) bool) (stats admin.Stats) {
	d.t.Helper()
	kit.Eventually(d.t, what, func() bool { stats = d.stats(); return condition(stats) })
	return stats
}

func (d *desk) awaitSaved() {
	d.t.Helper()
	d.AwaitCommitted()
	d.awaitStats("the snapshots", func(s admin.Stats) bool { return s.Snapshots.ShardsWithout == 0 && s.Snapshots.OldestUnsaved == 0 })
}

func (d *desk) expectReadsRefused(id string) {
	d.t.Helper()
	_, err := d.Get(d.ctx, id)
	expectRefusal(d.t, err, admin.CodeUnavailable, "being rebuilt")
	_, err = d.List(d.ctx, admin.Filter{}, "", 10)
	expectRefusal(d.t, err, admin.CodeUnavailable, "being rebuilt")
}

func warns(s admin.Stats, text string) bool {
	return slices.ContainsFunc(s.Warnings, func(warning string) bool { return strings.Contains(warning, text) })
}

func TestASnapshotThatWaitsForRoomShowsInTheStateAndInReads(t *testing.T) {
	kit.RequireRealServers(t, "a memory limit")
	redis := kit.StartRedis(t, kit.RedisOptions{})
	d := newDesk(t, kit.WithRedis(redis.URL()), kit.WithVars(kit.Vars{"BRIDGE_SNAPSHOT_EVERY": "2s"}))
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "1h"))
	d.awaitSaved()

	redis.Do("config", "set", "maxmemory", "1")
	redis.Do("flushall")
	stats := d.awaitStats("loading to wait", func(s admin.Stats) bool {
		return s.State == admin.Rebuilding && s.Rebuild != nil && s.Rebuild.WaitsForRoom && s.Rebuild.ClosedShards == 1
	})
	if stats.Rebuild.EntriesLeft != 1 || !strings.Contains(stats.Explanation, "Raise maxmemory") {
		t.Errorf("got %+v: %s", stats.Rebuild, stats.Explanation)
	}
	d.expectReadsRefused("a")

	redis.Do("config", "set", "maxmemory", "0")
	d.await("a")
	awaitState(t, d.Admin, admin.Delivering)
	_, err := d.Get(d.ctx, "b")
	expectRefusal(t, err, admin.CodeNotFound, "not pending")
}

func TestAClosedShardIsNotBelieved(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "1h"))
	d.await("a")
	d.bridge.Stop()
	store := delaystore.New(d.Settings())
	defer store.Close()
	if err := store.Distrust(d.ctx, entry.ShardOf("a"), true); err != nil {
		t.Fatal(err)
	}
	d.expectReadsRefused("a")
	if stats := d.stats(); !warns(stats, "1 of 16 shards wait for their snapshots") || !warns(stats, "found deleted") {
		t.Errorf("got %q", stats.Warnings)
	}
}

func TestReadsAreRefusedUntilTheLogIsReadAgain(t *testing.T) {
	d := newDesk(t, kit.WithPartitions(1))
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "1h"))
	var commit kadm.OffsetResponse
	kit.Eventually(t, "a mark", func() bool {
		commits, _ := d.Env.Admin.FetchOffsets(d.ctx, d.Name)
		commit, _ = commits.Lookup(d.Requests, 0)
		return strings.Contains(commit.Metadata, `"offset":1,`)
	})
	d.bridge.Stop()
	redis := d.Redis()
	redis.Del(d.ctx, redis.Keys(d.ctx, d.Name+":*").Val()...)
	d.expectReadsRefused("a")

	// As the bridge commits in the middle of a rebuild.
	var offsets kadm.Offsets
	commit.At = 0
	offsets.Add(commit.Offset)
	kit.Retry(t, "the commit", func(ctx context.Context) error {
		committed, err := d.Env.Admin.CommitOffsets(ctx, d.Name, offsets)
		return errors.Join(err, committed.Error())
	})
	d.expectReadsRefused("a")
	if stats := d.stats(); stats.Kafka.Lost != 1 || !warns(stats, "1 requests are to be read again") {
		t.Errorf("got %+v and %q", stats.Kafka, stats.Warnings)
	}

	d.Admin = newOperator(t, d.Env, kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t)})
	d.expectReadsRefused("a")
}

func TestStatsWarnOfAChangeThatIsUnsavedForHalfTheRetention(t *testing.T) {
	d := newDesk(t, kit.WithRequestConfig(kit.TopicConfig{"retention.ms": "86400000"}))
	d.awaitSaved()
	d.bridge.Stop()
	for age, want := range map[time.Duration]bool{11 * time.Hour: false, 13 * time.Hour: true} {
		then := kit.Millis(time.Now().Add(-age))
		d.Redis().HSet(d.ctx, d.Name+":{u0}:state", "unsaved", then, "snapshot", "id "+then)
		stats := d.stats()
		if s := stats.Snapshots; warns(stats, "in no snapshot") != want || s.Retention != 86400000 || s.Unsaved().Round(time.Hour) != age || s.OldestAge != s.OldestUnsaved {
			t.Errorf("after %v, got %+v and %q", age, s, stats.Warnings)
		}
	}
}
