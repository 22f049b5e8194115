package e2e

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestDevDeliversExactlyOnce(t *testing.T) {
	vars := devVars(t)
	vars["BRIDGE_DELIVERY"] = "exactly-once"
	dev := kit.SpawnDev(t, vars)
	dev.AwaitReady()
	env := kit.New(t, kit.WithKafka(vars["BRIDGE_KAFKA_BROKERS"]), kit.WithRedis(vars["BRIDGE_REDIS_URL"]), kit.WithoutTopics())
	env.Requests = "delay-requests"
	env.Produce(env.Request("tick", "delay-every", "100ms", "delay-times", "3"))
	target := env.Collect(env.Target)
	if first := target.Await(3)[0]; !first.Attrs.IsTransactional() {
		t.Error("the delivery was not in a transaction")
	}

	if err := env.Redis().FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	env.Produce(env.Request("after", "delay-for", "0"))
	target.AwaitValue("after")
	expectValues(t, target.All(), "tick", "tick", "tick", "after")
}
