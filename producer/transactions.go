package producer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// Under exactly-once, what is queued goes in a transaction, together with a record in the journal for each
// of its shards. Any failure aborts all of it, so partitions that have failed lately go in lines of their own.
type lineKind int

const (
	mainLine lineKind = iota
	// refusedLine is for partitions that refuse records, and so fail at once.
	refusedLine
	// failingLine is for all other trouble, which may be silence.
	failingLine
	lineKinds
)

const (
	// transactionSpacing bounds the markers that Kafka has to write. A message that finds its line idle does not wait for it.
	transactionSpacing = 10 * time.Millisecond
	// A transaction is given twice as long as the last one took, within these limits.
	leastPatience, mostPatience = time.Second, kafkaio.TransactionTimeout * 8 / 10
	// suspectFor outlasts the longest hold, so a partition that keeps failing spoils the main line only once.
	suspectFor = 2 * longestHold
	// maxJournalBytes keeps a record under a topic's default limit.
	maxJournalBytes = 900 << 10
	maxHalvings     = 8
)

var errOvertaken = errors.New("another instance has taken the shard, or the topic is a new one")

// line has one transaction at a time.
type line struct {
	busy    bool
	startAt time.Time
	took    time.Duration
	// halvings shrink the transactions of a line that a slow link or a quota does not let finish.
	halvings int
}

// suspicion keeps a partition, or all of a topic, out of the main line.
type suspicion struct {
	line  lineKind
	until time.Time
}

func wholeTopic(topic string) kafkaio.TopicPartition {
	return kafkaio.TopicPartition{Topic: topic, Partition: kafkaio.ByKey}
}

// transaction is written, and then ended as the scheduler decides.
type transaction struct {
	line     lineKind
	patience time.Duration
	batches  []kafkaio.MessageBatch
	records  []journal.Record
	// events are those of the messages in eventsOf. The driver clears them if it leaves them out.
	events   []events.Event
	eventsOf []*kafkaio.Message
	commit   bool

	beganAt             time.Time
	bytes, journalBytes int
}

func (s *scheduler) startTransactions() {
	var begun [lineKinds]*transaction
	var later []*partitionQueue
	for i := 0; i < len(s.ready); i++ { // a dead letter may add one
		q := s.ready[i]
		// A queue that has to wait is not gone through at every step.
		if kind := s.lineFor(q); !s.mayAdd(kind, begun[kind]) {
			later = append(later, q)
			continue
		}
		if !s.tidy(q) {
			continue
		}
		if err := s.hopeless(q.TopicPartition); err != nil {
			s.suspect(q, err)
			s.settle(q, 0, len(q.queue), err)
			continue
		}
		kind := s.lineFor(q) // it may have another first
		if !s.mayAdd(kind, begun[kind]) {
			later = append(later, q)
			continue
		}
		if begun[kind] == nil {
			begun[kind] = &transaction{line: kind, beganAt: s.now.local, patience: min(max(2*s.lines[kind].took, leastPatience), mostPatience)}
		}
		s.add(begun[kind], q)
	}
	s.ready = later
	for kind, t := range begun {
		if t != nil {
			s.lines[kind].busy, s.lines[kind].startAt = true, s.now.local.Add(transactionSpacing)
			s.out.begin = append(s.out.begin, t)
		}
	}
}

func (s *scheduler) lineFor(q *partitionQueue) (kind lineKind) {
	if len(q.queue) == 0 || q.queue[0].proven {
		return mainLine
	}
	for _, tp := range [...]kafkaio.TopicPartition{q.TopicPartition, wholeTopic(q.Topic)} {
		if suspect := s.suspects[tp]; suspect.until.After(s.now.local) {
			kind = max(kind, suspect.line)
		}
	}
	if first := q.queue[0]; first.Trouble != nil && first.Trouble.Error != "" && !first.letter {
		kind = failingLine // found by a former owner, perhaps
	}
	return kind
}

