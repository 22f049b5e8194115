package events

import (
	"context"
	"math"
	"slices"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// The stretch of offsets that Before reads at a time. It grows, since most ids are asked about soon after their events.
const shortestStretch, longestStretch = 1 << 10, 1 << 15

// Trail is the partition that has an id's events, as it was when it was opened.
type Trail struct {
	// Start and End are its offsets.
	Start, End int64

	client    *kafkaio.Client
	topic     kafkaio.Topic
	partition int32
	id        string
	failed    bool
}

// OpenTrail finds an id's partition of the named topic.
func OpenTrail(ctx context.Context, client *kafkaio.Client, name, id string) (*Trail, error) {
	topic, err := client.Topic(ctx, name)
	if err != nil {
		return nil, err
	}
	place := kafkaio.Message{Partition: kafkaio.ByKey, Partitioner: partitioner, Key: []byte(id)}
	if err := kafkaio.NewRoute(topic).Place(&place, 0, nil); err != nil {
		return nil, err
	}
	leader, err := topic.Leader(place.Partition)
	t := &Trail{client: client, topic: topic, partition: place.Partition, id: id}
	if err == nil {
		t.Start, err = client.Offset(ctx, leader.Addr, name, t.partition, kafkaio.LogStart)
	}
	if err == nil {
		t.End, err = client.Offset(ctx, leader.Addr, name, t.partition, kafkaio.LogEnd)
	}
	return t, err
}

// Found is an event with its offset.
type Found struct {
	delay.Event
	Offset int64
}

// Search is what Before has found.
type Search struct {
	// Events are from the newest.
	Events []Found
	// Reached is the lowest offset that was looked at, and Since the time of the record there, or 0 if there was none.
	Reached, Since int64
	// Scanned counts the events of all ids.
	Scanned int
}

// Before reads backwards from an offset until it has limit events or is at the start. What it returns holds with an error too.
func (t *Trail) Before(ctx context.Context, offset int64, limit int) (Search, error) {
	search := Search{Reached: min(offset, t.End)}
	for stretch := int64(shortestStretch); search.Reached > t.Start && len(search.Events) < limit; stretch = min(2*stretch, longestStretch) {
		var found []Found
		var since int64
		from, wanted, scanned := max(t.Start, search.Reached-stretch), limit-len(search.Events), 0
		if _, err := t.client.ReadRange(ctx, t.topic, t.partition, from, search.Reached, func(r *kafkaio.Record) bool {
			if scanned++; since == 0 {
				since = r.Timestamp
			}
			if event, ok := t.read(r); ok {
				found = append(found[max(0, len(found)+1-wanted):], Found{event, r.Offset})
			}
			return true
		}); err != nil {
			return search, err
		}
		if len(found) == wanted {
			from, since = found[0].Offset, found[0].At.UnixMilli()
		}
		slices.Reverse(found)
		search.Events, search.Reached, search.Scanned = append(search.Events, found...), from, search.Scanned+scanned
		if since != 0 {
			search.Since = since
		}
	}
	return search, nil
}

// Next returns the first event past End that matches, and moves End on. It returns nil if there is none yet.
func (t *Trail) Next(ctx context.Context, matches func(*delay.Event) bool) (found *delay.Event, err error) {
	if t.failed { // the leader may have moved
		topic, err := t.client.Topic(ctx, t.topic.Name)
		if err != nil {
			return nil, err
		}
		t.topic = topic
	}
	t.End, err = t.client.ReadRange(ctx, t.topic, t.partition, t.End, math.MaxInt64, func(r *kafkaio.Record) bool {
		if event, ok := t.read(r); ok && matches(&event) {
			found = &event
		}
		return found == nil
	})
	t.failed = err != nil
	return found, err
}

func (t *Trail) read(r *kafkaio.Record) (delay.Event, bool) {
	if string(r.Key) != t.id || writerOf(r) == "" {
		return delay.Event{}, false
	}
	return delay.ReadEvent(r.Key, r.Value)
}
