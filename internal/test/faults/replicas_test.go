//go:build faults

package faults

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestTwoBrokersThatNeedBothInSync(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{Brokers: 2, Properties: map[string]string{"min.insync.replicas": "2", "offsets.topic.replication.factor": "2"}})
	r := newRig(t, kit.WithKafka(cluster.Brokers()), kit.WithoutTopics())
	bridge := r.start()
	for _, topic := range []string{r.Requests, r.DeadLetters} {
		r.awaitCommand("doctor", "ok", topic+" has a replication factor of 2")
	}

	r.CreateTopic(r.Target, 1, nil) // with the cluster's default of one replica
	if got := kit.Run(t, r.Vars, "", kit.Binary(t), "send", "--target", r.Target, "--for", "1h"); got.ExitCode != 0 {
		t.Fatalf("%+v", got)
	}
	awaitPending(bridge, 1)
	if status := r.awaitCommand("doctor", "failure", r.Target+" has a replication factor of 1 and min.insync.replicas is 2"); status != 4 {
		t.Errorf("doctor exited with status %d", status)
	}

	r.Vars["BRIDGE_REQUEST_TOPICS"] = r.CreateTopic(r.Topic("lone"), 1, kit.TopicConfig{"min.insync.replicas": "1"})
	r.Vars["BRIDGE_DEAD_LETTER_TOPIC"] = r.CreateTopic(r.Topic("unwritable"), 1, nil)
	r.awaitCommand("doctor", "warning", "lone has one replica")
	r.awaitCommand("doctor", "failure", "unwritable has a replication factor of 1")
}
