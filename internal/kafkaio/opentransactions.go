package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// OpenTransaction is the oldest transaction that is open on a partition, or zero if none is.
type OpenTransaction struct {
	// Offset is that of its first record. Hidden counts the offsets from there to the log's end.
	Offset, Hidden int64
	// Timestamp and BrokerTime are those of its first record.
	Timestamp  int64
	BrokerTime bool
}

// OpenTransactions answers for every partition that it can, and its error is that of one that it
// cannot. It needs only the right to read the topics.
func (c *Client) OpenTransactions(ctx context.Context, topics map[string]Topic) (map[TopicPartition]OpenTransaction, error) {
	var mu sync.Mutex
	var leaders errgroup.Group // side by side, so that a hung one leaves the others their time
	found := make(map[TopicPartition]OpenTransaction)
	led, leaderless := byLeader(highWatermark, slices.Collect(maps.Values(topics))...)
	for addr, times := range led {
		leaders.Go(func() error {
			// In this order, a record that is written between the two cannot pass for a hidden one.
			ends, failure := c.ListOffsets(ctx, addr, times)
			for tp := range times {
				times[tp] = LogEnd
			}
			stable, err := c.ListOffsets(ctx, addr, times)
			failure = cmp.Or(failure, err)
			for tp, offset := range stable {
				var t OpenTransaction
				if end, known := ends[tp]; !known || offset < end {
					if t, err = c.peek(ctx, topics[tp.Topic], tp.Partition, offset); err != nil {
						failure = fmt.Errorf("look into a transaction on %s: %w", tp, err)
						continue
					}
				}
				mu.Lock()
				found[tp] = t
				mu.Unlock()
			}
			return failure
		})
	}
	return found, cmp.Or(leaders.Wait(), leaderless)
}

// peek returns the transaction that begins at offset, unless it has ended meanwhile.
func (c *Client) peek(ctx context.Context, topic Topic, partition int32, offset int64) (t OpenTransaction, err error) {
	position := topic.position(partition, offset)
	position.peek = true
	c.Fetch(ctx, topic.Leaders[partition].Addr, []Position{position}, 0, func(fetched []Fetched) {
		f := &fetched[0]
		if err = f.Err; f.Throttled {
			err = errors.New("a quota is holding back fetches")
		}
		if err == nil && f.LastStable == offset {
			_, err = new(Decoder).Decode(f, func(r *Record) bool {
				t = OpenTransaction{offset, f.HighWatermark - offset, r.Timestamp, r.BrokerTime}
				return false
			})
		}
	})
	return t, err
}
