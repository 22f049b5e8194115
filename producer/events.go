package producer

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

var errNoEvents = errors.New("events are off")

// announcement is the events of deliveries that are finished only once those are written, so that a crash loses none.
type announcement struct {
	events     []events.Event // valid until the next step
	deliveries []*delivery
}

// eventOf returns what is to be said once the delivery's message is in Kafka, or false if nothing is.
func (s *scheduler) eventOf(d *delivery) (events.Event, bool) {
	if !s.eventsOn || d.note != nil || d.Damage != nil || d.Opaque && d.Target != "" && d.Labels == "" {
		return events.Event{}, false
	}
	e := describe(&d.Entry)
	e.Kind, e.At, e.Due, e.Run = delay.EventDelivered, s.shardTime(d.shard), d.occurrence.Due, d.occurrence.Run
	e.Record = events.Place{Topic: d.message.Topic, Partition: d.message.Partition, Offset: d.message.Offset}
	if !d.letter {
		return e, true
	}
	refusal, _ := delay.ReadDeadLetter(d.message.Headers)
	e.Kind, e.Code = delay.EventDeadLettered, cmp.Or(refusal, new(delay.Error)).Code
	if d.Target == "" {
		// A refused request is stored under no caller's id, and has no occurrence.
		e.ID, e.Due, e.Run = requestedID(d.Headers), 0, 0
	}
	return e, e.ID != ""
}

func describe(schedule *entry.Entry) events.Event {
	e := events.Event{
		ID: schedule.ID, Target: schedule.Target, Due: schedule.Due, Run: schedule.Run, Requested: schedule.Timestamp,
		Source: events.Place{Topic: schedule.RequestTopic, Partition: int32(schedule.Source.Partition), Offset: schedule.Offset},
	}
	if schedule.Origin != nil {
		e.Origin, e.Requested = schedule.Origin.Source, schedule.Origin.Requested
	}
	return e
}

// requestedID returns the id that a refused request gave, if that could be one.
func requestedID(headers []kafka.Header) string {
	named := slices.DeleteFunc(slices.Clone(headers), func(h kafka.Header) bool {
		return strings.ReplaceAll(strings.ToLower(h.Key), "_", "-") != delay.HeaderID
	})
	request, _ := delay.Parse(append(named, header(delay.HeaderAction, "cancel")), time.Time{})
	return request.ID
}

func (e announced) apply(s *scheduler) {
	for _, d := range e.deliveries {
		if d.state != finished {
			s.finish(d, d.outcome())
		}
	}
}

func (e eventsSwitched) apply(s *scheduler) { s.eventsOn = e.on }

// judge makes the event of a note, and reports whether that is to be sent. While the schedule that it is about may be on its
// way, the note is left to a later read: if the schedule goes, the finish that finds it gone amends the note.
func (s *scheduler) judge(d *delivery, inHand *handIndex) bool {
	note, sh := d.note, d.shard
	stops := note.Kind == entry.NoteCancelled || note.Kind == entry.NoteReplaced || note.Kind == entry.NoteUncertain
	switch {
	case stops && inHand.recall(sh, note.About):
		d.state = dropped
		return false
	case !s.eventsOn:
		s.finishNote(d, errNoEvents)
		return false
	case d.Trouble != nil && d.Trouble.Error != "" && d.fireAt < s.now.redis.Add(-events.RetryFor).UnixMilli():
		s.finishNote(d, errors.New(d.Trouble.Error)) // or they would fill Redis
		return false
	case note.Over && note.Kind == entry.NoteReplaced:
		s.finishNote(d, nil)
		return false
	}

	e := events.Event{ID: note.About.ID()}
	// The journal tells notes apart by what they are about, so two of them must not make the same event.
	if note.Schedule != nil && (!note.Over || note.Kind == entry.NoteUncertain) {
		e = describe(note.Schedule)
	}
	switch e.At = s.shardTime(sh); {
	case note.Kind == entry.NoteIgnored:
		e.Kind = delay.EventIgnored
	case note.Kind == entry.NoteUncertain, e.Due != 0 && sh.mayHaveSent(note.Schedule, e.Due):
		e.Kind = delay.EventUncertain
	case note.Kind == entry.NoteNotPending && d.Arrival <= sh.lostAt:
		// The note may be from an old copy, and its cancel have stopped a schedule that was read after that.
		e.Kind = delay.EventUncertain
	case note.Kind == entry.NoteNotPending, note.Over:
		e.Kind = delay.EventNotPending
	case note.Kind == entry.NoteCancelled:
		e.Kind = delay.EventCancelled
	default:
		e.Kind = delay.EventReplaced
	}
	e.Cause = events.Place{
		Topic: cmp.Or(s.requestTopics[note.CauseSource.Topic], note.CauseSource.Topic.String()), Partition: int32(note.CauseSource.Partition), Offset: note.CauseOffset,
	}
	d.message.Value = e.Append(make([]byte, 0, 256))
	return true
}

// finishNote finishes a note that has no event to write or, with a cause, whose event is dropped.
func (s *scheduler) finishNote(d *delivery, cause error) {
	s.finish(d, skipped)
	s.out.reports[len(s.out.reports)-1].err = cause
}

// handIndex finds what a shard has in hand by member. It is made only for a read that has notes.
type handIndex map[entry.Member][]*delivery

// recall drops the member's occurrences that are not yet sent, and reports whether any is past that.
func (index *handIndex) recall(sh *shardState, member entry.Member) (tooLate bool) {
	if *index == nil {
		*index = make(handIndex)
		for _, d := range sh.hand {
			if d.note == nil {
				(*index)[d.Member] = append((*index)[d.Member], d)
			}
		}
	}
	for _, d := range (*index)[member] {
		if d.state == waiting || d.state == queued {
			d.state = dropped
		}
		tooLate = tooLate || d.state != dropped
	}
	return tooLate
}

// noteMessage returns a note's record, whose value the scheduler adds.
func (c composer) noteMessage(note *entry.Note) kafkaio.Message {
	m := c.eventMessage
	m.Key = []byte(note.About.ID())
	return m
}
