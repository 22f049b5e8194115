package kafkaio

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Real clusters of these sizes are too heavy, so the controller's answers are scripted.
func TestTheNumberOfReplicasFollowsTheCluster(t *testing.T) {
	for name, c := range map[string]struct {
		brokers, byDefault, only int16
		secretive                bool
		want                     int16 // 0 for none created
	}{
		"one broker":                       {brokers: 1, byDefault: 1, want: 1},
		"two":                              {brokers: 2, byDefault: 1, want: 2},
		"many":                             {brokers: 6, byDefault: 1, want: 3},
		"a larger default":                 {brokers: 6, byDefault: 5, want: 5},
		"a default that is not shown":      {brokers: 6, byDefault: 1, secretive: true, want: 3},
		"a policy that allows one number":  {brokers: 6, byDefault: 4, only: 4, secretive: true, want: 4},
		"a cluster that is still starting": {brokers: 2, byDefault: 3},
	} {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			t.Fatal(err)
		}
		var created atomic.Int32
		cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			req := request.(*kmsg.CreateTopicsRequest)
			topic := kmsg.NewCreateTopicsResponseTopic()
			topic.Topic = req.Topics[0].Topic
			replicas := req.Topics[0].ReplicationFactor
			if replicas == clusterDefault {
				replicas = c.byDefault
			}
			switch {
			case replicas > c.brokers:
				topic.ErrorCode = kerr.InvalidReplicationFactor.Code
			case c.only != 0 && replicas != c.only:
				topic.ErrorCode = kerr.PolicyViolation.Code
			case !req.ValidateOnly:
				created.Store(int32(replicas))
			case !c.secretive:
				topic.ReplicationFactor = replicas
			}
			res := req.ResponseKind().(*kmsg.CreateTopicsResponse)
			res.Topics = append(res.Topics, topic)
			return res, nil, true
		})
		client := NewClient(Config{Brokers: cluster.ListenAddrs()})
		_, err = client.CreateReplicatedTopic(t.Context(), "requests", 16, nil)
		client.Close()
		cluster.Close()
		if got := int16(created.Load()); got != c.want || (c.want == 0) != errors.Is(err, kafka.InvalidReplicationFactor) {
			t.Errorf("%s: got %d replicas, want %d: %v", name, got, c.want, err)
		}
	}
}
