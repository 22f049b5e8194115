package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// unwatchedAfter is a gap between fetches in which a topic could be deleted and created again with no error to show it.
const unwatchedAfter = time.Second

// furthest returns the end of what any shard holds of the partition. It is
// beyond next while a shard that was behind at the reset catches up.
func (r *fetchRequest) furthest() shard.Checkpoint {
	if r.highest.Offset > r.next.Offset {
		return r.highest
	}
	return r.next
}

// follow notes, beside the offset, what will show later whether the log is still the same one.
func (r *fetchRequest) follow(batch kafkaio.Batch, timestamp int64) {
	r.next.Epoch = batch.LeaderEpoch + 1
	if r.partition.byName {
		r.next.Newest = max(r.next.Newest, batch.Newest, timestamp)
	}
}

// verify makes sure that the logs just fetched from still hold what was read
// before: one that was truncated and has grown again gives no error. It asks only
// after a start, a failure, a gap or a new leader, and only after the fetch, since
// a log that was short when asked could have grown by then.
func (f *fetchRunner) verify(ctx context.Context, requests []*fetchRequest, results []kafkaio.Fetched) {
	var doubted []*fetchRequest
	var errs []*error
	for i, r := range requests {
		if results[i].Err != nil || results[i].Throttled {
			continue
		}
		if r.verifiedWith != r.leader || time.Since(r.verifiedAt) > unwatchedAfter {
			doubted, errs = append(doubted, r), append(errs, &results[i].Err)
		} else {
			r.verifiedAt = time.Now()
		}
	}
	kept, err := survivors(ctx, f.kafka, f.addr, doubted)
	for i, r := range doubted {
		switch *errs[i] = err; {
		case err != nil:
		case kept[i].Offset < r.furthest().Offset:
			*errs[i] = f.diverged(ctx, r, kept[i])
		case r.next.Offset == r.furthest().Offset:
			r.verifiedWith, r.verifiedAt = r.leader, time.Now()
		}
	}
}

// survivors returns, for each request, the end of the part that was read and that the log still holds.
func survivors(ctx context.Context, client *kafkaio.Client, addr string, requests []*fetchRequest) ([]shard.Checkpoint, error) {
	kept := make([]shard.Checkpoint, len(requests))
	epochs, times := make(map[kafkaio.TopicPartition]int32), make(map[kafkaio.TopicPartition]int64)
	for i, r := range requests {
		kept[i] = r.furthest()
		if epoch := kept[i].Epoch - 1; epoch >= 0 && r.leader.Epoch >= 0 && epoch != r.leader.Epoch {
			epochs[r.partition.name()] = epoch
		}
		// A recreated topic starts its epochs anew, and a broker without topic ids may have no epochs
		// at all. There, a record that is newer than all that were read cannot be one of them.
		if r.partition.byName && kept[i].Offset > 0 {
			times[r.partition.name()] = kept[i].Newest + 1
		}
	}

	var ends map[kafkaio.TopicPartition]kafkaio.EpochEnd
	var newer map[kafkaio.TopicPartition]int64
	var err error
	if len(epochs) > 0 {
		ends, err = client.EpochEnds(ctx, addr, epochs)
	}
	if len(times) > 0 && err == nil {
		newer, err = client.ListOffsets(ctx, addr, times)
	}
	if err != nil {
		return nil, err
	}

	for i, r := range requests {
		k := &kept[i]
		if end, asked := ends[r.partition.name()]; asked && end.Offset >= 0 {
			if end.Epoch >= 0 && end.Epoch < k.Epoch-1 {
				// The leader never had the epoch of the last record read, however long its log is.
				k.Offset, k.Epoch = k.Offset-1, end.Epoch+1
			}
			k.Offset = min(k.Offset, end.Offset)
		}
		if offset, asked := newer[r.partition.name()]; asked && offset >= 0 && offset < k.Offset {
			k.Offset, k.Epoch = offset, 0
		}
	}
	return kept, nil
}

// shortened handles a log that now ends below the request's position.
func (f *fetchRunner) shortened(ctx context.Context, r *fetchRequest) error {
	end, err := f.kafka.Offset(ctx, f.addr, r.partition.topic.Name, r.partition.number(), kafkaio.LogEnd)
	if err != nil || end >= r.next.Offset {
		return errors.Join(fmt.Errorf("offset %d: %w", r.next.Offset, kafka.OffsetOutOfRange), err)
	}
	kept, err := survivors(ctx, f.kafka, f.addr, []*fetchRequest{r})
	if err != nil {
		return err
	}
	if end < kept[0].Offset {
		kept[0].Offset, kept[0].Epoch = end, 0
	}
	return f.diverged(ctx, r, kept[0])
}

// diverged ends the request, and tells intake where the log has parted from what was read.
func (f *fetchRunner) diverged(ctx context.Context, r *fetchRequest, to shard.Checkpoint) error {
	p := r.partition
	// Offsets are looked up by name, so a topic that was just recreated would look truncated.
	if topic, err := f.kafka.Topic(ctx, p.topic.Name); err != nil || !p.topic.is(topic) {
		return cmp.Or(err, errors.New("the topic was deleted and created again"))
	}
	c := r.chunk(r.next.Offset)
	if c.truncatedTo, c.truncatedFrom = to, r.furthest().Offset; to.Offset < r.next.Offset {
		c.next = to
	}
	r.epoch = nil // which ends the request
	return errors.Join(errTruncated, f.queue.put(ctx, c))
}

// rewind moves the shards back to where their logs diverged. The lowered marks are committed first:
// moving back erases the evidence, and the old marks would pass the new requests off as finished.
func (in *intake) rewind(ctx context.Context, truncated []*chunk) error {
	commits := in.ledger.commits()
	in.commits.Store(&commits)
	if err := in.persist(ctx, "cannot commit offsets, which a truncated log has to wait for", func() error { return in.gen.commit(ctx, commits) }); err != nil {
		return err
	}
	for _, c := range truncated {
		in.ledger.partitions[c.partition.index].truncatedTo = c.truncatedTo
		in.fetcher.reportLost(c.partition, c.truncatedTo.Offset, c.truncatedFrom,
			"Kafka has truncated or replaced the log below what was read; Redis keeps those requests but they cannot be rebuilt. Reading goes on from the first of these offsets")
	}
	return in.persist(ctx, "waiting for Redis", func() error { return in.tick(ctx) })
}
