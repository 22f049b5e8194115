package admin_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func awaitState(t *testing.T, op *admin.Admin, state admin.State) (stats admin.Stats) {
	t.Helper()
	kit.Eventually(t, "the state "+string(state), func() bool {
		stats, _ = op.Stats(t.Context())
		return stats.State == state
	})
	return stats
}

func TestStatsCountWhatIsPendingAlsoWhenTheBridgeIsDown(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-for", "30m"), d.Request("", "delay-for", "50m"), d.Request("", "delay-for", "30d", "delay-target", "other"), d.Request(""))
	d.AwaitCommitted()
	d.Collect(d.DeadLetters).Await(1)
	var stats admin.Stats
	kit.Eventually(t, "the letter to be finished", func() bool { stats = awaitState(t, d.Admin, admin.Delivering); return stats.Pending == 3 })
	if stats.Targets[0].Target != d.Target || stats.Targets[0].Pending != 2 || stats.Due[3].Count != 2 || stats.Due[len(stats.Due)-1].Count != 1 {
		t.Errorf("got %+v", stats)
	}
	if k := stats.Kafka; k.Lag != 0 || k.DeadLetters != 1 || len(k.Instances) != 1 || k.Instances[0].Partitions != 4 {
		t.Errorf("got %+v", k)
	}

	d.bridge.Stop()
	d.Produce(d.Env.Cancel("a"), d.Env.Cancel("b"))
	if stats = awaitState(t, d.Admin, admin.Stopped); stats.Pending != 3 || stats.Kafka.Lag != 2 || stats.Kafka.Lost != 0 {
		t.Errorf("got %+v and %+v", stats, stats.Kafka)
	}
	withoutKafka := newOperator(t, d.Env, kit.Vars{"BRIDGE_KAFKA_BROKERS": kit.FreeAddr(t)})
	if stats = awaitState(t, withoutKafka, admin.KafkaUnreachable); stats.Pending != 3 || stats.Kafka != nil {
		t.Errorf("got %+v", stats)
	}
}

func TestStatsListAMemberWithANewerClientsSubscription(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	op := newOperator(t, env)
	member := env.NewClient(kgo.ConsumerGroup(env.Name), kgo.ConsumeTopics(env.Requests), kgo.Rack("a"))
	var id string
	kit.Eventually(t, "the member to have its partitions", func() bool {
		groups, _ := env.Admin.DescribeGroups(t.Context(), env.Name)
		id, _ = member.GroupMetadata()
		return groups[env.Name].State == "Stable" && id != ""
	})
	stats, err := op.Stats(t.Context())
	if k := stats.Kafka; err != nil || k == nil || len(k.Instances) != 1 || k.Instances[0].ID != id || k.Instances[0].Partitions != 4 {
		t.Errorf("got %+v, %q, %v", k, stats.Explanation, err)
	}
}

func TestAFailingTargetIsNamedAsTheCauseOfLateness(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "0", "delay-target", d.Topic("missing")))
	if stats := awaitState(t, d.Admin, admin.Late); stats.Retrying != 1 || !strings.Contains(stats.Explanation, "retried") {
		t.Errorf("got %+v", stats)
	}
	if got := d.await("a"); got.LastError == "" || got.FiresAt <= got.Due {
		t.Errorf("got %+v", got.Summary)
	}
}

func TestStalledIntakeAndARebuildShowInTheState(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	op := newOperator(t, env)
	env.Vars["BRIDGE_KAFKA_BROKERS"], env.Vars["BRIDGE_CANCEL_GUARD"] = proxy.Brokers(), "1h"
	d := openDesk(t, env)
	d.Produce(d.Request("", "delay-for", "1h"))
	d.AwaitCommitted()
	awaitState(t, op, admin.Delivering)

	proxy.HoldReplies(kmsg.Fetch)
	awaitState(t, op, admin.WaitingForIntake)

	redis := env.Redis()
	if err := redis.Del(d.ctx, redis.Keys(d.ctx, env.Name+":*").Val()...).Err(); err != nil {
		t.Fatal(err)
	}
	if stats := awaitState(t, op, admin.Rebuilding); stats.Kafka.Lost != 1 {
		t.Errorf("got %+v", stats.Kafka)
	}
	proxy.Heal()
	if stats := awaitState(t, op, admin.Delivering); stats.Pending != 1 {
		t.Errorf("got %+v", stats)
	}
}

