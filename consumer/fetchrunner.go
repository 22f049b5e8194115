package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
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
	leader    broker.Leader
	notBefore time.Time
	failures  int
	corrupt   int

	next shard.Checkpoint // unknown until the log's start has been asked for
	// stored is each shard's checkpoint at the reset. Records below it are passed over.
	stored   [entry.Shards]int64
	mark     mark
	progress progress
}

// fetchRunner serves the requests of one broker.
type fetchRunner struct {
	*fetchManager
	addr       string
	decoder    broker.Decoder
	translator *translator
	scratch    []change
	cadence    cadence
}

func (f *fetchRunner) serve(ctx context.Context, requests []*fetchRequest) {
	var asked []*fetchRequest
	positions := make([]broker.Position, 0, len(requests))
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
		positions = append(positions, broker.Position{
			TopicID: r.partition.topic.ID, Partition: r.partition.number(), LeaderEpoch: r.leader.Epoch, Offset: r.next.Offset,
		})
	}
	if len(asked) == 0 {
		return
	}

	f.cadence.rest(ctx)
	// The time is noted first: whatever was readable then is in the reply's last stable offset.
	noted := f.Store.Now().UnixMilli()
	err = f.Kafka.Fetch(ctx, f.addr, positions, fetchWait, func(results []broker.Fetched) {
		for i, r := range asked {
			err := results[i].Err
			if err == nil {
				err = f.read(ctx, r, &results[i], noted)
			} else if errors.Is(err, kafka.OffsetOutOfRange) {
				err = f.seek(ctx, r)
			}
			f.settle(ctx, r, err)
		}
	})
	for i := 0; err != nil && i < len(asked); i++ {
		f.settle(ctx, asked[i], err)
	}
}

// settle counts a request, and gives a failed one a growing delay.
func (f *fetchRunner) settle(ctx context.Context, r *fetchRequest, err error) {
	if err == nil {
		r.failures = 0
		f.Metrics.Fetches.Inc()
		return
	}
	if ctx.Err() == nil {
		r.failures++
		r.notBefore = time.Now().Add(min(backoff.After(r.failures), maxFetchDelay(err)))
		f.view.doubt()
		f.Metrics.FetchErrors.Inc()
		f.Nag.Warn("cannot fetch a request partition; trying again", zap.Stringer("partition", r.partition), zap.Error(err))
	}
}

// maxFetchDelay is short where a new leader may mend the error, since all
// delivery waits for the partition.
func maxFetchDelay(err error) time.Duration {
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return 5 * time.Second
	}
	return time.Second
}

// read queues one partition's records, and then how far it has been read.
func (f *fetchRunner) read(ctx context.Context, r *fetchRequest, fetched *broker.Fetched, noted int64) error {
	bytes, from := 0, r.next.Offset
	var queueErr error
	flush := func() {
		queueErr = f.queue.put(ctx, &chunk{
			epoch: r.epoch.number, partition: r.partition, changes: slices.Clone(f.scratch), bytes: bytes,
			first: from, next: r.next, times: r.progress.times(), lag: max(0, fetched.LastStable-r.next.Offset), denials: r.mark.Denials,
		})
		clear(f.scratch)
		f.scratch, bytes = f.scratch[:0], 0
	}
	now := f.Store.Now().UnixMilli()
	take := func(record *broker.Record) bool {
		r.progress.saw(record, f.Settings.TombstoneTTL)
		r.next.Offset, r.next.Arrival = record.Offset+1, arrivalAfter(r.next.Arrival, record.Timestamp, now)
		if c, needed := f.translator.translate(r, record, now); needed {
			f.scratch, bytes = append(f.scratch, c), bytes+len(c.Data)
			f.cadence.saw(c.Change, now)
		}
		if len(f.scratch) >= shard.BatchLimit || bytes >= chunkBytes {
			flush()
		}
		return queueErr == nil
	}

	next, err := f.decoder.Decode(fetched, take)
	r.next.Offset = next
	if r.corrupt++; err == nil {
		r.corrupt = 0
	} else if r.corrupt >= corruptFetches && next == from {
		// Nothing in the batch can be trusted, its length included, so it goes offset by offset.
		take(&broker.Record{Offset: next, Timestamp: -1, Fault: err})
		err = nil
	}
	if queueErr != nil {
		return queueErr
	}
	r.progress.fetched(noted, r.next.Offset, fetched)
	f.cadence.behind = f.cadence.behind || r.next.Offset < fetched.LastStable
	if r.next.Offset < fetched.LastStable && f.pace.ahead(r.progress.times().Horizon) {
		r.notBefore = time.Now().Add(paceDelay)
	}
	flush()
	return errors.Join(err, queueErr)
}

// seek finds a place in the log for a request that has none, or one outside it.
func (f *fetchRunner) seek(ctx context.Context, r *fetchRequest) error {
	p := r.partition
	start, err := f.Kafka.Offset(ctx, f.addr, p.topic.Name, p.number(), broker.LogStart)
	if err != nil {
		return err
	}
	if !r.next.Known {
		r.next = shard.Checkpoint{Offset: start, Known: true}
		// Compaction moves the start of an etf1 topic and takes nothing that is needed.
		if r.mark.Offset > r.mark.First && start > r.mark.First && !p.topic.ETF1 {
			f.reportLost(p, r.mark.First, start, "Kafka has deleted offsets that a rebuild needs; any request among them that was still pending is lost")
		}
		return nil
	}
	if r.next.Offset < start {
		f.reportLost(p, r.next.Offset, start, "Kafka has deleted offsets that are not in Redis; their requests are lost")
		r.next.Offset = start
		return nil
	}

	end, err := f.Kafka.Offset(ctx, f.addr, p.topic.Name, p.number(), broker.LogEnd)
	if err != nil {
		return err
	}
	// Offsets are listed by name, so a topic that was just recreated would look truncated.
	topic, err := f.Kafka.Topic(ctx, p.topic.Name)
	if err != nil || topic.ID != p.topic.ID || end >= r.next.Offset {
		return errors.Join(fmt.Errorf("offset %d: %w", r.next.Offset, kafka.OffsetOutOfRange), err)
	}
	f.reportLost(p, end, r.next.Offset, "Kafka has truncated the log below what was read; Redis keeps those requests but they cannot be rebuilt")
	r.next.Offset = end
	return f.queue.put(ctx, &chunk{epoch: r.epoch.number, partition: p, next: r.next, denials: r.mark.Denials, truncated: true})
}

func (f *fetchRunner) reportLost(p *partition, from, below int64, message string) {
	f.Log.Error(message, zap.Stringer("partition", p), zap.Int64("first_offset", from), zap.Int64("last_offset", below-1))
	f.Metrics.OffsetsLost.WithLabelValues(p.labels()...).Add(float64(below - from))
	f.Metrics.LostBelow.WithLabelValues(p.labels()...).Set(float64(below))
}