func (s *scheduler) mayAdd(kind lineKind, begun *transaction) bool {
	if begun != nil {
		return begun.journalBytes < maxJournalBytes/2 && begun.bytes < maxBytes>>s.lines[kind].halvings
	}
	return !s.lines[kind].busy && s.reached(s.lines[kind].startAt) && s.reached(s.throttledUntil)
}

// add sends the start of a queue in the transaction, and names it in the journal.
func (s *scheduler) add(t *transaction, q *partitionQueue) {
	most, bytes := 0, 0
	for _, d := range q.queue {
		if bytes += journal.NameSize(d.ID); d.note != nil {
			bytes += journal.NameSize(d.ID)
		}
		if bytes > maxJournalBytes/2 || q.queue[0].proven && !d.proven {
			break
		}
		most++
	}
	t.batches = append(t.batches, s.nextBatch(q, most))
	t.bytes += q.inFlightBytes
	var record *journal.Record
	for _, d := range q.queue[:q.inFlight] {
		if sh := d.shard; record == nil || record.Shard != sh.lease.Shard {
			at := slices.IndexFunc(t.records, func(r journal.Record) bool { return r.Shard == sh.lease.Shard })
			if at < 0 {
				at, t.records = len(t.records), append(t.records, journal.Record{Shard: sh.lease.Shard, At: s.shardTime(sh)})
			}
			record = &t.records[at]
		}
		if e, wanted := s.eventOf(d); wanted {
			t.events, t.eventsOf = append(t.events, e), append(t.eventsOf, &d.message)
		}
		d.journaledFrom = d.shard.journal.Offset + 1
		// A loop's later occurrence stands for the earlier ones.
		if d.Damage == nil && (d.next == nil || !d.next.isAmong(q)) {
			record.Names, t.journalBytes = append(record.Names, journal.NameOf(d.Item)), t.journalBytes+journal.NameSize(d.ID)
		}
		if alias, has := d.alias(); has {
			record.Names, t.journalBytes = append(record.Names, alias), t.journalBytes+journal.NameSize(d.ID)
		}
	}
}

// alias returns a note's other name. A note about requests on two partitions belongs to the one that is
// read second, and after a loss of Redis that may be the other.
func (d *delivery) alias() (name journal.Name, has bool) {
	if d.note == nil || d.note.Schedule == nil || d.note.Schedule.Source == d.note.CauseSource {
		return name, false
	}
	name = journal.NameOf(d.Item)
	if name.Source == d.note.CauseSource {
		name.Source, name.Offset = d.note.Schedule.Source, d.note.Schedule.Offset
	} else {
		name.Source, name.Offset = d.note.CauseSource, d.note.CauseOffset
	}
	return name, true
}

// isAmong reports whether the delivery is in the queue's batch.
func (d *delivery) isAmong(q *partitionQueue) bool {
	return d.state == sent && d.message.Topic == q.Topic && d.message.Partition == q.Partition
}

func (e produced) apply(s *scheduler) {
	t, l := e.transaction, &s.lines[e.line]
	journalErr := s.checkJournal(e)
	cause := cmp.Or(cmp.Or(e.errs...), journalErr)
	t.commit = cause == nil && e.eventsErr == nil && !slices.ContainsFunc(t.records, func(r journal.Record) bool { return !s.isTrusted(s.shard(r.Shard)) })
	s.out.end = append(s.out.end, t)
	if t.commit {
		l.took, l.halvings = s.now.local.Sub(t.beganAt), max(l.halvings-1, 0)
		return
	}
	if blamed := s.abort(e); cause != nil && !blamed {
		l.took, l.halvings = s.now.local.Sub(t.beganAt), min(l.halvings+2, maxHalvings)
		s.noteTrouble(cause)
		if journalErr == nil || errors.Is(journalErr, kafkaio.ErrAborted) { // or the shards at fault are out of the way
			l.startAt = s.now.local.Add(shortestHold)
		}
	}
}

