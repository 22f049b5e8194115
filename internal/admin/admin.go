// Package admin holds the questions and actions that the HTTP API and the commands share. It reads
// Redis and Kafka directly, so it needs no running bridge, and it changes schedules only by writing
// ordinary requests to Kafka. Its types are the API's JSON.
package admin

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const (
	// DefaultLimit and MaxLimit are sizes of a page.
	DefaultLimit = 50
	MaxLimit     = 500

	// publishPatience is short, since a person is waiting.
	publishPatience = 3 * time.Second
)

// Admin is safe for concurrent use.
type Admin struct {
	settings  settings.Settings
	store     *delaystore.Store
	kafka     *kafkaio.Client
	publisher *kafkaio.Publisher
	steerer   *statetopic.Steerer
	steering  turnstile
	handled   *statetopic.Letters

	newestLetters newestLetters

	// One search at a time leaves Redis free for deliveries however many people search, and few
	// readers of Kafka bound the memory for fetched batches. A replay holds a turn of kafkaReads while
	// it looks through unread requests, so that has turns of its own.
	searches, kafkaReads, unreadReads, resultReads turnstile
}

// New shares the caller's connections, and has nothing to close.
func New(s settings.Settings, store *delaystore.Store, kafka *kafkaio.Client) *Admin {
	publisher := kafka.NewPublisher(kafkaio.PublisherOptions{Patience: publishPatience})
	state := statetopic.New(s, kafka, store, logging.New(zap.NewNop()))
	return &Admin{
		settings: s, store: store, kafka: kafka, publisher: publisher,
		steerer: state.NewSteerer(publisher), steering: make(turnstile, 1), handled: state.NewLetters(publisher),
		searches: make(turnstile, 1), kafkaReads: make(turnstile, 2), unreadReads: make(turnstile, 2), resultReads: make(turnstile, 4),
	}
}

// OutwaitElections gives requests a producer's usual patience, for a caller that will not try again. It comes before any other call.
func (a *Admin) OutwaitElections() { a.publisher = a.kafka.NewPublisher(kafkaio.PublisherOptions{}) }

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
