package producer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/etf1"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// delivery is one occurrence in hand. Its Item holds the progress that follows it.
type delivery struct {
	*shard.Item
	message           kafkaio.Message
	route             *kafkaio.Route
	occurrence        entry.Progress
	fireAt, expiresAt int64
	// sendAt is fireAt, or later for a policy's sake. permit is the time of its permit, or 0.
	sendAt, permit int64
	// previous and next link the occurrences of a loop that is catching up.
	previous, next *delivery
	size           int
	covered        bool // by a mark
	letter         bool // message is a dead letter
	cuts           int8
	note           *entry.Note // nil unless the item is one
	// proven means that Kafka took the message in a transaction that failed for another's sake.
	proven bool
	// announced means that its event was in its transaction.
	announced bool
	// journaledFrom is an offset that its record in the journal is not before, or 0.
	journaledFrom int64

	state state
	shard *shardState
	// lane is where it belongs, and Item.Lane where Redis has it. A failure moves it to fallback.
	lane, fallback shard.Lane
	// placed is the lane of its partition, or the main one if it got none.
	placed shard.Lane
	// bars is a lane that is not worth reading until this loop's next occurrence is stored.
	bars *shard.Lane
}

type state int8

const (
	waiting state = iota
	queued
	sent
	announcing // its event is being written
	finished
	dropped
)

// composer makes the records that go to Kafka.
type composer struct {
	deadLetterTopic              string
	partitioner, etf1Partitioner kafkaio.Partitioner
	retryFor                     time.Duration
	// eventMessage is an event's record without its key and value. Its topic is empty if the settings turn events off.
	eventMessage kafkaio.Message
}

// topicOf returns where an item goes.
func (c composer) topicOf(item *shard.Item) string {
	switch {
	case item.Target == "" || item.Damage != nil:
		return c.deadLetterTopic
	case item.Target == entry.NotesTarget:
		return cmp.Or(c.eventMessage.Topic, c.deadLetterTopic) // without one, nothing is sent
	}
	return item.Target
}

// prepare makes the poll's deliveries, in order. It uses no state, so it runs beside the scheduler.
func (c composer) prepare(p *poll, routes map[string]*kafkaio.Route) {
	items := p.read.Items
	deliveries, headers := make([]delivery, len(items)), newHeaderBlock(items)
	p.deliveries = make([]*delivery, len(items))
	for i := range items {
		if items[i].Target == entry.NotesTarget && items[i].Damage == nil {
			deliveries[i].note, items[i].Damage = entry.DecodeNote(&items[i].Entry)
		}
		p.deliveries[i], deliveries[i].Item, deliveries[i].route = &deliveries[i], &items[i], routes[c.topicOf(&items[i])]
		c.compose(&deliveries[i], p, headers)
	}
	c.catchUp(p, headers)
	slices.SortFunc(p.deliveries, inOrder)
}

// compose makes the message of d's Item, and moves that on.
func (c composer) compose(d *delivery, p *poll, headers *headerBlock) {
	if d.size = d.Member.Size(); d.Damage != nil {
		d.letter, d.message = true, c.damaged(d.Item)
	}
	if d.Stray || d.Damage != nil {
		return
	}
	d.occurrence, d.fireAt, d.expiresAt, d.letter = d.Progress, d.FireAt(), d.ExpiresAt(), d.Target == ""
	done := p.marks[d.Source]
	if d.covered = done.Covers(&d.Entry) && !d.isLateNote(p.marks); d.covered && done.Skip(&d.Entry) || !d.covered && d.Advance(p.read.Now) {
		d.Again = d.FireAt()
	}
	if d.note != nil && d.note.Kind != entry.NoteNotPending {
		d.fireAt = min(d.Arrival, p.read.Now)
	}
	if d.sendAt = d.fireAt; d.note != nil {
		d.message = c.noteMessage(d.note)
	} else {
		d.message = c.message(d, headers)
	}
}

// isLateNote reports whether a note may have been made after its request's mark.
func (d *delivery) isLateNote(marks map[entry.Source]entry.Marks) bool {
	if d.note == nil {
		return false
	}
	bySchedule := d.note.BySchedule(d.Entry)
	return !marks[bySchedule.Source].Covers(bySchedule)
}

func (c composer) message(d *delivery, block *headerBlock) kafkaio.Message {
	item := d.Item
	m := kafkaio.Message{Topic: c.topicOf(item), Partition: item.Partition, Partitioner: c.partitioner, Key: item.Key, Value: item.Value, Headers: item.Headers}
	if item.Target == "" {
		return m
	}
	if block.headers = append(block.headers, item.Headers...); item.ETF1 {
		m.Partitioner = c.etf1Partitioner
		topic, requested := item.RequestTopic, item.Timestamp
		if item.Origin != nil {
			topic, _, _ = strings.Cut(item.Origin.Source, "/")
			requested = item.Origin.Requested
		}
		block.headers = etf1.AppendHeaders(block.headers, item.ID, topic, time.UnixMilli(requested))
	}
	block.add(delay.HeaderDelayedID, append(block.text, item.ID...))
	block.add(delay.HeaderDelayedDue, strconv.AppendInt(block.text, d.occurrence.Due, 10))
	block.add(delay.HeaderDelayedRun, strconv.AppendInt(block.text, d.occurrence.Run, 10))
	block.add(delay.HeaderDelayedSource, item.AppendSource(block.text))
	if d.fireAt != d.occurrence.Due {
		block.add(delay.HeaderDelayedFire, strconv.AppendInt(block.text, d.fireAt, 10))
	}
	if item.Loop != nil && item.Again == 0 {
		block.add(delay.HeaderDelayedLast, append(block.text, "true"...))
	}
	count := len(block.headers)
	m.Headers, block.headers = block.headers[:count:count], block.headers[count:]
	return m
}

// headerBlock gives the headers of a whole read two allocations.
type headerBlock struct {
	headers []kafka.Header
	text    []byte
}

func newHeaderBlock(items []shard.Item) *headerBlock {
	const added, numberBytes = 4, 40 // a due time, a run, a partition and an offset, as they usually are
	count, bytes := 0, 0
	for i := range items {
		count, bytes = count+len(items[i].Headers)+added, bytes+len(items[i].ID)+len(items[i].RequestTopic)+numberBytes
	}
	return &headerBlock{make([]kafka.Header, 0, count), make([]byte, 0, bytes)}
}

// add takes what was appended to text as a header's value.
func (b *headerBlock) add(name string, grown []byte) {
	b.headers, b.text = append(b.headers, kafka.Header{Key: name, Value: grown}), grown[len(grown):]
}

func (d *delivery) outcome() outcome {
	if d.letter {
		return deadLettered
	}
	return delivered
}
