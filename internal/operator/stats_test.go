package operator_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/operator"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

func awaitState(t *testing.T, op *operator.Operator, state operator.State) (stats operator.Stats) {
	t.Helper()
	testkit.Eventually(t, "the state "+string(state), func() bool {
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
	var stats operator.Stats
	testkit.Eventually(t, "the letter to be finished", func() bool { stats = awaitState(t, d.Operator, operator.Delivering); return stats.Pending == 3 })
	if stats.Targets[0] != (operator.TargetCount{Target: d.Target, Pending: 2}) || stats.Due[3].Count != 2 || stats.Due[len(stats.Due)-1].Count != 1 {
		t.Errorf("got %+v", stats)
	}
	if k := stats.Kafka; k.Lag != 0 || k.DeadLetters != 1 || len(k.Instances) != 1 || k.Instances[0].Partitions != 4 {
		t.Errorf("got %+v", k)
	}

	d.bridge.Stop()
	d.Produce(d.Env.Cancel("a"), d.Env.Cancel("b"))
	if stats = awaitState(t, d.Operator, operator.Stopped); stats.Pending != 3 || stats.Kafka.Lag != 2 || stats.Kafka.Lost != 0 {
		t.Errorf("got %+v and %+v", stats, stats.Kafka)
	}
	withoutKafka := newOperator(t, d.Env, testkit.Vars{"BRIDGE_KAFKA_BROKERS": testkit.FreeAddr(t)})
	if stats = awaitState(t, withoutKafka, operator.KafkaUnreachable); stats.Pending != 3 || stats.Kafka != nil {
		t.Errorf("got %+v", stats)
	}
}

func TestAFailingTargetIsNamedAsTheCauseOfLateness(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "0", "delay-target", d.Topic("missing")))
	if stats := awaitState(t, d.Operator, operator.Late); stats.Retrying != 1 || !strings.Contains(stats.Explanation, "retried") {
		t.Errorf("got %+v", stats)
	}
	if got := d.await("a"); got.LastError == "" || got.FiresAt <= got.Due {
		t.Errorf("got %+v", got.Summary)
	}
}

func TestStalledIntakeAndARebuildShowInTheState(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	proxy := testkit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	op := newOperator(t, env)
	env.Vars["BRIDGE_KAFKA_BROKERS"], env.Vars["BRIDGE_CANCEL_GUARD"] = proxy.Brokers(), "1h"
	d := openDesk(t, env)
	d.Produce(d.Request("", "delay-for", "1h"))
	d.AwaitCommitted()
	awaitState(t, op, operator.Delivering)

	proxy.HoldReplies(kmsg.Fetch)
	awaitState(t, op, operator.WaitingForIntake)

	redis := env.Redis()
	if err := redis.Del(d.ctx, redis.Keys(d.ctx, env.Name+":*").Val()...).Err(); err != nil {
		t.Fatal(err)
	}
	if stats := awaitState(t, op, operator.Rebuilding); stats.Kafka.Lost != 1 {
		t.Errorf("got %+v", stats.Kafka)
	}
	proxy.Heal()
	if stats := awaitState(t, op, operator.Delivering); stats.Pending != 1 {
		t.Errorf("got %+v", stats)
	}
}

func TestAFullRedisShowsInTheStateAndCanStillBeRead(t *testing.T) {
	testkit.RequireRealServers(t, "a memory limit")
	redis := testkit.StartRedis(t, testkit.RedisOptions{})
	d := newDesk(t, testkit.WithRedis(redis.URL()))
	d.Produce(d.Request("", "delay-id", "a", "delay-for", "1h"))
	d.await("a")
	redis.Do("config", "set", "maxmemory", "1")
	d.Produce(d.Request("", "delay-for", "1h"))
	awaitState(t, d.Operator, operator.RedisFull)
	if page, err := d.List(d.ctx, operator.Filter{}, "", 10); err != nil || len(page.Schedules) != 1 {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestReadsSpanARedisCluster(t *testing.T) {
	testkit.RequireRealServers(t, "Redis Cluster")
	d := newDesk(t, testkit.WithRedis(testkit.StartRedisCluster(t, 3, testkit.RedisOptions{}).URL()))
	for id := range strings.SplitSeq("abcdefghijklmnopqrst", "") {
		d.Produce(d.Request(id, "delay-id", id, "delay-for", "1h"))
	}
	d.AwaitCommitted()
	page, err := d.List(d.ctx, operator.Filter{Target: d.Target}, "", 50)
	if stats := awaitState(t, d.Operator, operator.Delivering); err != nil || len(page.Schedules) != 20 || stats.Pending != 20 || string(d.await("q").Value) != "q" {
		t.Errorf("listed %d and counted %d: %v", len(page.Schedules), stats.Pending, err)
	}
}

func TestAnotherBridgesRedisIsRecognised(t *testing.T) {
	d := newDesk(t)
	awaitState(t, d.Operator, operator.Delivering)
	if err := d.CheckStore(d.ctx); err != nil {
		t.Error(err)
	}
	for _, vars := range []testkit.Vars{{"BRIDGE_NAMESPACE": d.Name + "-unused"}, {"BRIDGE_REQUEST_TOPICS": d.Target}} {
		if _, wrong := errors.AsType[*operator.WrongStoreError](newOperator(t, d.Env, vars).CheckStore(d.ctx)); !wrong {
			t.Errorf("%v is taken for the bridge's own", vars)
		}
	}
}
