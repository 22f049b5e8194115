package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
)

// Receipt says that Kafka has a request. The request takes effect once a bridge has read it.
type Receipt struct {
	ID     Bytes  `json:"id"`
	Source string `json:"source"`
	// Plan is nil for a cancel.
	*Plan
}

// destination is where a request is written.
type destination struct {
	topic     string
	partition int32
}

func (o *Operator) byKey() destination { return destination{o.settings.RequestTopics[0], broker.ByKey} }

// besideEntry is the partition of e's request, where a later request wins whatever the clocks say.
func (o *Operator) besideEntry(e *entry.Entry) destination {
	if slices.Contains(o.settings.RequestTopics, e.RequestTopic) {
		return destination{e.RequestTopic, int32(e.Source.Partition)}
	}
	return o.byKey()
}

// beside is besideEntry for whatever is pending under id.
func (o *Operator) beside(ctx context.Context, id string) destination {
	if e := o.peek(ctx, id); e != nil {
		return o.besideEntry(e)
	}
	return o.byKey()
}

// peek returns the schedule pending under id, or nil, also if Redis is down: a request needs only Kafka.
func (o *Operator) peek(ctx context.Context, id string) *entry.Entry {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	found, err := o.pending(ctx, id)
	if err != nil {
		return nil
	}
	return &found.Entry.Entry
}

// send checks and publishes a request.
func (o *Operator) send(ctx context.Context, m kafka.Message, to destination) (Receipt, error) {
	now := time.Now()
	request, err := o.check(m, now)
	if err != nil {
		return Receipt{}, err
	}
	return o.publish(ctx, m, to, request, now)
}

func (o *Operator) publish(ctx context.Context, m kafka.Message, to destination, request delay.Request, now time.Time) (Receipt, error) {
	batch := []broker.Message{o.address(m, to)}
	_ = o.publisher.Publish(ctx, batch) // the message holds its result
	source, err := outcome(&batch[0])
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{ID: Bytes(request.ID), Source: source}
	if !request.Cancel {
		receipt.Plan = new(planOf(request, now))
	}
	return receipt, nil
}

func (o *Operator) address(m kafka.Message, to destination) broker.Message {
	return broker.Message{
		Topic: to.topic, Partition: to.partition, Partitioner: broker.Partitioner(o.settings.Partitioner),
		Key: m.Key, Value: m.Value, Headers: m.Headers,
	}
}

// outcome returns topic/partition/offset of a published message, or why it failed.
func outcome(m *broker.Message) (string, error) {
	switch {
	case broker.TooLarge(m.Err):
		return "", refuse(Code(delay.CodeOverLimit), "the record is too large for %q; shrink it, or raise the topic's max.message.bytes", m.Topic)
	case m.Err != nil:
		return "", fmt.Errorf("write to %q: %w", m.Topic, m.Err)
	}
	return fmt.Sprintf("%s/%d/%d", m.Topic, m.Partition, m.Offset), nil
}
