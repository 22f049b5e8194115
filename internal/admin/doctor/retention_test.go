package doctor

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

var keptForADay = kit.WithRequestConfig(kit.TopicConfig{"retention.ms": "86400000"})

// withoutSnapshots starts a bridge whose state topic is unfit for use.
func withoutSnapshots(env *kit.Env) *kit.Instance {
	env.CreateTopic(env.Requests+".state", 1, nil)
	bridge := inprocess.Start(env)
	bridge.AwaitLog("the state topic is off")
	return bridge
}

func TestWithSnapshotsOnlyTheirAgeIsJudged(t *testing.T) {
	t.Parallel()
	env := kit.New(t, keptForADay)
	bridge := inprocess.Start(env)
	env.Produce(env.Request("", "delay-cron", "0 9 * * *"), env.Request("", "delay-for", "400d"))
	env.AwaitCommitted()
	bridge.AwaitMetric(kit.AtLeast(entry.Shards), "delaybridge_snapshots_total")
	kit.Eventually(t, "the snapshots", func() bool {
		return slices.ContainsFunc(examine(t, env), func(f Finding) bool { return f.Check == "snapshots" && f.Level == OK })
	})
	bridge.Stop()
	examine(t, env).expect(t, OK, "retention", "every 6h0m0s, that allows an outage of 12h0m0s")
	examine(t, env, kit.Vars{"BRIDGE_SNAPSHOT_EVERY": "1h"}).expect(t, OK, "retention", "an outage of 22h0m0s")

	redis, state := env.Redis(), env.Name+":{u0}:state"
	redis.HSet(t.Context(), state, "unsaved", kit.Millis(time.Now().Add(-13*time.Hour)), "damaged", kit.Millis(time.Now()))
	redis.HDel(t.Context(), state, "snapshot")
	found := examine(t, env)
	found.expect(t, Warning, "retention", "a change of 13h")
	found.expect(t, Warning, "snapshots", "1 of 16 shards have no snapshot")
	found.expect(t, Warning, "store", "found deleted")
}

func TestWithoutSnapshotsEachTopicIsJudgedByItsOwnSchedules(t *testing.T) {
	t.Parallel()
	env := kit.New(t, keptForADay)
	brief := env.CreateTopic(env.Topic("brief"), 1, kit.TopicConfig{"retention.ms": "3600000"})
	env.Vars["BRIDGE_REQUEST_TOPICS"] += "," + brief
	withoutSnapshots(env)
	soon := env.Request("", "delay-id", "soon", "delay-for", "30m")
	soon.Topic = brief
	env.Produce(soon, env.Request("", "delay-for", "20h"), env.Request("", "delay-id", "daily", "delay-cron", "0 9 * * *"), env.Cancel("other"))
	env.AwaitCommitted(env.Requests, brief)
	found := examine(t, env)
	found.expect(t, Warning, "state-topic", "no snapshots")
	found.expect(t, Warning, "retention", env.Requests+` keeps requests for 24h0m0s, so only Redis will have the schedules that last longer: 1, such as "daily" Turn`)
	found.expect(t, OK, "retention", brief+" keeps requests for 1h0m0s, and none of its schedules lasts longer")

	env.DeleteRecords(brief, 0, 1)
	examine(t, env).expect(t, Warning, "retention", brief+` no longer holds: 1, such as "soon"`)
	examine(t, env, kit.Vars{"BRIDGE_REQUEST_TOPICS": env.Requests}).expect(t, Warning, "retention", brief+" is no longer read")
}

func TestAFindingSaysWhenItIsFromASample(t *testing.T) {
	kit.RequireRealServers(t, "a Redis that takes ten thousand requests quickly")
	t.Parallel()
	env := kit.New(t, keptForADay)
	withoutSnapshots(env)
	requests := make([]*kgo.Record, sampleEntries+1)
	for i := range requests {
		requests[i] = env.Request("", "delay-id", fmt.Sprint("{one shard}", i), "delay-for", "1h")
	}
	env.Produce(requests...)
	env.AwaitCommitted()
	examine(t, env).expect(t, OK, "retention", "in a sample of 10000 schedules")
}

func TestALoopIsJudgedByItsLastOccurrence(t *testing.T) {
	first := time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	expires := first.Add(50 * time.Hour)
	for _, c := range []struct {
		loop  *delay.Loop
		later bool
	}{
		{nil, false},
		{&delay.Loop{Every: time.Hour}, true},
		{&delay.Loop{Every: time.Hour, Times: 51}, false},
		{&delay.Loop{Every: time.Hour, Times: 52}, true},
		{&delay.Loop{Every: time.Hour, Factor: 2, Times: 7}, true},
		{&delay.Loop{Cron: "0 9 * * *"}, true},
		{&delay.Loop{Cron: "0 9 * * *", End: first.Add(71 * time.Hour)}, false},
		{&delay.Loop{Cron: "0 9 * * *", Times: 4}, true},
	} {
		if got := firesAfter(&entry.Entry{Loop: c.loop, Progress: entry.Progress{Due: first.UnixMilli(), Run: 1}}, expires); got != c.later {
			t.Errorf("%+v fires later: %v", c.loop, got)
		}
	}
	if !firesAfter(&entry.Entry{Progress: entry.Progress{Due: expires.UnixMilli() + 1}}, expires) {
		t.Error("a single message that is due later passes")
	}
}
