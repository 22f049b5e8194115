// Package operator holds the questions and actions that the HTTP API and the commands share. It reads
// Redis and Kafka directly, so it needs no running bridge, and it changes things only by writing
// ordinary requests to Kafka. Its types are the API's JSON.
package operator

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	// DefaultLimit and MaxLimit are sizes of a page.
	DefaultLimit = 50
	MaxLimit     = 500

	// publishPatience is short, since a person is waiting.
	publishPatience = 3 * time.Second
)

// Operator is safe for concurrent use.
type Operator struct {
	settings  settings.Settings
	store     *delaystore.Store
	kafka     *broker.Client
	publisher *broker.Publisher
	activity  activity

	// One search at a time leaves Redis free for deliveries however many people search, and few
	// readers of Kafka bound the memory for fetched batches.
	searches, kafkaReads turnstile
}

// New shares the caller's connections, and has nothing to close.
func New(s settings.Settings, store *delaystore.Store, kafka *broker.Client) *Operator {
	return &Operator{
		settings: s, store: store, kafka: kafka,
		publisher: kafka.NewPublisher(broker.PublisherOptions{Patience: publishPatience}),
		searches:  make(turnstile, 1), kafkaReads: make(turnstile, 2),
	}
}

// turnstile admits as many callers as its capacity.
type turnstile chan struct{}

func (t turnstile) enter(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turnstile) leave() { <-t }

func checkLimit(limit int) error {
	if limit < 1 || limit > MaxLimit {
		return refuse(CodeBadRequest, "limit must be from 1 to %d", MaxLimit)
	}
	return nil
}
