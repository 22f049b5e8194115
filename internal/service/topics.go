package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	requestPartitions = 16
	retention         = 30 * 24 * time.Hour
	// topicCheckInterval leaves an operator who deletes a topic time to create it as they want it.
	topicCheckInterval = 15 * time.Second
)

func (svc *service) ownTopics() []string {
	return append(slices.Clone(svc.Settings.RequestTopics), svc.Settings.DeadLetterTopic)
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
	}
	// A new topic takes a moment to reach every broker.
	for tries := 0; len(missing) > 0 && err == nil && tries < 40 && backoff.Sleep(ctx, 50*time.Millisecond); tries++ {
		missing, err = svc.missingTopics(ctx)
	}
	for _, name := range svc.ownTopics() {
		if err == nil {
			err = svc.checkTopic(ctx, name)
		}
	}
	for _, name := range svc.Settings.ETF1Topics {
		if _, missing := svc.Kafka.Topic(ctx, name); err == nil && missing != nil {
			svc.Log.Warn("a topic in BRIDGE_ETF1_TOPICS cannot be read yet; the bridge does not create it", zap.Error(missing))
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
				svc.Log.Warn("one of the bridge's topics is gone; it will be created again unless it returns", zap.String("topic", name))
			} else if err := svc.createTopic(ctx, name); err != nil {
				svc.Complain("cannot create a topic")(err)
			}
		}
		before = missing
	}
	return nil
}

func (svc *service) missingTopics(ctx context.Context) ([]string, error) {
	topics, err := svc.Kafka.Topics(ctx, svc.ownTopics()...)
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
	if name != svc.Settings.DeadLetterTopic {
		partitions, configs["message.timestamp.type"] = requestPartitions, "LogAppendTime"
	}
	roomy := maps.Clone(configs)
	roomy["max.message.bytes"] = strconv.Itoa(broker.MaxRecordBytes + 1<<20)

	err := svc.Kafka.CreateTopic(ctx, name, partitions, roomy)
	if errors.Is(err, kafka.PolicyViolation) || errors.Is(err, kafka.InvalidConfiguration) {
		// Hosted clusters cap the message size.
		err = svc.Kafka.CreateTopic(ctx, name, partitions, configs)
	}
	if err == nil {
		svc.Log.Info("created topic", zap.String("topic", name))
	}
	return err
}

func (svc *service) checkTopic(ctx context.Context, name string) error {
	config, err := svc.Kafka.TopicConfig(ctx, name, "cleanup.policy", "message.timestamp.type")
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		svc.Log.Warn("cannot check that a topic is not compacted; grant DescribeConfigs on it", zap.String("topic", name))
		return nil
	}
	if err != nil {
		return err
	}
	compacted := strings.Contains(config["cleanup.policy"], "compact")
	switch {
	case compacted && name == svc.Settings.DeadLetterTopic:
		return settings.Invalid("BRIDGE_DEAD_LETTER_TOPIC", fmt.Sprintf(
			"%q is compacted, so it would drop letters that share a key and refuse those with none; set its cleanup.policy to delete", name))
	case compacted:
		return settings.Invalid("BRIDGE_REQUEST_TOPICS", fmt.Sprintf(
			"%q is compacted, so Kafka would drop requests that share a key; set its cleanup.policy to delete", name))
	case name != svc.Settings.DeadLetterTopic && config["message.timestamp.type"] != "LogAppendTime" && !svc.Dev:
		svc.Log.Warn("a request topic keeps producers' timestamps: delay-for counts from them, and stream processors copy old ones; "+
			"set its message.timestamp.type to LogAppendTime", zap.String("topic", name))
	}
	return nil
}
