package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// A rollout replaces two instances of the last release. It returns the new ones, and when the last old one had stopped.
type rollout func(u *upgrade, old [2]*kit.Process) (fresh [2]*kit.Process, handedOver time.Time)

var rollouts = map[string]rollout{"all at once": allAtOnce, "one at a time": oneAtATime}

func allAtOnce(u *upgrade, old [2]*kit.Process) ([2]*kit.Process, time.Time) {
	old[0].Stop()
	old[1].Stop()
	handedOver := time.Now()
	return [2]*kit.Process{u.Spawn(u.login), u.Spawn(u.login)}, handedOver
}

// oneAtATime is a rolling update: an old instance is stopped once a new one is ready.
func oneAtATime(u *upgrade, old [2]*kit.Process) (fresh [2]*kit.Process, _ time.Time) {
	for i := range old {
		fresh[i] = u.Spawn(u.login)
		fresh[i].AwaitReady()
		expectUntouched(u.t, u.Env, fresh[:i+1]...)
		old[i].Stop()
	}
	return fresh, time.Now()
}

// upgrade is a deployment with a Redis of its own, which starts on the last release.
type upgrade struct {
	*kit.Env
	t     *testing.T
	redis *kit.Redis
	// login is given to the bridges of both releases.
	login     kit.Vars
	schedules etf1Topic
	// Missing is created after the upgrade, and denied is allowed by the new release's settings alone.
	loops, missing, denied string
	// oldLetters is the last release's dead-letter topic. Deleting it keeps letters waiting.
	oldLetters string
}

func newUpgrade(t *testing.T, redis *kit.Redis, options ...kit.Option) *upgrade {
	// Producers' timestamps let a request come after the upgrade and yet be older than a tombstone.
	env := kit.New(t, append(options, kit.WithRedis(redis.URL()), kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"}),
		kit.WithVars(kit.Vars{"BRIDGE_NAMESPACE": "delay", "BRIDGE_TOMBSTONE_TTL": "1h"}))...)
	create := func(suffix string) string { return env.CreateTopic(env.Topic(suffix), 1, nil) }
	return &upgrade{
		Env: env, t: t, redis: redis, schedules: newETF1Topic(env),
		loops: create("loops"), missing: env.Topic("missing"), denied: create("denied"), oldLetters: create("old-dead"),
	}
}

func TestAnUpgradeUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	kit.RequireRealServers(t, "a group that two releases share")
	kit.LastRelease(t)
	for name, replace := range rollouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newUpgrade(t, kit.StartRedis(t, kit.RedisOptions{})).run(replace)
		})
	}
}

func (u *upgrade) run(replace rollout) {
	t := u.t
	var old [2]*kit.Process
	for i := range old {
		old[i] = u.SpawnProgram(kit.LastRelease(t), u.login, kit.Vars{
			"BRIDGE_ALLOWED_TARGETS": strings.Join([]string{u.Target, u.loops, u.missing}, ","), "BRIDGE_DEAD_LETTER_TOPIC": u.oldLetters,
		})
	}
	old[0].AwaitReady()
	old[1].AwaitReady()
	load, loops := startMixedLoad(t, u.Env, u.schedules), u.Collect(u.loops)
	beforeTombstones := time.Now().Add(-time.Second)
	u.stock(old[0])
	awaitEveryLoop(t, loops, time.Time{})
	snapshot := u.redis.Snapshot()

	fresh, handedOver := replace(u, old)
	u.CreateTopic(u.missing, 1, nil)
	for _, id := range []string{"cancelled", "finished"} {
		u.Produce(kit.OnPartition(1, stamped(beforeTombstones, u.Request("older than the tombstone of "+id, "delay-id", id, "delay-for", "0"))))
	}
	awaitEveryLoop(t, loops, handedOver)
	fresh[0].AwaitReady()
	fresh[1].AwaitReady()
	load.stop()
	for name := range loopKinds {
		u.Produce(u.Cancel(name))
	}

	check := func(when string) {
		t.Log("checking " + when)
		u.awaitSettled(1)
		load.expectOnceEach(t, u.Collect(u.Target).All(), handedOver)
		expectUnbrokenLoops(t, loops.All())
		expectValues(t, slices.DeleteFunc(slices.Clone(loops.All()), func(d kit.Delivery) bool { return d.Header("delayed-id") != "finished" }), "finished")
		expectValuesInAnyOrder(t, u.Collect(u.missing).All(), "put back", "put back with an id")
		expectValues(t, u.Collect(u.denied).All())
		letters := u.Collect(u.DeadLetters).All()
		if u.HasTopic(u.oldLetters) { // a slow run gives the last release time to create it again
			letters = slices.Concat(letters, u.Collect(u.oldLetters).All())
		}
		expectValues(t, letters, "waits for its letter")
		if denials := u.redis.Do("acl", "log").Val().([]any); len(denials) > 0 {
			t.Errorf("Redis denied %v", denials)
		}
	}
	check("after the upgrade")
	for _, bridge := range fresh {
		if outages := bridge.Log.Lines("waiting for Redis"); len(outages) > 0 {
			t.Errorf("the upgrade passed for an outage: %q", outages)
		}
	}
	awaitMarks(t, u.Env)
	u.redis.Do("flushall")
	check("after a flush")
	u.redis.Restore(snapshot)
	check("after a snapshot of the last release was restored")
}

