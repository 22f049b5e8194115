package faults

import (
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/dev/embedded"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// otherKafka returns the brokers of a second cluster. At full size it is a real one, which has
// the same cluster id as the shared one.
func otherKafka(t *testing.T) string {
	t.Helper()
	if fullSize {
		return kit.StartKafka(t, kit.KafkaOptions{}).Brokers()
	}
	kafka, err := embedded.StartKafka("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(kafka.Close)
	return kafka.Addr()
}

// on returns the same deployment, with no topics yet, on other brokers.
func (r *rig) on(brokers string) *rig {
	there := newRig(r.t, kit.WithKafka(brokers), kit.WithoutTopics())
	there.Name, there.Requests, there.DeadLetters, there.Target = r.Name, r.Requests, r.DeadLetters, r.Target
	there.Vars = maps.Clone(r.Vars)
	there.Vars["BRIDGE_KAFKA_BROKERS"] = brokers
	return there
}

func TestAnotherKafkaCluster(t *testing.T) {
	t.Parallel()
	kit.RequireRealServers(t, "a Kafka that is not the embedded one")
	brokers := otherKafka(t)

	t.Run("is refused until it adopts what is pending", func(t *testing.T) {
		t.Parallel()
		here := newRig(t)
		there := here.on(brokers)
		first := here.start()
		// They stay pending, since only the other cluster has their target.
		late := there.CreateTopic(here.Topic("late"), 1, nil)
		here.schedule(keptFromBefore, "delay-for", "0", "delay-target", late)
		here.AwaitCommitted()
		owner := here.owner()

		sides := []string{"BRIDGE_KAFKA_BROKERS", here.Vars["BRIDGE_KAFKA_BROKERS"], brokers, "bridge adopt"}
		here.wantRefused(there.Spawn(), append(sides, instanceID(t, first))...)
		here.wantCommand(there.Vars, "adopt", 1, instanceID(t, first), "stop them all")
		here.wantCommand(there.Vars, "list", 1, sides[:3]...)
		here.wantCommand(there.Vars, "stats", 0, append(sides[:3:3], "may not be the bridge's figures")...)
		here.wantCommand(there.Vars, "doctor", 4, sides...)
		first.Kill()
		here.wantRefused(there.Spawn(), append(sides, "Pending there: "+strconv.Itoa(len(keptFromBefore)))...)
		if got := here.owner(); got != owner || there.HasTopic(there.Requests) || len(there.Collect(late).All()) > 0 {
			t.Errorf("the newcomer has touched something; the owner went from %s to %s", owner, got)
		}

		here.wantCommand(there.Vars, "adopt", 0, "Gave", strconv.Itoa(len(keptFromBefore))+" pending messages")
		here.wantCommand(there.Vars, "adopt", 0, "Nothing was changed")
		here.wantRefused(here.Spawn(), sides...)
		awaitPending(there.start(), 0)
		there.wantOnce(there.Collect(late).All(), keptFromBefore)
	})

	t.Run("needs no step once nothing is pending or running", func(t *testing.T) {
		t.Parallel()
		here := newRig(t)
		there := here.on(brokers)
		first := here.start()
		here.wantRefused(there.Spawn(), "BRIDGE_KAFKA_BROKERS", instanceID(t, first))
		here.wantDelivering()
		first.Stop()

		there.CreateTopic(there.Target, 1, nil)
		there.start().AwaitLog("took over the namespace")
		there.wantDelivering()
	})

	t.Run("is told by the checkpoints where no owner is recorded", func(t *testing.T) {
		t.Parallel()
		here := newRig(t)
		there := here.on(brokers)
		bridge := here.start()
		here.schedule(keptFromBefore, "delay-for", "1h")
		here.awaitFinished(time.Now())
		forgetOwner := func() {
			bridge.Stop()
			if err := here.Redis().Del(t.Context(), here.deploymentKey()).Err(); err != nil {
				t.Fatal(err)
			}
		}

		forgetOwner()
		here.wantRefused(there.Spawn(), "BRIDGE_KAFKA_BROKERS", "other request topics", brokers, "bridge adopt")
		bridge.Start()
		bridge.AwaitReady()
		forgetOwner()
		here.wantCommand(there.Vars, "adopt", 0, "Gave")
		awaitPending(there.start(), len(keptFromBefore))
	})
}

func TestTheSameKafkaIsKnownByItsTopicsAtANewAddress(t *testing.T) {
	t.Parallel()
	r := newRig(t, kit.WithoutTopics())
	bridge := r.start()
	r.Produce(r.named("kept", "delay-for", "1h"))
	awaitPending(bridge, 1)
	bridge.Stop()

	_, throughProxy := r.kafkaProxy()
	awaitPending(r.start(throughProxy), 1)
}

func TestAdoptRefusesANamespaceThatNoBridgeHasUsed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.wantCommand(r.Vars, "adopt", 1, "no bridge has used")
	r.wantNone("keys", r.Redis().Keys(t.Context(), r.Name+"*").Val())
}
