package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	replicasCheck = "replicas"
	minInSync     = "min.insync.replicas"
)

// checkOwnReplicas also minds a lone replica, since a rebuild has nothing but these topics.
func (e *exam) checkOwnReplicas(ctx context.Context, topic kafkaio.Topic) {
	switch found, err := e.checkReplicas(ctx, topic); {
	case err != nil:
		e.skip(replicasCheck, "%v", err)
	case !found.writable():
	case found.Replicas == 1 && found.Brokers > 1:
		e.warn(replicasCheck, "Add replicas with kafka-reassign-partitions.sh.",
			"%s has one replica in a cluster of %d brokers, so losing one broker loses its records", topic.Name, found.Brokers)
	default:
		e.pass(replicasCheck, "%s has a replication factor of %d, and %s is %d", topic.Name, found.Replicas, minInSync, found.needed)
	}
}

// checkTargetReplicas gives one line for all that cannot be checked: the bridge needs no more than Write on a target.
func (e *exam) checkTargetReplicas(ctx context.Context, topics []kafkaio.Topic) {
	var unchecked []error
	writable := 0
	for _, topic := range topics {
		if found, err := e.checkReplicas(ctx, topic); err != nil {
			unchecked = append(unchecked, err)
		} else if found.writable() {
			writable++
		}
	}
	if writable > 0 {
		e.pass(replicasCheck, "targets with enough replicas in sync: %d", writable)
	}
	if len(unchecked) > 0 {
		e.skip(replicasCheck, "targets that were not checked: %d; %v", len(unchecked), unchecked[0])
	}
}

type replication struct {
	kafkaio.Replication
	needed int
}

func (r replication) writable() bool { return r.InSync >= r.needed }

// checkReplicas notes why Kafka refuses writes with acks=all to a topic, if it does.
func (e *exam) checkReplicas(ctx context.Context, topic kafkaio.Topic) (replication, error) {
	name, found := topic.Name, replication{Replication: topic.Replication}
	config, err := e.kafka.TopicConfig(ctx, name, minInSync)
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return found, fmt.Errorf("reading %s of %s needs %s on it", minInSync, name, kmsg.ACLOperationDescribeConfigs)
	}
	if err != nil {
		return found, fmt.Errorf("%s of %s is unknown: %w", minInSync, name, err)
	}
	if found.needed, err = strconv.Atoi(config[minInSync]); err != nil {
		return found, fmt.Errorf("%s does not tell its %s", name, minInSync)
	}
	e.judgeReplicas(name, found)
	return found, nil
}

func (e *exam) judgeReplicas(name string, found replication) {
	switch {
	case found.Replicas < found.needed:
		e.fail(replicasCheck, "Add replicas with kafka-reassign-partitions.sh, or accept fewer: "+alter(name, minInSync+"="+strconv.Itoa(found.Replicas)),
			"%s has a replication factor of %d and %s is %d, so Kafka refuses every write with acks=all", name, found.Replicas, minInSync, found.needed)
	case !found.writable():
		e.fail(replicasCheck, "Bring back the brokers that hold it.",
			"a partition of %s has %d in sync and %s is %d, so Kafka refuses writes with acks=all to it", name, found.InSync, minInSync, found.needed)
	}
}
