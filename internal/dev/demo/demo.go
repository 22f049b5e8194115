// Package demo plays a small shop's producers, so that `bridge dev --demo` has something to show.
package demo

import (
	"context"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	beat = 250 * time.Millisecond
	// All at once, the backlog would flatten the rest of the chart of rates.
	backlogPerBeat = 16
	// Mistakes are rare, so that their letters stay readable.
	beatsPerMistake = 240
)

// Start sends requests to topic until it is stopped, and then closes client. What stays pending is
// bounded, since ids come round again.
func Start(ctx context.Context, client *kafkaio.Client, topic string, log *zap.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx, client, topic, log) })
	return func() {
		cancel()
		running.Wait()
		client.Close()
	}
}

func run(ctx context.Context, client *kafkaio.Client, topic string, log *zap.Logger) {
	publisher := client.NewPublisher(kafkaio.PublisherOptions{})
	send := func(requests []request) error {
		messages := make([]kafkaio.Message, len(requests))
		for i, r := range requests {
			messages[i] = r.message(topic)
		}
		return publisher.Publish(ctx, messages)
	}

	// The bridge is starting too, and has yet to create the topic.
	if backoff.Until(ctx, func() error { _, err := client.Topic(ctx, topic); return err }, func(error) {}) != nil {
		return
	}
	waiting := backlog()
	for n := 0; ctx.Err() == nil; n++ {
		share := min(len(waiting), backlogPerBeat)
		if err := send(append(traffic(n), waiting[:share]...)); err != nil && ctx.Err() == nil {
			log.Warn("cannot send sample traffic", zap.Error(err))
		}
		backoff.Sleep(ctx, beat)
		waiting = waiting[share:]
	}
}

// request is a record as any client would write it. Its id is also its key.
type request struct {
	id, target, value string
	headers           []string // names and values in turn
}

func (r request) message(topic string) kafkaio.Message {
	m := kafkaio.Message{Topic: topic, Partition: kafkaio.ByKey, Key: []byte(r.id), Value: []byte(r.value)}
	headers := append([]string{delay.HeaderID, r.id, delay.HeaderTarget, r.target}, r.headers...)
	for i := 0; i < len(headers); i += 2 {
		m.Headers = append(m.Headers, kafka.Header{Key: headers[i], Value: []byte(headers[i+1])})
	}
	return m
}