func (s *scheduler) isTrusted(sh *shardState) bool {
	return sh.lease.Owner != "" && s.now.local.Before(sh.trustedUntil)
}

func (s *scheduler) noteTrouble(err error) {
	s.outage.note(err, s.now.local)
	s.out.trouble = err
}

// checkJournal gives up each shard whose record may not be committed. Taking it again shows
// whether its journal works, and keeps it out of transactions meanwhile.
func (s *scheduler) checkJournal(e produced) (first error) {
	for i, record := range e.records {
		sh, err := s.shard(record.Shard), e.journaled[i].err
		if err == nil && !sh.noteJournaled(e.journaled[i].offset) {
			err = errOvertaken
		}
		if err == nil {
			continue
		}
		if !errors.Is(err, kafkaio.ErrAborted) {
			s.lose(sh)
			sh.claimAt = s.now.local.Add(shortestHold)
		}
		first = cmp.Or(first, fmt.Errorf("partition %d of the journal: %w", record.Shard, err))
	}
	return first
}

// abort takes back the transaction's batches, and reports whether any of their partitions was at fault.
func (s *scheduler) abort(e produced) (blamed bool) {
	// If not even the journal answered, the silence is the transaction's.
	anyAnswer := slices.ContainsFunc(e.journaled, func(j journaled) bool { return j.err == nil })
	for i, batch := range e.batches {
		err := e.errs[i]
		if errors.Is(err, kafkaio.ErrAborted) || errors.Is(err, kafkaio.ErrUnanswered) && !anyAnswer {
			err = nil
		}
		blamed = blamed || err != nil
		s.abortBatch(s.partitions[batch.To()], e.errs[i] == nil, err)
	}
	return blamed
}

// abortBatch takes back a batch that will not be committed. With an error, its partition was at fault.
func (s *scheduler) abortBatch(q *partitionQueue, wasTaken bool, err error) {
	for _, d := range q.queue[:q.inFlight] {
		d.proven = wasTaken || d.proven && err == nil
	}
	if err == nil {
		s.settle(q, 0, 0, nil)
		return
	}
	s.suspect(q, err)
	s.settle(q, 0, q.batcher.Failed(err, q.inFlight, len(q.queue)), err)
}

func (s *scheduler) suspect(q *partitionQueue, err error) {
	suspect, kind := q.TopicPartition, failingLine
	switch kafkaio.Judge(err) {
	case kafkaio.Refused:
		kind = refusedLine
	case kafkaio.Missing:
		suspect = wholeTopic(q.Topic)
	case kafkaio.Transient:
	}
	if s.now.local.Sub(s.sweptAt) > suspectFor {
		maps.DeleteFunc(s.suspects, func(_ kafkaio.TopicPartition, old suspicion) bool { return old.until.Before(s.now.local) })
		s.sweptAt = s.now.local
	}
	s.suspects[suspect] = suspicion{kind, s.now.local.Add(suspectFor)}
}

func (e ended) apply(s *scheduler) {
	t := e.transaction
	s.lines[t.line].busy = false
	if !t.commit {
		return
	}
	if e.err != nil {
		// Only the journal can tell whether it was committed.
		for _, record := range t.records {
			s.lose(s.shard(record.Shard))
		}
		s.noteTrouble(e.err)
	}
	for _, batch := range t.batches {
		q := s.partitions[batch.To()]
		if e.err != nil {
			s.settle(q, 0, 0, nil)
			continue
		}
		if s.suspects[q.TopicPartition].line == failingLine {
			delete(s.suspects, q.TopicPartition)
		}
		delete(s.suspects, wholeTopic(q.Topic))
		for _, d := range q.queue[:q.inFlight] {
			d.announced = len(t.events) > 0
		}
		s.settle(q, q.inFlight, q.batcher.Failed(nil, 0, 0), nil)
	}
}
