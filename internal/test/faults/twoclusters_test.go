package faults

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestBrokersOfTwoClustersAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithoutTopics())
	own, other := r.Vars["BRIDGE_KAFKA_BROKERS"], kit.StartNamedKafka(t, "127.0.0.1:0", "the-other").Addr()
	r.Vars["BRIDGE_KAFKA_BROKERS"] = own + "," + other
	sides := []string{"BRIDGE_KAFKA_BROKERS", own, other, `"the-other"`, "one cluster"}
	r.wantCommand(r.Vars, "doctor", 4, sides...)
	r.wantRefused(r.Spawn(), sides...)
}

func TestAnInstanceWhoseBrokerBecomesAnotherClusterStopsAndTouchesNothing(t *testing.T) {
	t.Parallel()
	addr := kit.FreeAddr(t)
	old := kit.StartNamedKafka(t, addr, "the-old")
	r := newRig(t, kit.WithKafka(addr), kit.WithVars(kit.Vars{"BRIDGE_CANCEL_GUARD": "0"}))
	bridge := r.start()
	r.Produce(r.named("tick", "delay-every", "1s"))
	r.awaitFinished(time.Now())
	r.Collect(r.Target).Await(1)

	old.Close()
	kit.StartNamedKafka(t, addr, "the-new", kfake.SeedTopics(1, r.Target))
	r.wantExit(bridge, 2, "bridge: BRIDGE_KAFKA_BROKERS", `"the-old"`, `"the-new"`, "bridge adopt")
	there := r.on(addr)
	if delivered := there.EndOffsets(r.Target)[0]; delivered > 0 || there.HasTopic(r.Requests) {
		t.Errorf("the new cluster got %d deliveries, or the request topic", delivered)
	}
}
