package producer

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// This is the driver's part of events.

// vouch keeps a rollback of Redis from undoing a cancel unseen once its event is written. For
// a schedule that is due later, the cancel is timely, and wins again.
func (d *driver) vouch(ctx context.Context, p *poll) {
	var ids []string
	for _, each := range p.deliveries {
		if each.note != nil && each.note.Schedule != nil && each.note.Schedule.Due <= p.read.Now+2*shard.Timely.Milliseconds() {
			ids = append(ids, each.ID)
		}
	}
	if len(ids) > 0 {
		p.read.Err = d.store.Vouch(ctx, &p.read.Lease, ids)
	}
}

// writeEvents adds the events to a transaction whose messages have their offsets.
func (d *driver) writeEvents(ctx context.Context, t *transaction) error {
	for i, m := range t.eventsOf {
		t.events[i].Record.Offset = m.Offset
	}
	routes := map[string]*kafkaio.Route{d.events.Name(): nil}
	d.publisher.Resolve(ctx, routes)
	messages, release := d.events.Messages(t.events)
	queues := make(map[int32][]*kafkaio.Message)
	for i := range messages {
		m := &messages[i]
		if err := routes[m.Topic].Place(m, 0, func(int32) bool { return true }); err != nil {
			return err
		}
		queues[m.Partition] = append(queues[m.Partition], m)
	}
	for len(queues) > 0 {
		var batches []kafkaio.MessageBatch
		for partition, queue := range queues {
			batch := new(kafkaio.Batcher).Next(len(queue), func(i int) *kafkaio.Message { return queue[i] })
			batches, queues[partition] = append(batches, kafkaio.MessageBatch{Messages: batch, Timestamp: time.Now()}), queue[len(batch):]
		}
		if err := cmp.Or(d.lines[t.line].Write(batches, t.patience)...); err != nil {
			return err
		}
		maps.DeleteFunc(queues, func(_ int32, queue []*kafkaio.Message) bool { return len(queue) == 0 })
	}
	release() // after a failure, the producer may still be reading them
	return nil
}
