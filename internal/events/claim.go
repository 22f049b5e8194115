package events

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	// A look-up reads one partition, so more of them make it reach further back.
	partitions = 16
	// Retention is that of a topic that the bridge creates.
	Retention = 30 * 24 * time.Hour
	// groupHeader tells a deployment's events from another's.
	groupHeader = "group"
	nameAnother = "Name another in BRIDGE_EVENTS_TOPIC, or set that to none."
)

// check turns events on or off, and logs each change.
func (t *Topic) check(ctx context.Context) error {
	name := t.Name()
	cause, fix, err := t.examine(ctx, name)
	switch {
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		cause, fix = name+" is forbidden", "Allow the bridge's Kafka user Create, Read and Write on the topic "+name+", or set BRIDGE_EVENTS_TOPIC to none."
	case errors.Is(err, kafka.InvalidTopic):
		cause, fix = "Kafka refuses the name "+name, nameAnother
	case kafkaio.RefusesConfig(err), kafkaio.IsUnsupported(err):
		cause, fix = "Kafka does not create "+name, "Create it yourself, or set BRIDGE_EVENTS_TOPIC to none."
	case err != nil:
		return err
	}
	if cause != "" && cause != t.warned {
		t.log.Warn("events are off, so there is no history, and a cancel cannot tell its result", zap.String("cause", cause), zap.String("fix", fix))
	}
	if cause == "" && t.known.Off != "" {
		t.NoteGap()
		t.log.Info("events are on", zap.String("topic", name))
	}
	t.known.Off, t.known.Fix, t.warned = cause, fix, cause
	t.on.Store(cause == "")
	return nil
}

// examine creates the topic if it is missing, and returns any lasting reason not to write to it.
func (t *Topic) examine(ctx context.Context, name string) (cause, fix string, err error) {
	s := t.settings
	if s.CarriesRequests(name) {
		return name + " has another role", nameAnother, nil
	}
	topic, err := t.kafka.TopicWithRights(ctx, name)
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		if created, err := t.create(ctx, name); created || err != nil {
			return "", "", err
		}
		topic, err = t.kafka.TopicWithRights(ctx, name) // another was quicker, or the broker was out of date
	}
	if err == nil && (topic.Rights.Lacks(kmsg.ACLOperationRead) || topic.Rights.Lacks(kmsg.ACLOperationWrite)) {
		err = kafka.TopicAuthorizationFailed
	}
	if err != nil {
		return "", "", err
	}
	if none := (kafkaio.TopicID{}); t.id != none && topic.ID != none && topic.ID != t.id {
		t.NoteGap() // it was deleted
	}
	t.id = topic.ID
	switch group, used, err := t.lastWriter(ctx, topic); {
	case err != nil:
		return "", "", err
	case !used, group == s.Group:
		if used && t.known.Group == "" {
			t.NoteGap() // Redis has lost its record of any earlier one
		}
		t.known.Group = s.Group
	case group == "":
		return name + " has records that are not a bridge's events", nameAnother, nil
	case group != t.known.Group: // or the group has been renamed
		return fmt.Sprintf("%s has the events of the group %q", name, group), nameAnother + " If that deployment is gone for good, delete the topic instead.", nil
	}
	return "", "", nil
}

func (t *Topic) create(ctx context.Context, name string) (created bool, err error) {
	created, err = t.kafka.CreateReplicatedTopic(ctx, name, partitions, map[string]string{
		"cleanup.policy": "delete", "retention.ms": strconv.FormatInt(Retention.Milliseconds(), 10),
	})
	if created {
		if t.log.Info("created topic", zap.String("topic", name)); t.On() {
			t.NoteGap() // it was deleted
		}
		t.known.Group, t.id = t.settings.Group, kafkaio.TopicID{}
	}
	if err == nil {
		t.kafka.AwaitTopic(ctx, name)
	}
	return created, err
}

// lastWriter looks at the first partition that has records, so that of two deployments that began at once only one goes on.
func (t *Topic) lastWriter(ctx context.Context, topic kafkaio.Topic) (group string, used bool, err error) {
	const depth = 8 // past a transaction's marker or two
	for partition := int32(0); int(partition) < len(topic.Leaders) && !used && err == nil; partition++ {
		var start, end int64
		addr := topic.Leaders[partition].Addr
		if addr == "" {
			continue
		}
		if end, err = t.kafka.Offset(ctx, addr, topic.Name, partition, kafkaio.LogEnd); err != nil || end == 0 {
			continue
		}
		if start, err = t.kafka.Offset(ctx, addr, topic.Name, partition, kafkaio.LogStart); err != nil {
			break
		}
		_, err = t.kafka.ReadRange(ctx, topic, partition, max(start, end-depth), end, func(r *kafkaio.Record) bool {
			group, used = writerOf(r), true
			return true
		})
	}
	return group, used, err
}

// writerOf returns the group whose event r is, or "". A request cannot forge one, since its delivery has more headers.
func writerOf(r *kafkaio.Record) string {
	if len(r.Headers) != 1 || r.Headers[0].Key != groupHeader {
		return ""
	}
	return string(r.Headers[0].Value)
}
