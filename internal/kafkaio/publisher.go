package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// ErrUnanswered is the result of a message that was given up, and may have been written.
var ErrUnanswered = errors.New("no acknowledgement came: the partition's leader is not answering, or has too few in-sync replicas")

// ErrInDoubt joins the error of a message that may have been written all the same. A broker that refuses a retry does not say.
var ErrInDoubt = errors.New("a try that was not acknowledged may have been written")

func inDoubt(err error) error { return fmt.Errorf("%w; %w", err, ErrInDoubt) }

// slowRefusal is the time after which a denial is taken to be of a retry. The client does not tell of the answers that it retries.
const slowRefusal = time.Second

// MayBeWritten reports whether what Send failed to write may be in Kafka. Only a refusal of the first try rules that out.
func MayBeWritten(err error) bool {
	return err != nil && (Judge(err) == Transient || errors.Is(err, ErrInDoubt))
}

// errInterrupted is the result of a message whose producer was aborted for another's sake.
var errInterrupted = errors.New("the write was broken off, along with another that got no acknowledgement")

// PublisherOptions may be left zero.
type PublisherOptions struct {
	Compression kafka.Compression
	// Patience is how long Publish waits for a partition that fails or is silent. The default is 10 s.
	Patience time.Duration
	// CreateMissing creates topics on demand.
	CreateMissing bool
	// MayWrite holds back every request for as long as it returns false.
	MayWrite func() bool
}

// Publisher writes idempotently with acks=all, and never waits to fill a batch. It is safe for concurrent use.
type Publisher struct {
	client  *Client
	options PublisherOptions

	mu       sync.Mutex
	producer *kafkaProducer   // nil until it is needed
	retired  []*kafkaProducer // still finishing their batches
	routes   map[string]cachedRoute
	turns    map[TopicPartition]chan struct{} // of the calls of Publish
}

// NewPublisher returns a publisher that is closed with the client.
func (c *Client) NewPublisher(options PublisherOptions) *Publisher {
	options.Patience = cmp.Or(options.Patience, 10*time.Second)
	p := &Publisher{client: c, options: options, routes: make(map[string]cachedRoute), turns: make(map[TopicPartition]chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.publishers = append(c.publishers, p)
	return p
}

// Connect gets the producer's id and connections ahead of the first batch, which would otherwise wait for them.
func (p *Publisher) Connect(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// The first batch reports whatever fails here.
	if producer, err := p.currentProducer(); err == nil && producer.EnsureProduceConnectionIsOpen(ctx) == nil {
		_, _, _ = producer.ProducerID(ctx)
	}
}

// Send writes a batch to its partition, which must have no other under way, and does not wait. It
// calls done, which must not block, with how many were written and why the rest were not. After
// the deadline, unless that is zero, it gives the batch up with ErrUnanswered once no request for it is open.
func (p *Publisher) Send(batch MessageBatch, deadline time.Time, done func(written int, err error)) {
	producer, err := p.currentProducer()
	if err != nil {
		go done(0, err)
		return
	}
	records, recycle := batch.records()
	written, left, unanswered, began := 0, len(records), producer.unanswered.Load(), time.Now()
	ctx, release := context.Background(), func() {}
	if !deadline.IsZero() {
		ctx, release = context.WithDeadline(ctx, deadline)
	}
	promise := func(r *kgo.Record, result error) {
		if err = cmp.Or(err, result); err == nil && r == &records[written] {
			batch.Messages[written].Offset, written = r.Offset, written+1
		}
		if left--; left > 0 {
			return
		}
		if release(); err != nil {
			doubted := producer.unanswered.Load() != unanswered || errors.Is(err, kerr.UnknownServerError) ||
				Judge(explain(err)) == Missing && time.Since(began) > slowRefusal
			go p.failed(producer, r.Topic, err, func(err error) {
				if doubted && !errors.Is(err, ErrUnanswered) {
					err = inDoubt(err)
				}
				done(written, err)
			})
		} else {
			recycle()
			done(written, nil)
		}
	}
	producer.buffering.Lock()
	defer producer.buffering.Unlock()
	for i := range records {
		producer.Produce(ctx, &records[i], promise)
	}
}

func (p *Publisher) failed(producer *kafkaProducer, topic string, err error, done func(error)) {
	if Judge(explain(err)) != Refused {
		p.Doubt(topic)
		producer.ForceMetadataRefresh()
	}
	// The client never gets over these: a topic that was created anew, and being denied its id.
	retire := (errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.ClusterAuthorizationFailed)) && p.retire(producer)
	done(explain(err))
	if retire {
		_ = producer.Flush(producer.life) // Abort ends it
		producer.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retired = slices.DeleteFunc(p.retired, func(other *kafkaProducer) bool { return other == producer })
	}
}

// retire has later batches go through a new producer. Making the old one forget a topic
// would restart its sequence numbers, and a broker could then drop a batch as a duplicate.
func (p *Publisher) retire(producer *kafkaProducer) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.producer != producer {
		return false
	}
	p.producer, p.retired = nil, append(p.retired, producer)
	return true
}

