package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const (
	leastRetention = 7 * 24 * time.Hour
	// keepInterval is how soon a deleted journal is created again.
	keepInterval = 15 * time.Second
)

// Retention is how long the journal has to be kept: from the older of two snapshots, and through an outage.
func Retention(s settings.Settings) time.Duration { return max(leastRetention, 4*s.SnapshotEvery) }

// Obstacle is a reason against exactly-once delivery that lasts until somebody fixes it.
type Obstacle struct{ Cause, Fix string }

func (o *Obstacle) Error() string { return o.Cause + ". " + o.Fix }

// DroppedMarkers is what to say of brokers that may drop a transaction's markers. They are not refused, since they may be patched.
var DroppedMarkers = Obstacle{
	"a broker is Kafka 4.3 or later. If a partition has no leader when a transaction ends, 4.3 and 4.4.0 can lose, repeat or block its records (KAFKA-20734)",
	"Use Kafka 4.2 or a release with the fix, or keep three replicas and stop one broker at a time. See docs/exactly-once.md.",
}

func forbidden(name string) *Obstacle {
	return &Obstacle{"the journal " + name + " is forbidden", statetopic.Grant(name)}
}

// Prepare creates the topic if it is missing, and makes the checks of Check and one more that needs a write.
func (j *Journal) Prepare(ctx context.Context) error {
	if err := j.prepareTopic(ctx); err != nil {
		return err
	}
	// This id is no shard's, so that taking it fences nobody.
	err := j.publisher.ClearID(ctx, transactionalID(j.name, idsPerShard*entry.Shards))
	if errors.Is(err, kafka.TransactionalIDAuthorizationFailed) {
		return unauthorized(j.name)
	}
	if err == nil && j.kafka.MayDropMarkers(ctx) {
		j.log.Warn(DroppedMarkers.Error())
	}
	return err
}

func (j *Journal) prepareTopic(ctx context.Context) error {
	err := Check(ctx, j.kafka, j.name)
	if !errors.Is(err, kafka.UnknownTopicOrPartition) {
		return err
	}
	created, err := j.kafka.CreateReplicatedTopic(ctx, j.name, entry.Shards, map[string]string{
		"cleanup.policy": "delete", "retention.bytes": "-1", "max.message.bytes": "1048588", "retention.ms": strconv.FormatInt(j.retention.Milliseconds(), 10),
	})
	switch {
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return forbidden(j.name)
	case kafkaio.RefusesConfig(err), kafkaio.IsUnsupported(err):
		return &Obstacle{err.Error(), fmt.Sprintf("Create it yourself, with %d partitions and cleanup.policy=delete.", entry.Shards)}
	case err != nil:
		return err
	case created:
		j.log.Info("created topic", zap.String("topic", j.name))
	}
	j.kafka.AwaitTopic(ctx, j.name)
	return Check(ctx, j.kafka, j.name)
}

// Keep creates the topic again if it is deleted, since nothing is delivered without it.
func (j *Journal) Keep(ctx context.Context) error {
	for backoff.Sleep(ctx, keepInterval) {
		if _, err := j.kafka.Topic(ctx, j.name); errors.Is(err, kafka.UnknownTopicOrPartition) {
			j.log.Warn("the journal is gone, so a fault may repeat what was delivered last; creating it again", zap.String("topic", j.name))
			if err := j.prepareTopic(ctx); err != nil {
				j.log.Complain("cannot create a topic")(err)
			}
		}
	}
	return nil
}

// Check looks, without writing, at all that exactly-once delivery needs of Kafka. It returns an *Obstacle, or
// kafka.UnknownTopicOrPartition if only the topic is missing, or an error that may pass by itself.
func Check(ctx context.Context, client *kafkaio.Client, name string) error {
	err := client.CheckTransactions(ctx, transactionalID(name, 0))
	// The first question on a cluster has it create its transaction log.
	for tries := 0; errors.Is(err, kafka.GroupCoordinatorNotAvailable) && tries < 30 && backoff.Sleep(ctx, 100*time.Millisecond); tries++ {
		err = client.CheckTransactions(ctx, transactionalID(name, 0))
	}
	switch {
	case kafkaio.IsUnsupported(err):
		return &Obstacle{err.Error(), "Use brokers that have transactions, or set BRIDGE_DELIVERY=at-least-once."}
	case errors.Is(err, kafka.TransactionalIDAuthorizationFailed):
		return unauthorized(name)
	case err != nil:
		return err
	}

	topic, err := client.TopicWithRights(ctx, name)
	var config map[string]string
	if err == nil {
		config, err = client.TopicConfig(ctx, name, "cleanup.policy")
	}
	switch policy := config["cleanup.policy"]; {
	case errors.Is(err, kafka.TopicAuthorizationFailed), err == nil && (topic.Rights.Lacks(kmsg.ACLOperationRead) || topic.Rights.Lacks(kmsg.ACLOperationWrite)):
		return forbidden(name)
	case errors.Is(err, kafka.InvalidTopic):
		return &Obstacle{"Kafka refuses the name " + name, "Set a shorter BRIDGE_STATE_TOPIC."}
	case err != nil:
		return err
	case policy != "delete":
		return &Obstacle{fmt.Sprintf("the journal %s has the cleanup.policy %q", name, policy), "Set its cleanup.policy to delete."}
	case len(topic.Leaders) < entry.Shards:
		return &Obstacle{"the journal " + name + " has too few partitions", fmt.Sprintf("Give it %d partitions.", entry.Shards)}
	}
	return nil
}

func unauthorized(name string) *Obstacle {
	return &Obstacle{"the bridge may not use transactions", "Allow its Kafka user Write on the transactional ids with the prefix " + name + "."}
}