func TestAFullRedisShowsInTheStateAndCanStillBeRead(t *testing.T) {
	kit.RequireRealServers(t, "a memory limit")
	redis := kit.StartRedis(t, kit.RedisOptions{})
	d := newDesk(t, kit.WithRedis(redis.URL()))
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "1h"))
	d.await("a")
	redis.Do("config", "set", "maxmemory", "1")
	d.Produce(d.Request("", "delay-for", "1h"))
	awaitState(t, d.Admin, admin.RedisFull)
	if page, err := d.List(d.ctx, admin.Filter{}, "", 10); err != nil || len(page.Schedules) != 1 {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestReadsSpanARedisCluster(t *testing.T) {
	kit.RequireRealServers(t, "Redis Cluster")
	d := newDesk(t, kit.WithRedis(kit.StartRedisCluster(t, 3, kit.RedisOptions{}).URL()))
	for id := range strings.SplitSeq("abcdefghijklmnopqrst", "") {
		d.Produce(d.Request(id, "delay-id", id, "delay-for", "1h"))
	}
	d.AwaitCommitted()
	page, err := d.List(d.ctx, admin.Filter{Target: d.Target}, "", 50)
	if stats := awaitState(t, d.Admin, admin.Delivering); err != nil || len(page.Schedules) != 20 || stats.Pending != 20 || string(d.await("q").Value) != "q" {
		t.Errorf("listed %d and counted %d: %v", len(page.Schedules), stats.Pending, err)
	}
}

func TestAnotherBridgesRedisIsRecognised(t *testing.T) {
	d := newDesk(t)
	awaitState(t, d.Admin, admin.Delivering)
	if group, err := d.CheckStore(d.ctx); err != nil || group != d.Name {
		t.Errorf("got the group %q, %v", group, err)
	}
	for _, vars := range []kit.Vars{{"BRIDGE_NAMESPACE": d.Name + "-unused"}, {"BRIDGE_REQUEST_TOPICS": d.Target}} {
		_, err := newOperator(t, d.Env, vars).CheckStore(d.ctx)
		if _, wrong := errors.AsType[*identity.WrongStoreError](err); !wrong {
			t.Errorf("%v is taken for the bridge's own", vars)
		}
	}
}

func TestAMissingTopicIsNotTakenForAKafkaThatIsDown(t *testing.T) {
	d := newDesk(t)
	stats := awaitState(t, newOperator(t, d.Env, kit.Vars{"BRIDGE_DEAD_LETTER_TOPIC": d.Topic("gone")}), admin.TopicUnusable)
	if !strings.Contains(stats.Explanation, d.Topic("gone")) {
		t.Errorf("got %s", stats.Explanation)
	}
}

func TestOpenLettersAreCountedWithoutTheMarkersOfTransactions(t *testing.T) {
	d := newDesk(t, kit.WithVars(kit.Vars{"BRIDGE_DELIVERY": "exactly-once"}))
	for n := range 3 {
		d.Produce(d.Request("refused"))
		d.Collect(d.DeadLetters).Await(n + 1)
	}
	if _, err := d.Dismiss(d.ctx, admin.Dismissal{Letters: []admin.LetterRef{{}}}); err != nil {
		t.Fatal(err)
	}
	kit.Eventually(t, "three letters, of which two are open", func() bool {
		stats, err := d.Stats(d.ctx)
		return err == nil && stats.OpenLetters != nil && stats.OpenLetters.Count == 2 && stats.Kafka.DeadLetters == 3
	})
}

func TestAQuotedIDIsWarnedOfAndPointedTo(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", `"9f0c"`, "delay-for", "1h"), d.Env.Cancel("9f0c"))
	d.AwaitCommitted()
	d.bridge.AwaitLog("is in quotes")
	_, err := d.Get(d.ctx, "9f0c")
	expectRefusal(t, err, admin.CodeNotFound, `"\"9f0c\"" is pending`)
}
