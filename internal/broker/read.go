package broker

import (
	"context"
	"errors"
	"fmt"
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
		position := Position{topic.ID, partition, leader.Epoch, from}
		fetchErr := c.Fetch(ctx, leader.Addr, []Position{position}, 0, func(fetched []Fetched) {
			if err = fetched[0].Err; err != nil {
				return
			}
			from, err = decoder.Decode(&fetched[0], func(r *Record) bool {
				more = r.Offset < to && yield(r)
				return more
			})
			more = more && from > position.Offset
		})
		err = errors.Join(err, fetchErr)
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
func (c *Client) Follow(ctx context.Context, name string, offsets []int64, yield func(partition int32, r *Record) bool, onTrouble func(error)) error {
	f := follower{client: c, yield: yield, next: make(map[int32]int64)}
	for partition, offset := range offsets {
		f.next[int32(partition)] = offset
	}
	for {
		topic, err := c.Topic(ctx, name)
		if err == nil {
			err = f.follow(ctx, topic)
		}
		switch {
		case f.stopped:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, kafka.TopicAuthorizationFailed), errors.Is(err, kafka.InvalidTopic):
			return err
		case err != nil:
			if onTrouble != nil {
				onTrouble(err)
			}
			backoff.Sleep(ctx, 200*time.Millisecond)
		}
	}
}

type follower struct {
	client  *Client
	yield   func(int32, *Record) bool
	topicID TopicID

	mu      sync.Mutex
	next    map[int32]int64
	stopped bool
}

// follow reads under one view of the topic, and returns in time to see new partitions.
func (f *follower) follow(ctx context.Context, topic Topic) error {
	if f.topicID != (TopicID{}) && f.topicID != topic.ID {
		clear(f.next)
	}
	f.topicID = topic.ID

	byLeader := make(map[string][]Position)
	for partition := range int32(len(topic.Leaders)) {
		leader, err := topic.Leader(partition)
		if _, known := f.next[partition]; err == nil && !known {
			var start int64
			if start, err = f.client.Offset(ctx, leader.Addr, topic.Name, partition, LogStart); err == nil {
				f.next[partition] = start
			}
		}
		if err != nil {
			return err
		}
		byLeader[leader.Addr] = append(byLeader[leader.Addr], Position{topic.ID, partition, leader.Epoch, f.next[partition]})
	}

	until := time.Now().Add(30 * time.Second)
	group, ctx := errgroup.WithContext(ctx)
	for addr, positions := range byLeader {
		group.Go(func() (err error) {
			var decoder Decoder
			for err == nil && time.Now().Before(until) {
				fetchErr := f.client.Fetch(ctx, addr, positions, 250*time.Millisecond, func(fetched []Fetched) {
					err = f.consume(&decoder, positions, fetched)
				})
				err = errors.Join(err, fetchErr)
				positions = append(positions[1:], positions[0]) // the first gets the most room
			}
			return err
		})
	}
	return group.Wait()
}

func (f *follower) consume(decoder *Decoder, positions []Position, fetched []Fetched) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := 0; i < len(positions) && !f.stopped; i++ {
		pos, err := &positions[i], fetched[i].Err
		if errors.Is(err, kafka.OffsetOutOfRange) {
			delete(f.next, pos.Partition)
		}
		if err != nil {
			return err
		}
		pos.Offset, err = decoder.Decode(&fetched[i], func(r *Record) bool {
			f.stopped = !f.yield(pos.Partition, r)
			return !f.stopped
		})
		if f.next[pos.Partition] = pos.Offset; err != nil {
			return err
		}
	}
	if f.stopped {
		return errStopped
	}
	return nil
}
