package producer

import (
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	journalTopic = "journal"
	simFence     = 32
)

// journalModel is Kafka's transactions, and the journal that they write to.
type journalModel struct {
	*world
	// logs has a slot for each offset. A fence or a marker has no transaction.
	logs         [simShards][]journalSlot
	transactions []*openTransaction
	// unsureUntil is the end of a time in which commits get no answer.
	unsureUntil time.Time
}

type journalSlot struct {
	*openTransaction
	record journal.Record
}

type openTransaction struct {
	*transaction
	from                        *instance
	sent                        []kafkaio.Message // copies, since a message may become a letter
	ended, committed, abandoned bool
}

func (j *journalModel) begin(from *instance, t *transaction) {
	open := &openTransaction{transaction: t, from: from}
	if slices.ContainsFunc(j.transactions, func(other *openTransaction) bool {
		return other.from == from && other.line == t.line && !other.ended && !other.abandoned
	}) {
		j.violate("line %d has two transactions", t.line)
	}
	j.transactions = append(j.transactions, open)
	j.after(kafkaio.TransactionTimeout, func() { j.decide(open, false) })
	j.logf("instance %d begins a transaction in line %d", from.number, t.line)
	j.seen["trial line"] = j.seen["trial line"] || t.line != mainLine

	e := produced{transaction: t, errs: make([]error, len(t.batches)), journaled: make([]journaled, len(t.records))}
	left, over := len(t.batches)+len(t.records), false
	answer := func() {
		if !over {
			over = true
			from.later(j.latency(), func() { from.step(e) })
		}
	}
	// A request that is on its way arrives whatever becomes of its sender.
	write := func(to kafkaio.TopicPartition, result *error, store func() error) {
		*result = kafkaio.ErrUnanswered
		from.later(j.latency(), func() {
			err, h := kafkaio.ErrAborted, j.kafka.harms[to]
			switch {
			case open.ended:
			case h == silent:
				return
			case h == failing:
				err = errors.New("not enough replicas")
			default:
				if err = store(); h == acksLost {
					return
				}
			}
			if !over {
				if *result, left = err, left-1; left == 0 {
					answer()
				}
			}
		})
	}
	for i, batch := range t.batches {
		j.checkSend(from, batch.Messages)
		for _, m := range batch.Messages {
			open.sent = append(open.sent, *m)
		}
		write(batch.To(), &e.errs[i], func() error {
			if batch.To().Topic != deadTopic && slices.ContainsFunc(batch.Messages, func(m *kafkaio.Message) bool { return string(m.Value) == poison }) {
				return kafka.InvalidRecord
			}
			return nil
		})
	}
	for i, record := range t.records {
		write(kafkaio.TopicPartition{Topic: journalTopic, Partition: int32(record.Shard)}, &e.journaled[i].err, func() error {
			e.journaled[i].offset, j.logs[record.Shard] = int64(len(j.logs[record.Shard])), append(j.logs[record.Shard], journalSlot{open, record})
			return nil
		})
	}
	from.later(t.patience, answer)
}

func (j *journalModel) end(from *instance, t *transaction) {
	from.later(j.latency(), func() {
		var err error
		at := slices.IndexFunc(j.transactions, func(open *openTransaction) bool { return open.transaction == t })
		switch open := j.transactions[at]; {
		case !t.commit:
			j.seen["transaction aborted"] = true
			j.decide(open, false)
		case open.ended:
			err = errors.New("the producer is fenced")
		case j.now.Before(j.unsureUntil):
			err, j.seen["commit unknown"] = errors.New("the coordinator does not answer"), true
			open.abandoned = true // its line goes on with another id
			j.after(j.upTo(time.Second), func() { j.decide(open, j.oneIn(2)) })
		default:
			j.decide(open, true)
		}
		from.later(j.latency(), func() { from.step(ended{t, err}) })
	})
}

func (j *journalModel) decide(open *openTransaction, commit bool) {
	if open.ended {
		return
	}
	open.ended, open.committed = true, commit
	j.logf("a transaction in line %d ends; committed: %v", open.line, commit)
	for _, record := range open.records {
		j.logs[record.Shard] = append(j.logs[record.Shard], journalSlot{})
	}
	for i := 0; commit && i < len(open.sent); i++ {
		j.noteWrite(open.from, &open.sent[i], open.beganAt)
	}
	if commit {
		j.announce(open.events)
	}
}

// fenceOthers ends the transactions of former owners, but often does not: the journal alone has to be enough.
func (j *journalModel) fenceOthers(by *instance) {
	for _, open := range j.transactions {
		if open.from != by && j.oneIn(2) {
			j.after(j.latency(), func() { j.decide(open, false) })
		}
	}
}

// take does what journal.Take does.
func (j *journalModel) take(in *instance, lease shard.Lease) {
	n := lease.Shard
	if j.kafka.harms[kafkaio.TopicPartition{Topic: journalTopic, Partition: int32(n)}] != "" {
		in.later(time.Second, func() { in.step(replayed{shard: n, err: kafkaio.ErrUnanswered}) })
		return
	}
	fence := len(j.logs[n])
	j.logs[n] = append(j.logs[n], make([]journalSlot, simFence)...)
	var await func()
	await = func() {
		if slices.ContainsFunc(j.logs[n][:fence], func(slot journalSlot) bool { return slot.openTransaction != nil && !slot.ended }) && !in.scheduler.stopping() {
			in.later(50*time.Millisecond, await)
			return
		}
		e := replayed{shard: n, err: shard.ErrFenced}
		if j.redis.data.shards[n].owner == lease.Owner && !in.scheduler.stopping() {
			e.Taken, e.err = j.replay(lease, fence), nil
		}
		in.later(j.latency(), func() { in.step(e) })
	}
	in.later(j.latency(), await)
}

func (j *journalModel) replay(lease shard.Lease, fence int) journal.Taken {
	data := &j.redis.data
	taken := journal.Taken{Last: shard.JournalPosition{Offset: int64(fence + simFence - 1)}, Doubts: make(journal.Doubts)}
	f := shard.Finish{Lease: lease, Journal: shard.JournalPosition{Offset: taken.Last.Offset + 1}}
	for offset := data.shards[lease.Shard].journal; offset < int64(fence); offset++ {
		slot := j.logs[lease.Shard][offset]
		for _, name := range slot.record.Names {
			if !slot.committed {
				break
			}
			if name.Offset >= int64(data.stored) && data.frontier <= slot.record.At {
				taken.Doubts[name.Source], f.Journal.Offset, j.seen["in doubt"] = journal.Doubt{From: int64(data.stored)}, min(f.Journal.Offset, offset), true
			}
			pending := data.shards[lease.Shard].pending
			if at := slices.IndexFunc(pending, func(e stored) bool { return journal.RequestOf(&e.Entry) == name.Request }); at >= 0 {
				if item := j.redis.item(&pending[at], shard.Trouble{}); journal.MoveOn(&item, name.Next) {
					one := shard.Finish{Lease: f.Lease, Items: []*shard.Item{&item}}
					j.redis.finish(&one)
					f.Lease, j.seen["finished from the journal"] = one.Lease, true
				}
			}
		}
	}
	j.redis.finish(&f)
	taken.Lease = f.Lease
	j.logf("shard %d is replayed to offset %d, with the doubts %v", lease.Shard, fence, taken.Doubts)
	return taken
}