func (p *Publisher) currentProducer() (*kafkaProducer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	if p.producer == nil {
		p.producer, err = newProducer(p.client, p.options)
	}
	return p.producer, err
}

// Abort makes sure that nothing more of the batches under way is sent. They fail with ErrUnanswered.
func (p *Publisher) Abort() {
	p.mu.Lock()
	producers := append(p.retired, p.producer)
	p.producer, p.retired = nil, nil
	p.mu.Unlock()
	for _, producer := range producers {
		if producer != nil {
			producer.close()
		}
	}
}

// Publish places and writes the messages, in their order on each partition.
// It sets each one's result, and returns the first failure. If ctx ends with a batch under way, it calls Abort.
//
// It can write a batch twice if a broker fails a try that it has stored, and then says five times that the partition
// is unknown. The client reports only the last answer, which is also that for a topic which has just been created.
func (p *Publisher) Publish(ctx context.Context, messages []Message) error {
	routes := make(map[string]*Route)
	for i := range messages {
		routes[messages[i].Topic] = nil
	}
	p.Resolve(ctx, routes)
	queues, turn := make(map[TopicPartition][]*Message), rand.IntN(1<<20)
	for i := range messages {
		m := &messages[i]
		if m.Err = routes[m.Topic].Place(m, turn, func(int32) bool { return true }); m.Err != nil {
			p.Doubt(m.Topic)
			continue
		}
		tp := TopicPartition{m.Topic, m.Partition}
		queues[tp] = append(queues[tp], m)
	}
	var writing sync.WaitGroup
	for tp, queue := range queues {
		writing.Go(func() { p.write(ctx, tp, queue) })
	}
	writing.Wait()
	for i := range messages {
		if err := messages[i].Err; err != nil {
			return fmt.Errorf("publish to %q: %w", messages[i].Topic, err)
		}
	}
	return nil
}

func (p *Publisher) write(ctx context.Context, tp TopicPartition, queue []*Message) {
	p.mu.Lock()
	if p.turns[tp] == nil {
		p.turns[tp] = make(chan struct{}, 1)
	}
	turn := p.turns[tp]
	p.mu.Unlock()
	progressAt := time.Now()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done(): // await then sends nothing
	}

	var batcher Batcher
	for len(queue) > 0 {
		batch := batcher.Next(len(queue), func(i int) *Message { return queue[i] })
		written, err := p.await(ctx, batch, progressAt)
		if queue = queue[written:]; written > 0 || Judge(err) == Refused {
			progressAt = time.Now()
		}
		// A batch that goes again has a new sequence, so the broker would not know it for a duplicate.
		if err != nil && Judge(err) == Transient && !errors.Is(err, ErrUnanswered) && !errors.Is(err, ErrInDoubt) &&
			backoff.Sleep(ctx, doubtedRouteLife) && p.patienceLeft(progressAt) > p.options.Patience/2 {
			continue
		}
		for range batcher.Failed(err, len(batch)-written, len(queue)) {
			queue[0].Err, queue = err, queue[1:]
		}
	}
}

// await sends a batch. What it gives up on is aborted, lest it be written long after the caller was told otherwise.
func (p *Publisher) await(ctx context.Context, batch []*Message, since time.Time) (written int, err error) {
	if ctx.Err() != nil || p.patienceLeft(since) <= 0 {
		return 0, cmp.Or(ctx.Err(), ErrUnanswered)
	}
	answered := make(chan struct{})
	p.Send(MessageBatch{batch, time.Now()}, time.Time{}, func(n int, result error) {
		written, err = n, result
		close(answered)
	})
	for left := p.patienceLeft(since); left > 0 && ctx.Err() == nil; left = p.patienceLeft(since) {
		select {
		case <-answered:
			if errors.Is(err, ErrUnanswered) {
				err = inDoubt(cmp.Or(ctx.Err(), errInterrupted))
			}
			return written, err
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	p.Abort()
	if <-answered; err != nil && ctx.Err() != nil {
		err = inDoubt(ctx.Err())
	}
	return written, err
}

// patienceLeft does not count the time for which a broker has asked to be left alone.
func (p *Publisher) patienceLeft(since time.Time) time.Duration {
	return p.options.Patience + max(time.Until(since), time.Until(p.client.Throttle(ThrottleProduce).Until))
}
