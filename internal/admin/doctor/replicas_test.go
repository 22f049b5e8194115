package doctor

import (
	"testing"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

func TestTooFewReplicasAndTooFewInSyncHaveDifferentFixes(t *testing.T) {
	var e exam
	e.judgeReplicas("enough", replication{kafkaio.Replication{Replicas: 3, InSync: 2}, 2})
	e.judgeReplicas("small", replication{kafkaio.Replication{Replicas: 1, InSync: 1}, 2})
	e.judgeReplicas("degraded", replication{kafkaio.Replication{Replicas: 3, InSync: 1}, 2})
	if len(e.findings) != 2 {
		t.Fatalf("got %+v", e.findings)
	}
	findings(e.findings[:1]).expect(t, Failure, replicasCheck, "Add replicas")
	findings(e.findings[1:]).expect(t, Failure, replicasCheck, "Bring back the brokers")
}
