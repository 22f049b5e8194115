package events

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
)

const (
	// A trickle of events is gathered for this long, so that it does not double the brokers' requests.
	gatherFor, gatherUpTo = 20 * time.Millisecond, 500
	// holdFor is the longest that the record of a delivery waits for its event.
	holdFor = 250 * time.Millisecond
	// RetryFor is how long an event is tried before it is dropped.
	RetryFor  = 30 * time.Second
	maxQueued = 50_000
	// troubleLasts keeps events out of transactions after a failure, which would otherwise abort deliveries again.
	troubleLasts    = 10 * time.Second
	farewellTimeout = 3 * time.Second
	eventBytes      = 320 // usually
)

var errOverflow = errors.New("too many are waiting for the topic")

// queue writes the events that are not written in a transaction, and accounts for all.
type queue struct {
	publisher *kafkaio.Publisher
	mayRepeat bool
	headers   []kafka.Header
	now       func() time.Time
	metrics   *metrics.Metrics
	log       logging.Logger

	name      atomic.Pointer[string]
	wake      chan struct{}
	troubleAt atomic.Pointer[time.Time]
	// gapAt is the last time at which this instance may have lost an event.
	gapAt atomic.Int64

	mu      sync.Mutex
	events  []Event
	waiters []func()
	// slow means that the write under way has taken over holdFor.
	slow bool
}

// Name is empty if the settings turn events off. It does not change after Prepare.
func (q *queue) Name() string { return *q.name.Load() }

// NoteGap says that an event may have been lost just now.
func (q *queue) NoteGap() { q.gapAt.Store(q.now().UnixMilli()) }

// Drop counts events that are given up.
func (q *queue) Drop(count int, cause error) {
	q.NoteGap()
	q.metrics.Events.WithLabelValues("dropped").Add(float64(count))
	q.log.Sampled.Warn("events are being dropped; delivery goes on, and histories may have gaps", zap.String("topic", q.Name()), zap.Error(cause))
}

// Add has events written. It calls done once they are in Kafka, or as soon as waiting for that would hold up delivery.
func (q *queue) Add(events []Event, done func()) {
	q.mu.Lock()
	fits := min(len(events), maxQueued-len(q.events))
	q.events = append(q.events, events[:fits]...)
	waits := !q.slow
	if waits {
		q.waiters = append(q.waiters, done)
	}
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
	if !waits {
		done()
	}
	if fits < len(events) {
		q.Drop(len(events)-fits, errOverflow)
	}
}

// NoteTrouble keeps events out of transactions for a while. A crash may then lose some.
func (q *queue) NoteTrouble() {
	q.troubleAt.Store(new(time.Now()))
	q.NoteGap()
}

// Troubled reports whether a write has failed or been slow lately.
func (q *queue) Troubled() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := q.troubleAt.Load()
	return q.slow || at != nil && time.Since(*at) < troubleLasts
}

// Written counts events that are in Kafka.
func (q *queue) Written(count int) { q.metrics.Events.WithLabelValues("written").Add(float64(count)) }

// Message returns an event's record, without its value. All clients' look-ups place a key alike.
func (q *queue) Message(key []byte) kafkaio.Message {
	return kafkaio.Message{Topic: q.Name(), Partition: kafkaio.ByKey, Partitioner: partitioner, Key: key, Headers: q.headers}
}

// partitioner places the events of an id, whatever the settings say of targets.
const partitioner = kafkaio.Murmur2

// buffer is the memory of a batch's records, which would otherwise be a tenth of all that a burst allocates.
type buffer struct {
	messages []kafkaio.Message
	text     []byte
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Messages returns the events' records, which are valid until release is called.
func (q *queue) Messages(events []Event) (messages []kafkaio.Message, release func()) {
	b := buffers.Get().(*buffer)
	b.messages, b.text = slices.Grow(b.messages[:0], len(events)), slices.Grow(b.text, eventBytes*len(events))
	text := b.text
	for i := range events {
		text = append(text[len(text):], events[i].ID...)
		m := q.Message(slices.Clip(text))
		text = events[i].Append(text[len(text):])
		m.Value = slices.Clip(text)
		b.messages = append(b.messages, m)
	}
	return b.messages, func() { buffers.Put(b) }
}

func (q *queue) write(ctx context.Context) {
	writing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		if backoff.Sleep(writing, farewellTimeout) {
			stop()
		}
	})()
	var events []Event
	for wroteAt := time.Now(); ; wroteAt = time.Now() {
		for gathered := false; !gathered && ctx.Err() == nil; {
			var timeUp <-chan time.Time
			q.mu.Lock()
			if queued := len(q.events); queued > 0 {
				timeUp, gathered = time.After(gatherFor-time.Since(wroteAt)), queued >= gatherUpTo
			}
			q.mu.Unlock()
			if gathered {
				break
			}
			select {
			case <-ctx.Done():
			case <-q.wake:
			case <-timeUp:
				gathered = true
			}
		}
		q.mu.Lock()
		clear(events)
		events, q.events = q.events, events[:0]
		waiters := q.waiters
		q.waiters = nil
		q.mu.Unlock()
		if len(events) == 0 {
			return
		}
		q.writeBatch(writing, events, waiters)
	}
}

func (q *queue) writeBatch(ctx context.Context, events []Event, waiters []func()) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		messages, release := q.Messages(events)
		defer release()
		q.publish(ctx, messages)
	}()
	slow := false
	select {
	case <-ended:
	case <-time.After(holdFor):
		slow = true
	}
	q.mu.Lock()
	if q.slow = slow; slow {
		waiters, q.waiters = append(waiters, q.waiters...), nil
	}
	q.mu.Unlock()
	for _, done := range waiters {
		done()
	}
	for slow {
		select {
		case <-ended:
			slow = false
		case <-time.After(noteInterval):
			q.NoteTrouble()
		}
	}
	q.mu.Lock()
	q.slow = q.slow && len(q.events) > 0
	q.mu.Unlock()
}

// publish tries again only where a repeat is allowed: a write that failed may have been made.
func (q *queue) publish(ctx context.Context, messages []kafkaio.Message) {
	for began := time.Now(); ; {
		count, err := len(messages), q.publisher.Publish(ctx, messages)
		messages = slices.DeleteFunc(messages, func(m kafkaio.Message) bool { return m.Err == nil })
		if q.Written(count - len(messages)); err == nil {
			return
		}
		q.NoteTrouble()
		if !q.mayRepeat || kafkaio.Judge(err) == kafkaio.Refused || time.Since(began) > RetryFor || !backoff.Sleep(ctx, holdFor) {
			q.Drop(len(messages), err)
			return
		}
		for i := range messages {
			messages[i].Partition = kafkaio.ByKey // the topic may be a new one
		}
	}
}
