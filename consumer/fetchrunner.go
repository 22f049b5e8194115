package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// fetchWait must be well under a second: an idle partition's frontier moves once a poll.
	fetchWait  = 250 * time.Millisecond
	chunkBytes = 512 << 10
	// corruptFetches is how often a batch fails its checksum before it is set aside.
	corruptFetches = 5
)

// fetchRequest is the reading of one partition. One runner holds it at a time.
type fetchRequest struct {
	partition *partition
	epoch     *epoch
	leader    kafkaio.Leader
	topicID   kafkaio.TopicID
	notBefore time.Time
	failures  int
	corrupt   int
	// The log of verifiedWith was known, at verifiedAt, to hold all that was read.
	verifiedWith kafkaio.Leader
	verifiedAt   time.Time

	next shard.Checkpoint // unknown until the log's start has been asked for
	// stored is each shard's checkpoint at the reset. Records below it are passed over.
	stored   [entry.Shards]int64
	highest  shard.Checkpoint // of those
	end      int64            // the last stable offset, as last heard
	mark     mark
	progress progress
}

// fetchRunner serves the requests of one broker.
type fetchRunner struct {
	*fetchManager
	addr       string
	decoder    kafkaio.Decoder
	translator *translator
	scratch    []change
	spacing    spacing
}

func (f *fetchRunner) serve(ctx context.Context, requests []*fetchRequest) {
	var asked []*fetchRequest
	positions := make([]kafkaio.Position, 0, len(requests))
	var err error
	for _, r := range requests {
		if !r.next.Known && err == nil {
			err = f.seek(ctx, r)
		}
		if !r.next.Known {
			f.settle(ctx, r, err)
			continue
		}
		asked = append(asked, r)
		positions = append(positions, kafkaio.Position{
			TopicPartition: r.partition.name(), TopicID: r.topicID, LeaderEpoch: r.leader.Epoch, Offset: r.next.Offset,
		})
	}
	if len(asked) == 0 {
		return
	}

	f.spacing.rest(ctx)
	// The time is noted first: whatever was readable then is in the reply's last stable offset.
	noted := f.now().UnixMilli()
	f.kafka.Fetch(ctx, f.addr, positions, fetchWait, func(results []kafkaio.Fetched) {
		f.verify(ctx, asked, results)
		for i, r := range asked {
			switch fetched := &results[i]; {
			case fetched.Throttled:
				// The cancel guard gives up on a partition whose times stand still.
				r.progress.throttled = f.now().UnixMilli()
				_ = f.queue.put(ctx, r.chunk(r.next.Offset)) // it fails only at a reset
			case fetched.Err == nil:
				f.settle(ctx, r, f.read(ctx, r, fetched, noted))
			case errors.Is(fetched.Err, kafka.OffsetOutOfRange):
				f.settle(ctx, r, f.seek(ctx, r))
			default:
				f.settle(ctx, r, fetched.Err)
			}
		}
	})
}

// chunk tells how far the partition is read, by a fetch that began at first.
func (r *fetchRequest) chunk(first int64) *chunk {
	return &chunk{
		epoch: r.epoch.number, partition: r.partition,
		first: first, next: r.next, times: r.progress.times(), lag: max(0, r.end-r.next.Offset), denials: r.mark.Denials,
	}
}

// settle counts a request, and gives a failed one a growing delay.
func (f *fetchRunner) settle(ctx context.Context, r *fetchRequest, err error) {
	if err == nil {
		r.failures = 0
		f.metrics.Fetches.Inc()
		return
	}
	if ctx.Err() == nil && !errors.Is(err, errTruncated) {
		r.failures++
		r.verifiedAt = time.Time{}
		r.notBefore = time.Now().Add(min(backoff.After(r.failures), maxFetchDelay(err)))
		f.view.doubt()
		f.metrics.FetchErrors.Inc()
		f.log.Sampled.Warn("cannot fetch a request partition; trying again", zap.Stringer("partition", r.partition), zap.Error(err))
	}
}

// maxFetchDelay is short where a new leader may fix the error, since all
// delivery waits for the partition.
func maxFetchDelay(err error) time.Duration {
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return 5 * time.Second
	}
	return time.Second
}

// read queues one partition's records, and then how far it has been read.
func (f *fetchRunner) read(ctx context.Context, r *fetchRequest, fetched *kafkaio.Fetched, noted int64) error {
	bytes, from := 0, r.next.Offset
	r.end = fetched.LastStable
	var queueErr error
	flush := func() {
		c := r.chunk(from)
		c.changes, c.bytes = slices.Clone(f.scratch), bytes
		queueErr = f.queue.put(ctx, c)
		clear(f.scratch)
		f.scratch, bytes = f.scratch[:0], 0
	}
	now := f.now().UnixMilli()
	take := func(record *kafkaio.Record) bool {
		r.progress.saw(record, f.tombstoneTTL)
		r.next.Offset, r.next.Arrival = record.Offset+1, arrivalAfter(r.next.Arrival, record.Timestamp, now)
		r.follow(fetched.Batch, record.Timestamp)
		before := len(f.scratch)
		f.scratch = f.translator.translate(f.scratch, r, record, now)
		for i := before; i < len(f.scratch); i++ {
			bytes += len(f.scratch[i].Data)
			f.spacing.saw(f.scratch[i].Change, now)
		}
		if len(f.scratch) >= shard.BatchLimit || bytes >= chunkBytes {
			flush()
		}
		return queueErr == nil
	}

	next, err := f.decoder.Decode(fetched, take)
	if next > r.next.Offset { // past markers and aborted records
		r.next.Offset = next
		r.follow(fetched.Batch, 0)
	}
	if r.corrupt++; err == nil {
		r.corrupt = 0
	} else if r.corrupt >= corruptFetches && next == from {
		// Nothing in the batch can be trusted, its length included, so it goes offset by offset.
		take(&kafkaio.Record{Offset: next, Timestamp: -1, Fault: err})
		err = nil
	}
	if queueErr != nil {
		return queueErr
	}
	r.progress.fetched(noted, r.next.Offset, fetched)
	f.spacing.behind = f.spacing.behind || r.next.Offset < fetched.LastStable
	if r.next.Offset < fetched.LastStable && f.skew.ahead(r.progress.times().Horizon) {
		r.notBefore = time.Now().Add(skewDelay)
	}
	flush()
	return errors.Join(err, queueErr)
}

// seek finds a place in the log for a request that has none, or one outside it.
func (f *fetchRunner) seek(ctx context.Context, r *fetchRequest) error {
	p := r.partition
	start, err := f.kafka.Offset(ctx, f.addr, p.topic.Name, p.number(), kafkaio.LogStart)
	if err != nil {
		return err
	}
	if !r.next.Known {
		r.next = shard.Checkpoint{Offset: start, Known: true}
		// Compaction moves the start of an etf1 topic and takes nothing that is needed.
		if from := max(r.mark.First, r.mark.Empty.Offset); r.mark.Offset > r.mark.First && from < start && !p.topic.ETF1 {
			f.reportLost(p, from, start, "Kafka has deleted offsets that a rebuild needs and no snapshot has; any request among them that was still pending is lost")
		}
		return nil
	}
	if r.next.Offset < start {
		if from := max(r.next.Offset, r.mark.Empty.Offset); from < start {
			f.reportLost(p, from, start, "Kafka has deleted offsets that are neither in Redis nor in a snapshot; their requests are lost, cancels too")
		}
		r.next.Offset, r.next.Epoch = start, 0
		return nil
	}
	return f.shortened(ctx, r)
}
