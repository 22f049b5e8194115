package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	requestPartitions = 16
	retention         = 30 * 24 * time.Hour
	// topicCheckInterval leaves an operator who deletes a topic time to create it as they want it.
	topicCheckInterval = 15 * time.Second

	maxMessageBytes = "max.message.bytes"
	clusterDefault  = 0
)

// messageLimits start with room for the largest record and its framing. The second is Confluent Cloud's cap.
var messageLimits = []int{kafkaio.MaxRecordBytes + 1<<20, 8 << 20, 4 << 20, clusterDefault}

func (svc *service) ownTopics() []string {
	return append(slices.Clone(svc.settings.RequestTopics), svc.settings.DeadLetterTopic)
}

// prepareTopics creates the bridge's own topics and checks their settings.
func (svc *service) prepareTopics(ctx context.Context) error {
	missing, err := svc.missingTopics(ctx)
	if err != nil {
		return err
	}
	for _, name := range missing {
		if err := svc.createTopic(ctx, name); err != nil {
			return err
		}
		svc.kafka.AwaitTopic(ctx, name)
	}
	for _, name := range svc.ownTopics() {
		if err == nil {
			err = svc.checkTopic(ctx, name)
		}
	}
	for _, name := range svc.settings.ETF1Topics {
		if _, readErr := svc.kafka.Topic(ctx, name); err == nil && readErr != nil {
			svc.log.Warn("a topic in BRIDGE_ETF1_TOPICS cannot be read yet; the bridge does not create it", zap.Error(readErr))
		}
	}
	return err
}

// keepTopics creates a topic again that stays deleted.
func (svc *service) keepTopics(ctx context.Context) error {
	var before []string
	for backoff.Sleep(ctx, topicCheckInterval) {
		missing, _ := svc.missingTopics(ctx) // the consumer reports outages
		for _, name := range missing {
			if !slices.Contains(before, name) {
				svc.log.Warn("one of the bridge's topics is gone; it will be created again unless it returns", zap.String("topic", name))
			} else if err := svc.createTopic(ctx, name); err != nil {
				svc.log.Complain("cannot create a topic")(err)
			}
		}
		before = missing
	}
	return nil
}

func (svc *service) missingTopics(ctx context.Context) ([]string, error) {
	topics, err := svc.kafka.Topics(ctx, svc.ownTopics()...)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, name := range svc.ownTopics() {
		if err := topics[name].Err; errors.Is(err, kafka.UnknownTopicOrPartition) {
			missing = append(missing, name)
		} else if err != nil {
			return nil, fmt.Errorf("topic %q: %w", name, err)
		}
	}
	return missing, nil
}

func (svc *service) createTopic(ctx context.Context, name string) error {
	partitions := -1
	configs := map[string]string{"cleanup.policy": "delete", "retention.ms": strconv.FormatInt(retention.Milliseconds(), 10)}
	if name != svc.settings.DeadLetterTopic {
		partitions, configs["message.timestamp.type"] = requestPartitions, "LogAppendTime"
	}
	created, err := svc.createRoomyTopic(ctx, name, partitions, configs)
	if kafkaio.IsUnsupported(err) {
		return settings.Invalid("BRIDGE_KAFKA_BROKERS", fmt.Sprintf("%v; create the topic yourself", err))
	}
	if created {
		svc.log.Info("created topic", zap.String("topic", name))
	}
	return err
}

// createRoomyTopic gives a topic the first of messageLimits that the cluster allows, or else its default.
func (svc *service) createRoomyTopic(ctx context.Context, name string, partitions int, configs map[string]string) (created bool, err error) {
	var refusal error
	for _, limit := range messageLimits {
		if configs[maxMessageBytes] = strconv.Itoa(limit); limit == clusterDefault {
			delete(configs, maxMessageBytes)
		}
		created, err = svc.kafka.CreateReplicatedTopic(ctx, name, partitions, configs)
		if kafkaio.RefusesConfig(err) {
			refusal = err
			continue
		}
		if created && refusal != nil {
			svc.log.Warn("the cluster caps max.message.bytes, so a topic takes smaller records than the bridge does; raise it there if the cluster allows more",
				zap.String("topic", name), zap.String("max_message_bytes", cmp.Or(configs[maxMessageBytes], "the cluster's default")), zap.NamedError("refusal", refusal))
		}
		return created, err
	}
	return false, refusal
}

func (svc *service) checkTopic(ctx context.Context, name string) error {
	config, err := svc.kafka.TopicConfig(ctx, name, "cleanup.policy", "message.timestamp.type", "min.insync.replicas")
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		svc.log.Warn("cannot check that a topic is not compacted; grant DescribeConfigs on it", zap.String("topic", name))
		return nil
	}
	if kafkaio.IsUnsupported(err) {
		svc.log.Warn("cannot check that a topic is not compacted; make sure that it is not", zap.Error(err))
		return nil
	}
	if err != nil {
		return err
	}
	needed, _ := strconv.Atoi(config["min.insync.replicas"]) // 0 if the broker does not say
	if topic, err := svc.kafka.Topic(ctx, name); err == nil && topic.Replicas < needed {
		svc.log.Warn("a topic has fewer replicas than min.insync.replicas, so Kafka may refuse every write to it with acks=all; see bridge doctor",
			zap.String("topic", name), zap.Int("replicas", topic.Replicas), zap.Int("min_insync_replicas", needed))
	}
	compacted := strings.Contains(config["cleanup.policy"], "compact")
	switch {
	case compacted && name == svc.settings.DeadLetterTopic:
		return settings.Invalid("BRIDGE_DEAD_LETTER_TOPIC", fmt.Sprintf(
			"%q is compacted, so it would drop letters that share a key and refuse those with none; set its cleanup.policy to delete", name))
	case compacted:
		return settings.Invalid("BRIDGE_REQUEST_TOPICS", fmt.Sprintf(
			"%q is compacted, so Kafka would drop requests that share a key; set its cleanup.policy to delete", name))
	case name != svc.settings.DeadLetterTopic && config["message.timestamp.type"] != "LogAppendTime" && !svc.dev:
		svc.log.Warn("a request topic keeps producers' timestamps: delay-for counts from them, and stream processors copy old ones; "+
			"set its message.timestamp.type to LogAppendTime", zap.String("topic", name))
	}
	return nil
}
