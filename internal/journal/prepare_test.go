package journal

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

func TestAHostedClustersRefusalIsAnObstacle(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		res := req.ResponseKind().(*kmsg.CreateTopicsResponse)
		res.Topics = []kmsg.CreateTopicsResponseTopic{{ErrorCode: kerr.InvalidRequest.Code}}
		return res, nil, true
	})
	client := kafkaio.NewClient(kafkaio.Config{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	err = (&Journal{name: "journal", kafka: client}).Prepare(t.Context())
	if _, lasts := errors.AsType[*Obstacle](err); !lasts {
		t.Errorf("got %v", err)
	}
}