// stock has the last release store what the load does not. One schedule stays pending to the end.
func (u *upgrade) stock(old *kit.Process) {
	u.Produce(
		u.Request("stays", "delay-for", "1h", "delay-id", "stays"),
		u.Request("unknown header", "delay-for", "1h", "delay-expire-after", "1m"),
		u.Request("denied", "delay-for", "1h", "delay-target", u.denied),
		// A finished schedule's tombstone lasts until just after its timestamp.
		stamped(time.Now().Add(10*time.Minute), u.Request("finished", "delay-until", in(0), "delay-id", "finished", "delay-target", u.loops)),
		u.Cancel("cancelled"),
	)
	for name, kind := range loopKinds {
		u.Produce(u.Request(name, append([]string{"delay-id", name, "delay-target", u.loops, "delay-for", "0"}, kind.headers...)...))
	}
	expectValuesInAnyOrder(u.t, u.Collect(u.oldLetters).Await(2), "unknown header", "denied")
	u.DeleteTopic(u.oldLetters)
	u.Produce(
		u.Request("waits for its letter"),
		u.Request("put back", "delay-for", "0", "delay-target", u.missing),
		u.Request("put back with an id", "delay-for", "0", "delay-id", "stuck", "delay-target", u.missing),
	)
	old.AwaitMetric(kit.AtLeast(3), "delaybridge_retrying")
}

// awaitSettled waits until any rebuild is over and just count schedules are left.
func (u *upgrade) awaitSettled(count int64) {
	u.t.Helper()
	// A commit from before a loss says nothing, so each partition gets something new to commit.
	var marks []*kgo.Record
	for partition := range u.EndOffsets(u.Requests) {
		marks = append(marks, kit.OnPartition(partition, u.Cancel("nothing")))
	}
	u.Produce(append(marks, u.schedules.tombstone("nothing"))...)
	u.AwaitCommitted(u.schedules.name)
	awaitPending(u.t, u.Env, count)
}

// awaitMarks waits until the group's marks cover all that has been delivered, as a rebuild needs them to.
func awaitMarks(t *testing.T, env *kit.Env) {
	t.Helper()
	now := time.Now().UnixMilli()
	kit.Retry(t, "the marks to pass the present", func(ctx context.Context) error {
		commits, err := env.Admin.FetchOffsets(ctx, env.Name)
		for _, commit := range commits.Sorted() {
			var mark struct {
				Offset, Through int64
				Targets         json.RawMessage
			}
			if json.Unmarshal([]byte(commit.Metadata), &mark) != nil || mark.Offset < commit.At || mark.Through < now || mark.Targets != nil {
				return fmt.Errorf("%s/%d has %s", commit.Topic, commit.Partition, commit.Metadata)
			}
		}
		return err
	})
}

func shardStatuses(t testing.TB, env *kit.Env) []shard.Status {
	t.Helper()
	store := delaystore.New(env.Settings())
	defer store.Close()
	statuses, err := store.Status(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return statuses
}

// expectUntouched checks that the bridges have left the work and the shards to the last release.
func expectUntouched(t *testing.T, env *kit.Env, bridges ...*kit.Process) {
	t.Helper()
	for _, bridge := range bridges {
		bridge.AwaitLog("standing by until")
		if joins := bridge.Log.Lines("joined the consumer group"); len(joins) > 0 {
			t.Fatalf("a new instance works beside an old one: %q", joins)
		}
	}
	for n, status := range shardStatuses(t, env) {
		if !status.Outdated {
			t.Fatalf("shard %d is not in the last release's format", n)
		}
	}
}
