package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// ByKey leaves a Message's partition to its partitioner.
const ByKey int32 = -1

// Message is a record to publish and, afterwards, the result.
type Message struct {
	Topic       string
	Partition   int32 // ByKey or a number; a publish sets it to the one chosen
	Partitioner Partitioner
	Key, Value  []byte
	Headers     []kafka.Header
	// NotBefore is the least timestamp that the record may get, in Unix milliseconds.
	NotBefore int64

	Offset int64
	Err    error // see Judge
}

// PublisherOptions may be left zero.
type PublisherOptions struct {
	Compression kafka.Compression
	// Patience is how long a failing partition or a silent broker is waited
	// for, in order, before its messages fail. The default is 10 s.
	Patience time.Duration
	// CreateMissing creates topics on demand.
	CreateMissing bool
	// Now stamps the records. The default is time.Now.
	Now func() time.Time
}

// Publisher writes with acks=all, never waits to fill a batch, and keeps the
// order of one call's messages on each partition. It is safe for concurrent use.
type Publisher struct {
	client   *Client
	options  PublisherOptions
	routes   routes
	troubles troubles
}

// NewPublisher returns a publisher that shares the client's connections.
func (c *Client) NewPublisher(options PublisherOptions) *Publisher {
	options.Patience = cmp.Or(options.Patience, 10*time.Second)
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Publisher{
		client: c, options: options,
		routes: routes{
			client: c, createMissing: options.CreateMissing,
			cached: make(map[string]*route), doubted: make(map[string]bool),
		},
		troubles: troubles{
			client: c, patience: options.Patience,
			brokers: make(map[string]*brokerTrouble), partitions: make(map[topicPartition]outage),
		},
	}
}

// Publish sets each message's result, and returns the first failure.
func (p *Publisher) Publish(ctx context.Context, messages []Message) error {
	p.Stream(ctx, messages, func([]int) {})
	for i := range messages {
		if err := messages[i].Err; err != nil {
			return fmt.Errorf("publish to %q: %w", messages[i].Topic, err)
		}
	}
	return nil
}

// Stream is Publish for a caller that will not wait for the slowest broker. It
// calls settled, from several goroutines, with the indexes of messages whose
// result is final, and returns when all are.
func (p *Publisher) Stream(ctx context.Context, messages []Message, settled func(indexes []int)) {
	job := publishJob{Publisher: p, messages: messages, settled: settled}
	if lanes := job.place(ctx); len(lanes) > 0 {
		job.dispatch(ctx, lanes)
	}
}

type publishJob struct {
	*Publisher
	messages []Message
	settled  func([]int)
}

// lane is what remains to be written to one partition, in order.
type lane struct {
	topicPartition
	indexes []int
	// maxCount shrinks after a refusal, to single out the message at fault.
	maxCount int
	err      error
}

// place sorts the messages into lanes, and settles those that have nowhere to go.
func (j *publishJob) place(ctx context.Context) []*lane {
	known := make(map[string]*route)
	for i := range j.messages {
		if i == 0 || j.messages[i].Topic != j.messages[i-1].Topic {
			known[j.messages[i].Topic] = nil
		}
	}
	j.routes.resolve(ctx, known)

	var lanes []*lane
	var unplaced []int
	byPartition := make(map[topicPartition]*lane)
	keyless := make(map[string]int32)
	for i := range j.messages {
		m := &j.messages[i]
		r := known[m.Topic]
		if m.Err = r.Err; m.Err != nil {
			unplaced = append(unplaced, i)
			continue
		}
		if m.Partition == ByKey {
			var placed bool
			if m.Partition, placed = m.Partitioner.place(m.Key, r.numbers); !placed {
				if m.Partition, placed = keyless[m.Topic]; !placed {
					m.Partition = r.anyPartition(func(addr string) bool { return j.troubles.hung(ctx, addr) == nil })
					keyless[m.Topic] = m.Partition
				}
			}
		}
		tp := topicPartition{m.Topic, m.Partition}
		l := byPartition[tp]
		if l == nil {
			l = &lane{topicPartition: tp, maxCount: len(j.messages)}
			byPartition[tp], lanes = l, append(lanes, l)
		}
		l.indexes = append(l.indexes, i)
	}
	if len(unplaced) > 0 {
		j.settled(unplaced)
	}
	return lanes
}

// dispatch writes the lanes, each leader's apart from the others'.
func (j *publishJob) dispatch(ctx context.Context, lanes []*lane) {
	known := make(map[string]*route)
	for _, l := range lanes {
		known[l.topic] = nil
	}
	j.routes.resolve(ctx, known)

	byLeader := make(map[string][]*lane)
	for _, l := range lanes {
		leader, err := known[l.topic].leader(l.partition)
		if err == nil {
			err = j.troubles.hung(ctx, leader.Addr)
		}
		if l.err = err; err != nil && !errors.Is(err, ErrNoLeader) {
			j.routes.doubt(l.topic)
			j.fail(l)
			continue
		}
		byLeader[leader.Addr] = append(byLeader[leader.Addr], l)
	}

	var running sync.WaitGroup
	for addr, lanes := range byLeader {
		work := func() {
			if addr != "" {
				lanes = j.produce(ctx, addr, lanes)
			}
			j.retry(ctx, lanes)
		}
		if len(byLeader) == 1 {
			work()
		} else {
			running.Go(work)
		}
	}
	running.Wait()
}

// retry sends failed lanes again, in place, so that a short election keeps their order.
func (j *publishJob) retry(ctx context.Context, failed []*lane) {
	var again []*lane
	for _, l := range failed {
		j.routes.doubt(l.topic)
		if ctx.Err() == nil && j.troubles.worthWaiting(l.topicPartition) {
			again = append(again, l)
		} else {
			j.fail(l)
		}
	}
	if len(again) > 0 {
		backoff.Sleep(ctx, doubtedRouteLife)
		j.dispatch(ctx, again)
	}
}

func (j *publishJob) fail(l *lane) {
	for _, i := range l.indexes {
		j.messages[i].Err = l.err
	}
	j.settled(l.indexes)
}
