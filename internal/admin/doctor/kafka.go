package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	timestampType   = "message.timestamp.type"
	cleanupPolicy   = "cleanup.policy"
	retentionMs     = "retention.ms"
	retentionBytes  = "retention.bytes"
	maxMessageBytes = "max.message.bytes"
)

// requestTopic is a request topic that exists. Its config is nil if it may not be read.
type requestTopic struct {
	kafkaio.Topic
	config map[string]string
}

func (e *exam) checkKafka(ctx context.Context) bool {
	brokers := strings.Join(e.settings.KafkaBrokers, ",")
	offers, err := e.kafka.CheckVersions(ctx, e.settings.Compression)
	if kafkaio.IsUnsupported(err) {
		e.fail("api-versions", "Use brokers that offer these. "+seeBrokers, "%v", err)
		return false
	}
	if kafkaio.IsOtherCluster(err) {
		e.fail("kafka", "List the brokers of one cluster only in BRIDGE_KAFKA_BROKERS.", "%v", err)
		return false
	}
	if refusal, refused := errors.AsType[*auth.Error](err); refused {
		e.fail("kafka", strings.ToUpper(refusal.Fix[:1])+refusal.Fix[1:]+".", "cannot log in to %s: %s", brokers, refusal.Cause)
		return false
	}
	if err != nil {
		e.fail("kafka", "Check BRIDGE_KAFKA_BROKERS, and that the TLS and SASL settings match that listener.", "%s cannot be used: %v", brokers, err)
		return false
	}
	e.pass("kafka", "%s answers", brokers)
	e.checkVersions(offers)
	return true
}

func (e *exam) checkRequestTopics(ctx context.Context) (found []requestTopic) {
	const check = "request-topic"
	for _, name := range slices.Concat(e.settings.RequestTopics, e.settings.ETF1Topics) {
		topic, usable := e.checkTopic(ctx, check, name, kmsg.ACLOperationRead)
		if !usable {
			continue
		}
		e.pass(check, "%s has %d partitions and may be read", name, len(topic.Leaders))
		e.checkOwnReplicas(ctx, topic)
		if topic.Rights.Lacks(kmsg.ACLOperationWrite) {
			e.warn(check, grant(kmsg.ACLOperationWrite, "topic", name), "%s may not be written, so the API cannot schedule, move, cancel or replay", name)
		}
		config, err := e.kafka.TopicConfig(ctx, name, timestampType, cleanupPolicy, retentionMs, retentionBytes, maxMessageBytes)
		if kafkaio.IsUnsupported(err) {
			e.skip(check, "the settings of %s cannot be checked: %v", name, err)
		} else if err != nil {
			e.warn(check, grant(kmsg.ACLOperationDescribeConfigs, "topic", name), "the settings of %s cannot be checked: %v", name, err)
		}
		if slices.Contains(e.settings.ETF1Topics, name) {
			continue // it may be compacted, and names its due times outright
		}
		found = append(found, requestTopic{topic, config})
		if err == nil {
			e.checkTopicConfig(name, config)
		}
	}
	return found
}

func (e *exam) checkTopicConfig(name string, config map[string]string) {
	if strings.Contains(config[cleanupPolicy], "compact") {
		e.fail("compaction", alter(name, cleanupPolicy+"=delete"), "%s is compacted, which drops requests that share a key", name)
	}
	if config[timestampType] == "CreateTime" {
		e.warn("timestamps", alter(name, timestampType+"=LogAppendTime"),
			"%s keeps producers' timestamps, so a wrong clock or a copied timestamp moves delay-for and reorders cancels", name)
	} else {
		e.pass("timestamps", "%s is stamped by the broker", name)
	}
	if limit := config[maxMessageBytes]; limit != "" {
		e.pass("message-size", "%s takes batches of up to %s bytes, and the bridge records of up to %d", name, limit, kafkaio.MaxRecordBytes)
	}
}

func (e *exam) checkDeadLetterTopic(ctx context.Context) {
	const check = "dead-letter-topic"
	name := e.settings.DeadLetterTopic
	topic, usable := e.checkTopic(ctx, check, name, kmsg.ACLOperationWrite)
	if !usable {
		return
	}
	e.pass(check, "%s may be written", name)
	if config, err := e.kafka.TopicConfig(ctx, name, cleanupPolicy); err != nil {
		e.skip("compaction", "the settings of %s cannot be checked: %v", name, err)
	} else if strings.Contains(config[cleanupPolicy], "compact") {
		e.fail("compaction", alter(name, cleanupPolicy+"=delete"), "%s is compacted, which drops letters that share a key and refuses those with none", name)
	}
	e.checkOwnReplicas(ctx, topic)
	if topic.Rights.Lacks(kmsg.ACLOperationRead) {
		e.warn(check, grant(kmsg.ACLOperationRead, "topic", name), "%s may not be read, so dead letters cannot be listed or replayed", name)
	}
}

// checkTopic notes why a topic cannot be used for an operation, if it cannot.
func (e *exam) checkTopic(ctx context.Context, check, name string, needed kmsg.ACLOperation) (kafkaio.Topic, bool) {
	topic, err := e.kafka.TopicWithRights(ctx, name)
	switch {
	case errors.Is(err, kafka.UnknownTopicOrPartition) && check == targetCheck:
		e.fail(check, "Create it before they fall due, or they become dead letters.", "%s does not exist, and messages are pending for it", name)
	case errors.Is(err, kafka.UnknownTopicOrPartition):
		e.warn(check, "Check its name. The bridge creates it when it starts, if it may.", "%s does not exist", name)
	case errors.Is(err, kafka.TopicAuthorizationFailed), err == nil && topic.Rights.Lacks(needed):
		e.fail(check, grant(needed, "topic", name), "%s is forbidden", name)
	case err != nil:
		e.fail(check, "Check the brokers' health.", "%v", err)
	case slices.ContainsFunc(topic.Leaders, func(l kafkaio.Leader) bool { return l.Addr == "" }):
		e.fail(check, "Bring back the brokers that hold it.", "a partition of %s has no leader", name)
	default:
		return topic, true
	}
	return topic, false
}

func (e *exam) checkGroup(ctx context.Context) {
	group := e.settings.Group
	switch found, err := e.kafka.DescribeGroup(ctx, group); {
	case errors.Is(err, kafka.GroupAuthorizationFailed), err == nil && found.Rights.Lacks(kmsg.ACLOperationRead):
		e.fail("group", grant(kmsg.ACLOperationRead, "group", group), "%s is forbidden", group)
	case err != nil:
		e.fail("group", "Check the brokers' health, and that of __consumer_offsets.", "%v", err)
	default:
		e.pass("group", "%s may be joined", group)
	}
}

func grant(operation kmsg.ACLOperation, kind, name string) string {
	return fmt.Sprintf("Allow the bridge's Kafka user %s on the %s %s.", operation, kind, name)
}

func alter(topic, config string) string {
	return fmt.Sprintf("kafka-configs.sh --bootstrap-server BROKER --alter --topic %s --add-config %s", topic, config)
}
