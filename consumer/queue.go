package consumer

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	queueCount = 5000
	queueBytes = 4 << 20
)

// change is one request, ready for its shard.
type change struct {
	shard.Change
	shard   int
	after   shard.Checkpoint // the partition's position after this request
	outcome outcome
	ensure  *ensure // nil unless the request is one
}

// chunk is a run of one partition's records. One with no changes still tells
// how far the partition is read.
type chunk struct {
	epoch     uint64
	partition *partition
	changes   []change
	bytes     int

	first   int64 // where the fetch began
	next    shard.Checkpoint
	times   shard.Times
	lag     int64
	denials []denial // all of the partition's so far
	// truncatedTo, if it is Known, is where the log has parted from what was read, up to truncatedFrom.
	truncatedTo   shard.Checkpoint
	truncatedFrom int64
}

// A chunk larger than the whole queue takes all of it, and so travels alone.
func (c *chunk) weight() (count, bytes int64) {
	return int64(min(max(len(c.changes), 1), queueCount)), int64(min(c.bytes, queueBytes))
}

// queue is the channel between Kafka and Redis. When it is full, fetching stops.
type queue struct {
	chunks       chan *chunk
	count, bytes *semaphore.Weighted
	metrics      *metrics.Metrics
}

func newQueue(m *metrics.Metrics) *queue {
	return &queue{make(chan *chunk, queueCount), semaphore.NewWeighted(queueCount), semaphore.NewWeighted(queueBytes), m}
}

func (q *queue) put(ctx context.Context, c *chunk) error {
	count, bytes := c.weight()
	if err := q.count.Acquire(ctx, count); err != nil {
		return err
	}
	if err := q.bytes.Acquire(ctx, bytes); err != nil {
		q.count.Release(count)
		return err
	}
	q.metrics.QueueDepth.Add(float64(len(c.changes)))
	q.metrics.QueueBytes.Add(float64(c.bytes))
	q.chunks <- c
	return nil
}

// drain returns first, which came from q.chunks, and whatever else is waiting.
// It never waits for a batch to fill.
func (q *queue) drain(first *chunk) []*chunk {
	batch := append(make([]*chunk, 0, 1+len(q.chunks)), first)
	for len(batch) < cap(batch) {
		batch = append(batch, <-q.chunks)
	}
	for _, c := range batch {
		count, bytes := c.weight()
		q.count.Release(count)
		q.bytes.Release(bytes)
		q.metrics.QueueDepth.Sub(float64(len(c.changes)))
		q.metrics.QueueBytes.Sub(float64(c.bytes))
	}
	return batch
}
