package producer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func TestAFaultHidesNothingOfWhatIsRequestedAfterIt(t *testing.T) {
	crash := simStart.Add(-time.Minute).UnixMilli()
	for name, c := range map[string]struct {
		arrival, timestamp int64
		want               delay.EventKind
	}{
		"before it":                  {crash - 10, crash - 10, delay.EventUncertain},
		"by a clock that is ahead":   {crash + 1000, crash + 1000, delay.EventUncertain},
		"dated in the future":        {crash + 5000, crash + 900_000, delay.EventUncertain},
		"after it, and already late": {crash + 1001, crash + 1001, delay.EventCancelled},
	} {
		s := newScript(t)
		s.eventsOn, s.shards[0].unsure = true, crash
		schedule := &entry.Entry{ID: "a", Arrival: c.arrival, Timestamp: c.timestamp, Progress: entry.Progress{Due: crash - 5, Run: 1}}
		d := &delivery{Item: new(shard.Item), shard: s.shards[0], note: &entry.Note{Kind: entry.NoteCancelled, Schedule: schedule}}
		s.judge(d, new(handIndex))
		if e, _ := delay.ReadEvent([]byte("a"), d.message.Value); e.Kind != c.want {
			t.Errorf("requested %s: %s, want %s", name, d.message.Value, c.want)
		}
	}
}

func TestACancelFromBeforeALossIsNotSaidToHaveStoppedNothing(t *testing.T) {
	loss := simStart.Add(-time.Minute).UnixMilli()
	for arrival, want := range map[int64]delay.EventKind{loss: delay.EventUncertain, loss + 1: delay.EventNotPending} {
		s := &script{scheduler: newScheduler(rules{trust: simTrust}, []int{0}), t: t, now: simStart}
		s.after(0, claimed{shards: []shard.Claimed{{Lease: shard.Lease{Owner: "me"}, LostAt: loss}}})
		s.eventsOn = true
		d := &delivery{Item: new(shard.Item), shard: s.shards[0], note: &entry.Note{Kind: entry.NoteNotPending}}
		d.Arrival = arrival
		s.judge(d, new(handIndex))
		if e, _ := delay.ReadEvent([]byte("a"), d.message.Value); e.Kind != want {
			t.Errorf("%d ms after the loss: %s, want %s", arrival-loss, d.message.Value, want)
		}
	}
}

func TestTheJournalNamesANoteWhicheverRequestWasReadSecond(t *testing.T) {
	schedule := journal.Request{ID: "note", Source: entry.Source{Partition: 1}, Offset: 10}
	replacement := journal.Request{ID: "note", Source: entry.Source{Partition: 2}, Offset: 20}
	note := &entry.Note{CauseSource: replacement.Source, CauseOffset: replacement.Offset, Schedule: &entry.Entry{Source: schedule.Source, Offset: schedule.Offset}}
	for second, first := range map[journal.Request]journal.Request{schedule: replacement, replacement: schedule} {
		s, item, sent := newScript(t), new(shard.Item), new(transaction)
		item.Entry = entry.Entry{ID: second.ID, Opaque: true, Source: second.Source, Offset: second.Offset}
		s.add(sent, &partitionQueue{queue: []*delivery{{Item: item, shard: s.shards[0], note: note, message: kafkaio.Message{Topic: eventsTopic}}}})
		if names := sent.records[0].Names; len(names) != 2 || names[0].Request != second || names[1].Request != first {
			t.Errorf("the note of %+v is named %+v", second, names)
		}
	}
}

func TestWhatACrashedOwnerMayHaveReadAheadIsInDoubt(t *testing.T) {
	s := &script{scheduler: newScheduler(rules{trust: simTrust}, []int{0}), t: t, now: simStart}
	s.after(0, claimed{shards: []shard.Claimed{{Lease: shard.Lease{Owner: "me"}, Crashed: true}}})
	for wait, want := range map[time.Duration]bool{readAhead: true, readAhead + time.Millisecond: false} {
		if got := s.shards[0].mayHaveSent(new(entry.Entry), simStart.Add(wait).UnixMilli()); got != want {
			t.Errorf("due %s after the takeover: in doubt %t, want %t", wait, got, want)
		}
	}
}

