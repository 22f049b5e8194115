package events

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/statetopic"
)

const (
	// checkInterval is how soon a deleted topic, a grant or another writer is noticed.
	checkInterval = 15 * time.Second
	noteInterval  = time.Second
	// OffOnPurpose is the one cause of events being off that has no fix.
	OffOnPurpose = "BRIDGE_EVENTS_TOPIC is none"
	// GapIsNewsFor is how long stats and the doctor warn of a gap. A history does so for longer.
	GapIsNewsFor = time.Hour
)

// Topic is a deployment's events topic, as one instance uses it. Call Recall, Prepare and then Run.
type Topic struct {
	settings settings.Settings
	kafka    *kafkaio.Client
	store    *delaystore.Store
	state    *statetopic.Topic

	// known is what Redis is to remember, warned the cause last logged, and id the topic's when last seen.
	// Only the start and then Run use them.
	known  delaystore.EventsTopic
	warned string
	id     kafkaio.TopicID
	on     atomic.Bool
	queue
}

// New does not connect.
func New(s settings.Settings, client *kafkaio.Client, store *delaystore.Store, state *statetopic.Topic, m *metrics.Metrics, log logging.Logger) *Topic {
	t := &Topic{settings: s, kafka: client, store: store, state: state, queue: queue{
		publisher: client.NewPublisher(kafkaio.PublisherOptions{Compression: s.Compression, Patience: RetryFor}), mayRepeat: s.Delivery != settings.ExactlyOnce,
		headers: []kafka.Header{{Key: groupHeader, Value: []byte(s.Group)}}, now: store.Now, metrics: m, log: log, wake: make(chan struct{}, 1),
	}}
	t.name.Store(new(""))
	return t
}

// On reports whether events are to be made. They are not while the topic is forbidden or another's.
func (t *Topic) On() bool { return t.on.Load() }

// DropNotes counts the events that a full Redis had no room to keep.
func (t *Topic) DropNotes(count int) {
	if count > 0 && t.On() {
		t.Drop(count, shard.ErrFull)
	}
}

// Recall learns from Redis which topic the deployment has used.
func (t *Topic) Recall(ctx context.Context) (err error) {
	t.known, err = t.store.EventsTopic(ctx)
	return err
}

// Prepare finds the topic's name, and creates it. It fails only on what may pass by itself.
func (t *Topic) Prepare(ctx context.Context) (err error) {
	if t.settings.EventsTopic == settings.NoTopic {
		t.known.Off, t.known.Fix = OffOnPurpose, ""
		return nil
	}
	name := cmp.Or(t.settings.EventsTopic, t.known.Name)
	if name == "" {
		// The state topic's name outlives Redis, whatever the order of the request topics.
		if name, err = t.state.FirstRequestTopic(ctx); err != nil {
			return err
		}
		name += settings.EventsSuffix
	}
	t.name.Store(&name)
	t.known.Name = name
	return t.check(ctx)
}

// Run writes events until ctx ends, and then for a moment more.
func (t *Topic) Run(ctx context.Context) error {
	writing := make(chan struct{})
	go func() {
		defer close(writing)
		t.write(ctx)
	}()
	var noted delaystore.EventsTopic
	for checkedAt := time.Now(); ; {
		if t.Name() != "" && time.Since(checkedAt) >= checkInterval {
			_ = t.check(ctx) // intake reports outages
			checkedAt, noted = time.Now(), delaystore.EventsTopic{}
		}
		if t.known.GapAt = max(t.known.GapAt, t.gapAt.Load()); t.known != noted && t.store.NoteEventsTopic(ctx, t.known) == nil {
			noted = t.known
		}
		if !backoff.Sleep(ctx, noteInterval) {
			break
		}
	}
	if <-writing; t.gapAt.Load() > noted.GapAt {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteInterval)
		defer cancel()
		t.known.GapAt = t.gapAt.Load()
		_ = t.store.NoteEventsTopic(last, t.known) // the log has the warning too
	}
	return nil
}
