//go:build linux

package rig

import (
	"context"
	"slices"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Send writes requests that no audit follows.
func (b *Bridge) Send(ctx context.Context, count int, build func(n int) (kafka.Message, error)) error {
	return b.write(ctx, b.settings.RequestTopics[0], count, build)
}

// SendEvents fills the events topic, far sooner than deliveries would.
func (b *Bridge) SendEvents(ctx context.Context, count int, build func(n int) (kafka.Message, error)) error {
	return b.write(ctx, b.EventsTopic(), count, build)
}

func (b *Bridge) write(ctx context.Context, topic string, count int, build func(n int) (kafka.Message, error)) error {
	const batchCount = 4000
	return b.writeBatches(ctx, topic, (count+batchCount-1)/batchCount, func(batch int) (records []kafka.Message, err error) {
		for n := batch * batchCount; n < min((batch+1)*batchCount, count); n++ {
			m, err := build(n)
			if err != nil {
				return nil, err
			}
			records = append(records, m)
		}
		return records, nil
	})
}

// SendBatches writes each batch of requests as soon as it is built, so that build can set the pace.
func (b *Bridge) SendBatches(ctx context.Context, count int, build func(batch int) ([]kafka.Message, error)) error {
	return b.writeBatches(ctx, b.settings.RequestTopics[0], count, build)
}

func (b *Bridge) writeBatches(ctx context.Context, topic string, count int, build func(batch int) ([]kafka.Message, error)) error {
	publisher := b.NewProducer(ctx)
	defer publisher.Abort()
	for n := range count {
		records, err := build(n)
		if err != nil {
			return err
		}
		batch := make([]kafkaio.Message, len(records))
		for i, m := range records {
			batch[i] = kafkaio.Message{Topic: topic, Partition: kafkaio.ByKey, Partitioner: kafkaio.Partitioner(b.settings.Partitioner), Key: m.Key, Value: m.Value, Headers: m.Headers}
		}
		if err := publisher.Publish(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// Admin asks and acts as the commands do.
func (b *Bridge) Admin() *admin.Admin { return admin.New(b.settings, b.Store, b.Kafka) }

// DeadLetterTopic is its name.
func (b *Bridge) DeadLetterTopic() string { return b.settings.DeadLetterTopic }

// EventsTopic is its name.
func (b *Bridge) EventsTopic() string { return b.settings.RequestTopics[0] + settings.EventsSuffix }

// Group is the consumer group's name.
func (b *Bridge) Group() string { return b.settings.Group }

// Records counts what the topics have.
func (b *Bridge) Records(ctx context.Context, names ...string) (count int64, err error) {
	for some := range slices.Chunk(names, 1000) {
		topics, err := b.Kafka.Topics(ctx, some...)
		if err != nil {
			return 0, err
		}
		for _, topic := range topics {
			ends, err := b.Kafka.Offsets(ctx, topic, kafkaio.LogEnd)
			if err != nil {
				return 0, err
			}
			for _, end := range ends {
				count += end
			}
		}
	}
	return count, nil
}
