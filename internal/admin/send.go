package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// Receipt says that Kafka has a request. The request takes effect once a bridge has read it.
type Receipt struct {
	ID     Bytes  `json:"id"`
	Source string `json:"source"`
	// Warning says why the request may not be beside the schedule of its id.
	Warning string `json:"warning,omitempty"`
	// Plan is nil for a cancel.
	*Plan
}

// send checks a request, and publishes it beside its id's schedule, or else where its id or label belongs.
func (a *Admin) send(ctx context.Context, m kafka.Message) (Receipt, error) {
	now := time.Now()
	request, err := Check(a.settings, m, now)
	if err != nil {
		return Receipt{}, err
	}
	to, doubt, err := a.NewLocator().place(ctx, request)
	if err != nil {
		return Receipt{}, err
	}
	receipt, err := a.publish(ctx, to.Spell(m, request.ID), to, request, now)
	if err == nil {
		receipt.Warning = warningOf(doubt)
	}
	return receipt, err
}

func (a *Admin) publish(ctx context.Context, m kafka.Message, to Place, request delay.Request, now time.Time) (Receipt, error) {
	batch := []kafkaio.Message{a.address(m, to)}
	a.write(ctx, batch)
	source, err := outcome(&batch[0])
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{ID: Bytes(request.ID), Source: source}
	if !request.Cancel && !request.CancelAll {
		receipt.Plan = new(planOf(request, now))
	}
	return receipt, nil
}

// write leaves each message its result. Once begun it goes on, since giving up would abort other callers' writes too.
func (a *Admin) write(ctx context.Context, batch []kafkaio.Message) {
	if ctx.Err() == nil {
		ctx = context.WithoutCancel(ctx)
	}
	_ = a.publisher.Publish(ctx, batch)
}

func (a *Admin) address(m kafka.Message, to Place) kafkaio.Message {
	return kafkaio.Message{
		Topic: to.Topic, Partition: to.Partition, Partitioner: kafkaio.Partitioner(a.settings.Partitioner),
		Key: m.Key, Value: m.Value, Headers: m.Headers,
	}
}

// outcome returns topic/partition/offset of a published message, or why it failed.
func outcome(m *kafkaio.Message) (string, error) {
	switch {
	case kafkaio.TooLarge(m.Err):
		return "", refuse(Code(delay.CodeOverLimit), "the record is too large for %q; shrink it, or raise the topic's max.message.bytes", m.Topic)
	case errors.Is(m.Err, kafkaio.ErrUnanswered), errors.Is(m.Err, kafkaio.ErrInDoubt):
		return "", fmt.Errorf("the write to %q may or may not have arrived: %w", m.Topic, m.Err)
	case m.Err != nil:
		return "", fmt.Errorf("write to %q: %w", m.Topic, m.Err)
	}
	return fmt.Sprintf("%s/%d/%d", m.Topic, m.Partition, m.Offset), nil
}