func TestACancelAllsMarkDoesNotCoverTheNoteOfAScheduleThatWasReadLater(t *testing.T) {
	cancelAll, schedule := entry.Source{Partition: 1}, entry.Source{Partition: 2}
	for readTo, want := range map[int64]bool{7: false, 8: true} {
		note := entry.NoteFor(&entry.Entry{Offset: 3, Arrival: 1000})
		note.Source = cancelAll
		d := &delivery{Item: &shard.Item{Stored: entry.Stored{Entry: note}}, note: &entry.Note{Schedule: &entry.Entry{Source: schedule, Offset: 7, Arrival: 900}}}
		composer{}.compose(d, &poll{marks: map[entry.Source]entry.Marks{
			cancelAll: {Done: entry.Done{Offset: 4, Through: 9000}}, schedule: {Done: entry.Done{Offset: readTo, Through: 9000}},
		}}, nil)
		if d.covered != want {
			t.Errorf("with the schedule's mark at %d: covered %t, want %t", readTo, d.covered, want)
		}
	}
}

func TestAnOccurrenceThatAwaitsItsEventHidesNoLaterOneOfItsLoop(t *testing.T) {
	s := newScript(t)
	s.eventsOn = true
	reply := s.answer(-time.Millisecond, 0)
	first, second := reply.polls[0].deliveries[0], reply.polls[0].deliveries[1]
	first.next, second.previous, second.Member = second, first, first.Member
	s.after(0, reply)
	sent := s.out.sends[0].Messages[0]
	s.after(0, written{to: kafkaio.TopicPartition{Topic: sent.Topic, Partition: sent.Partition}, count: 2})

	s.after(readAhead, announced{[]*delivery{second}})
	if p := s.out.polls[0][0]; len(p.finish.Items) != 1 || len(p.read.Skip) > 0 {
		t.Errorf("the poll records %d occurrences, and then skips %q", len(p.finish.Items), p.read.Skip[first.Lane])
	}
	reported := len(s.out.reports)
	if s.after(0, announced{[]*delivery{first}}); reported != 2 || len(s.out.reports) > 0 {
		t.Errorf("%d deliveries are reported, and then %d", reported, len(s.out.reports))
	}
}

// A replay may have a cancel meet a schedule that had gone when the cancel was first read.
func TestAnUncertainEventNamesItsScheduleThoughThatHasGone(t *testing.T) {
	for kind, named := range map[entry.NoteKind]bool{entry.NoteUncertain: true, entry.NoteCancelled: false} {
		s := newScript(t)
		s.eventsOn = true
		schedule := &entry.Entry{ID: "a", Target: "orders", Progress: entry.Progress{Due: simStart.UnixMilli(), Run: 1}}
		d := &delivery{Item: new(shard.Item), shard: s.shards[0], note: &entry.Note{Kind: kind, Schedule: schedule, Over: true}}
		s.judge(d, new(handIndex))
		if e, ok := delay.ReadEvent([]byte("a"), d.message.Value); !ok || (e.Target == "orders") != named {
			t.Errorf("a note of kind %c gives %s; want the schedule named: %t", kind, d.message.Value, named)
		}
	}
}

func TestOnlyARefusalOfTheFirstTryLeavesNoDoubt(t *testing.T) {
	denied := error(kafka.TopicAuthorizationFailed)
	for err, want := range map[error]bool{denied: false, errors.Join(denied, kafkaio.ErrInDoubt): true, kafka.LeaderNotAvailable: true} {
		s := newScript(t)
		s.retryFor = time.Hour
		reply := s.answer(0)
		s.after(0, reply)
		d := reply.polls[0].deliveries[0]
		s.after(0, written{to: kafkaio.TopicPartition{Topic: d.message.Topic, Partition: d.message.Partition}, err: err})
		if got := s.shards[0].mayHaveSent(&d.Entry, d.fireAt); got != want {
			t.Errorf("after %q, it is in doubt: %t", err, got)
		}
		other := d.Entry
		if other.Target += "-other"; s.shards[0].mayHaveSent(&other, d.fireAt) {
			t.Errorf("after %q, another target's message is in doubt", err)
		}
		if other.Target = ""; s.shards[0].mayHaveSent(&other, d.fireAt) != want {
			t.Errorf("after %q, a message with no known target is not judged alike", err)
		}
		letter := s.undeliverable(d, denied)
		if reason := string(letter.Headers[len(letter.Headers)-1].Value); strings.Contains(reason, "a fault hides") != want {
			t.Errorf("after %q, its letter says %q", err, reason)
		}
	}
}
