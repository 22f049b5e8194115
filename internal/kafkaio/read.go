package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// ReadRange passes a partition's records in [from, to) to yield, until yield
// returns false or the log ends, and returns the offset to go on from.
func (c *Client) ReadRange(ctx context.Context, topic Topic, partition int32, from, to int64, yield func(*Record) bool) (int64, error) {
	leader, err := topic.Leader(partition)
	var decoder Decoder
	for more := true; err == nil && more && from < to; {
		c.Fetch(ctx, leader.Addr, []Position{topic.position(partition, from)}, 0, func(fetched []Fetched) {
			if fetched[0].Throttled {
				return
			}
			if err = fetched[0].Err; err == nil {
				from, err = decoder.Decode(&fetched[0], func(r *Record) bool {
					more = r.Offset < to && yield(r)
					return more
				})
				more = more && from > fetched[0].from
			}
		})
	}
	if err != nil {
		return from, fmt.Errorf("read %s/%d at offset %d: %w", topic.Name, partition, from, err)
	}
	return min(from, to), nil
}

// Follow passes a topic's records to yield, one call at a time, until yield
// returns false (then the result is nil) or ctx ends. It starts at the given
// offsets, by partition, and at the log's start where there is none. It waits
// out outages and a missing topic, telling onTrouble, which may be nil.
// It fails if the topic is forbidden, or the brokers turn into another cluster.
func (c *Client) Follow(ctx context.Context, name string, offsets []int64, yield func(partition int32, r *Record) bool, onTrouble func(error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var mu sync.Mutex
	inTurn := func(partition int32, r *Record) bool {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil && !yield(partition, r) {
			stop(errStopped)
		}
		return ctx.Err() == nil
	}
	for id, none := (TopicID{}), (TopicID{}); ; {
		topic, err := c.Topic(ctx, name)
		if err == nil {
			if id != none && topic.ID != none && id != topic.ID {
				offsets = nil
			}
			id = topic.ID
			offsets, err = c.follow(ctx, topic, offsets, inTurn)
		}
		switch {
		case errors.Is(context.Cause(ctx), errStopped):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, kafka.TopicAuthorizationFailed), errors.Is(err, kafka.InvalidTopic), IsOtherCluster(err):
			return err
		case err != nil:
			if onTrouble != nil {
				onTrouble(err)
			}
			backoff.Sleep(ctx, 200*time.Millisecond)
		}
	}
}

// follow reads under one view of the topic, and returns where it got to in time to see new partitions.
func (c *Client) follow(ctx context.Context, topic Topic, offsets []int64, yield func(int32, *Record) bool) ([]int64, error) {
	starts, err := c.Offsets(ctx, topic, LogStart)
	if err != nil {
		return offsets, err
	}
	next, led := slices.Clone(starts), make(map[string][]Position)
	copy(next, offsets)
	for partition, leader := range topic.Leaders {
		led[leader.Addr] = append(led[leader.Addr], topic.position(int32(partition), next[partition]))
	}

	until := time.Now().Add(30 * time.Second)
	group, ctx := errgroup.WithContext(ctx)
	for addr, positions := range led {
		group.Go(func() (err error) {
			var decoder Decoder
			for err == nil && time.Now().Before(until) {
				c.Fetch(ctx, addr, positions, 250*time.Millisecond, func(fetched []Fetched) {
					for i := 0; i < len(positions) && err == nil; i++ {
						pos := &positions[i]
						if err = fetched[i].Err; err == nil {
							pos.Offset, err = decoder.Decode(&fetched[i], func(r *Record) bool { return yield(pos.Partition, r) })
						} else if errors.Is(err, kafka.OffsetOutOfRange) {
							pos.Offset = starts[pos.Partition]
						}
						next[pos.Partition] = pos.Offset
					}
				})
				positions = append(positions[1:], positions[0]) // the first gets the most room
			}
			return err
		})
	}
	return next, group.Wait()
}
