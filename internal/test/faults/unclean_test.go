//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// awaitReplicas waits until the request topic's one partition has the given leader and so many replicas in step.
func (r *rig) awaitReplicas(leader int32, inStep int) {
	r.t.Helper()
	kit.Retry(r.t, "the request topic's replicas", func(ctx context.Context) error {
		topics, err := r.Admin.ListTopics(ctx, r.Requests)
		if p := topics[r.Requests].Partitions[0]; p.Leader != leader || len(p.ISR) != inStep {
			return errors.Join(err, fmt.Errorf("the leader is %d, with %v in step", p.Leader, p.ISR))
		}
		return nil
	})
}

// The request topic is on brokers 1 and 2. The third keeps the controllers' quorum.
func TestAnUncleanElectionIsNoticedThoughTheLogHasGrownAgain(t *testing.T) {
	cluster := kit.StartKafka(t, kit.KafkaOptions{Brokers: 3})
	r := newRig(t, kit.WithKafka(cluster.Brokers()), kit.WithoutTopics(), neverGivesUp)
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: r.Requests, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2}}},
		Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("1")}},
	}}
	kit.Retry(t, "the request topic", func(ctx context.Context) error {
		created, err := create.RequestWith(ctx, r.Client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(created.Topics[0].ErrorCode)
	})
	r.CreateTopic(r.Target, 1, nil)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	r.awaitReplicas(1, 2)
	r.sendNow(keptRequests)
	r.awaitFinished(time.Now())

	cluster.Node(2).Kill()
	r.awaitReplicas(1, 1)
	r.sendNow(oldRequests)
	r.awaitFinished(time.Now())

	// The bridge does not see the log while it is short.
	proxy.Refuse()
	cluster.Node(1).Kill()
	cluster.Node(2).Start()
	kit.Retry(t, "an unclean election", func(ctx context.Context) error {
		elected, err := r.Admin.ElectLeaders(ctx, kadm.ElectLiveReplica, kadm.TopicsSet{r.Requests: {0: {}}})
		return errors.Join(err, elected[r.Requests][0].Err)
	})
	r.awaitReplicas(2, 1)
	r.Client = r.NewClient() // the old one's sequence numbers went with the log
	r.sendNow(newRequests)
	proxy.Heal()
	r.wantTruncationHandled(bridge)
}
