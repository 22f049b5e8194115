package producer

import (
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// patience is how long a partition may be silent before its entries are set aside.
const patience = 2 * time.Second

// partitionQueue is what is due for one partition. One send at a time keeps its order.
type partitionQueue struct {
	kafkaio.TopicPartition
	queue         []*delivery
	inFlight      int // how many at the queue's start are sent
	inFlightBytes int
	sentAt        time.Time
	stalled       bool
	batcher       kafkaio.Batcher
}

func (s *scheduler) enqueue(d *delivery) {
	to := kafkaio.TopicPartition{Topic: d.message.Topic, Partition: d.message.Partition}
	q := s.partitions[to]
	switch {
	case d.message.Err != nil:
		s.fail(d, d.message.Err)
		return
	case q == nil:
		q = &partitionQueue{TopicPartition: to}
		s.partitions[to], s.ready = q, append(s.ready, q)
	case q.stalled:
		s.fail(d, kafkaio.ErrUnanswered)
		return
	}
	d.state, q.queue = queued, append(q.queue, d)
}

func (s *scheduler) startSends() {
	for i := 0; i < len(s.ready); i++ { // a dead letter may add one
		if q := s.ready[i]; s.tidy(q) {
			batch := s.nextBatch(q, len(q.queue))
			s.sending, s.out.sends = append(s.sending, q), append(s.out.sends, send{batch, s.deadlineOf(q.queue[:q.inFlight])})
		}
	}
	clear(s.ready)
	s.ready = s.ready[:0]
}

// tidy takes from an idle queue what may no longer go, and forgets the queue if that is all.
func (s *scheduler) tidy(q *partitionQueue) (anyLeft bool) {
	q.queue = slices.DeleteFunc(q.queue, func(d *delivery) bool {
		expired := d.state != dropped && s.hasExpired(d)
		if expired {
			s.expire(d)
		}
		return expired || d.state == dropped
	})
	if s.keepPermitted(q); len(q.queue) == 0 {
		delete(s.partitions, q.TopicPartition)
	}
	return len(q.queue) > 0
}

// nextBatch marks the start of the queue as sent. Its timestamp is before no fire time, even if the clock trails Redis's.
func (s *scheduler) nextBatch(q *partitionQueue, most int) kafkaio.MessageBatch {
	messages := q.batcher.Next(most, func(i int) *kafkaio.Message { return &q.queue[i].message })
	timestamp := s.now.redis.UnixMilli()
	q.inFlight, q.inFlightBytes, q.sentAt = len(messages), 0, s.now.local
	for _, d := range q.queue[:q.inFlight] {
		q.inFlightBytes += d.size
		d.state, timestamp = sent, max(timestamp, d.fireAt)
	}
	return kafkaio.MessageBatch{Messages: messages, Timestamp: time.UnixMilli(timestamp)}
}

func (e written) apply(s *scheduler) {
	q := s.partitions[e.to]
	s.sending = slices.DeleteFunc(s.sending, func(other *partitionQueue) bool { return other == q })
	if kafkaio.MayBeWritten(e.err) {
		for _, d := range q.queue[e.count:q.inFlight] {
			d.shard.unsureOf[d.Target] = max(d.shard.unsureOf[d.Target], d.fireAt, d.Arrival-shard.ArrivalSlack)
		}
	}
	s.settle(q, e.count, q.batcher.Failed(e.err, q.inFlight-e.count, len(q.queue)-e.count), e.err)
}

// settle ends a queue's batch: its first count are in Kafka, the queue's next have failed, and the batch's others go again.
func (s *scheduler) settle(q *partitionQueue, count, failed int, err error) {
	s.ready = append(s.ready, q)
	for _, d := range q.queue[:count] {
		s.acknowledge(d)
	}
	rest, unwritten := q.queue[count:], q.inFlight-count
	q.queue, q.inFlight, q.stalled = slices.Clone(rest[failed:]), 0, false
	for i, d := range rest[:max(failed, unwritten)] {
		switch {
		case d.state == dropped:
		case i < failed:
			s.fail(d, err)
		case s.maySend(d.shard):
			d.state = queued
		default:
			d.shard.drop(d)
		}
	}
	if unwritten > 0 {
		// Some that were sent have been dropped, after those behind them were queued.
		for _, d := range q.queue {
			if d.state == queued && d.shard.isBlocked(d) {
				d.shard.drop(d)
			}
		}
	}
}

// acknowledge takes a delivery that is in Kafka, perhaps with its event.
func (s *scheduler) acknowledge(d *delivery) {
	if !d.letter && d.note == nil {
		s.outage = outage{}
	}
	if !d.announced {
		if e, wanted := s.eventOf(d); wanted {
			d.state, s.out.announce.events, s.out.announce.deliveries = announcing, append(s.out.announce.events, e), append(s.out.announce.deliveries, d)
			return
		}
	}
	s.finish(d, d.outcome())
}

// finish marks the occurrence as done with. Its lane is no longer held, and a delivery ends the lane's trouble.
func (s *scheduler) finish(d *delivery, o outcome) {
	// Events can be answered out of order, and an earlier occurrence left in hand would hide its loop from reads.
	if d.previous != nil && d.previous.state == announcing {
		s.finish(d.previous, d.previous.outcome())
	}
	sh := d.shard
	d.state, s.out.reports = finished, append(s.out.reports, report{outcome: o, delivery: d})
	sh.finished++
	if d.Trouble != nil && !sh.blocked[d.lane] {
		trouble := *d.Trouble
		trouble.RetryAt = 0
		if o == delivered || d.Target == "" {
			trouble = shard.Trouble{}
		}
		sh.setTrouble(d.lane, trouble)
		sh.next = min(sh.next, d.fireAt)
	}
	if d.Again != 0 {
		sh.next = min(sh.next, d.Again)
	}
}

// checkSends sets aside what a silent partition holds up. The send itself is not given up, since
// only the producer that made it can repeat it without a duplicate; except when there is no more time.
func (s *scheduler) checkSends() {
	s.stalledBytes = 0
	for _, q := range s.sending {
		if !q.stalled && (!s.reached(q.sentAt.Add(patience)) || !s.reached(s.throttledUntil.Add(patience))) {
			break
		}
		if !q.stalled {
			s.stall(q)
		}
		s.stalledBytes += q.inFlightBytes
		if q.Topic != s.eventMessage.Topic {
			s.outage.prolong(s.now.local)
		}
	}
	if s.stopping() && len(s.sending) > 0 {
		newest := s.sending[len(s.sending)-1]
		s.out.abort = s.out.abort || s.reached(s.stoppedAt.Add(patience)) && s.reached(newest.sentAt.Add(drainTimeout))
	}
}

func (s *scheduler) stall(q *partitionQueue) {
	q.stalled = true
	for i, d := range q.queue {
		if d.state != dropped {
			s.fail(d, kafkaio.ErrUnanswered)
		}
		if i < q.inFlight {
			d.state = sent
		}
	}
}
