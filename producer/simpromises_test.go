package producer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// request is a record on the one request partition.
type request struct {
	entry.Entry
	tag       string
	runs      int64
	every     int64
	stoppedAt int64    // by a cancel, or 0
	stops     *request // of a schedule's first cancel
	// givenUp means that a dead letter was made of it, though perhaps never written.
	givenUp bool
	// movedTo is the run to which a former owner has moved a loop. The runs before repeatsBefore may then go again.
	movedTo, repeatsBefore int64
}

// write is a record that Kafka has appended.
type write struct {
	*request
	run, due int64
	at       time.Time
	letter   bool
	// reason is a dead letter's, if it has expired.
	reason string
}

func (r *request) due(run int64) int64 { return r.Due + (run-1)*r.every }

func (r *request) expiresAt(run int64) int64 { return max(r.due(run), r.Timestamp) + r.ExpireAfter }

func (w *world) sendRequest() {
	now, offset := w.now.UnixMilli(), int64(len(w.requests))
	r := &request{tag: pick(w, "p", "q", "r"), runs: 1}
	r.Entry = entry.Entry{ID: fmt.Sprintf("{%s}%d", r.tag, offset), Offset: offset, Timestamp: now, Arrival: now}
	w.requests = append(w.requests, r)
	if victim := w.requests[w.random.Int64N(offset+1)]; victim.Kind == entry.Schedule && victim != r && w.oneIn(5) {
		if victim.stoppedAt == 0 {
			r.stops = victim
		}
		r.Kind, r.ID, victim.stoppedAt = entry.Cancel, victim.ID, cmp.Or(victim.stoppedAt, now)
		w.logf("%s is cancelled", r.ID)
		return
	}

	// Due times cluster, so that reads, sends and faults meet several at once.
	r.Target, r.Partition, r.Run = pick(w, "a", "a", "b"), w.random.Int32N(simPartitions), 1
	r.Due = (now+w.random.Int64N(4000)-500)/400*400 + w.random.Int64N(60)
	switch w.random.IntN(12) {
	case 0:
		r.Value = []byte(poison)
	case 1, 2:
		r.runs, r.every = 2+w.random.Int64N(4), pick[int64](w, 7, 30, 400)
		r.Loop = &delay.Loop{Every: time.Duration(r.every) * time.Millisecond, Times: r.runs, AllMissed: true}
	}
	if w.oneIn(5) {
		r.ExpireAfter = pick[int64](w, 20, 700, 2500)
	}
	w.logf("%s is scheduled for %s/%d at %d ms, %d times every %d ms, expiring after %d ms %s",
		r.ID, r.Target, r.Partition, r.Due-simStart.UnixMilli(), r.runs, r.every, r.ExpireAfter, r.Value)
}

func (w *world) describe(m *kafkaio.Message) write {
	values := make(map[string]string)
	for _, h := range m.Headers {
		values[h.Key] = string(h.Value)
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(values[name][strings.LastIndex(values[name], "/")+1:], 10, 64)
		return n
	}
	got := write{request: w.requests[number(delay.HeaderDelayedSource)], run: number(delay.HeaderDelayedRun), due: number(delay.HeaderDelayedDue), at: w.now, letter: m.Topic == deadTopic}
	if values[delay.HeaderErrorCode] == string(delay.CodeExpired) {
		got.reason = values[delay.HeaderError]
	} else if isLast := got.Loop != nil && got.run == got.runs; isLast != (values[delay.HeaderDelayedLast] == "true") {
		w.violate("%s run %d is wrong about being the last", got.ID, got.run)
	}
	return got
}

// checkSend checks what is promised of the moment at which a batch is handed to the producer.
func (w *world) checkSend(from *instance, batch []*kafkaio.Message) {
	target, now := batch[0].Topic, w.now.UnixMilli()
	if target == eventsTopic {
		return
	}
	policy := w.policies[target]
	// An instance that has been frozen may not have looked at the policies since.
	knownBy := min(now, cmp.Or(from.frozenAt, now)) - shard.PolicyDelay.Milliseconds()
	if now > from.frozenTill.Add(shard.PolicyDelay).UnixMilli() {
		knownBy = now - shard.PolicyDelay.Milliseconds()
	}
	for _, m := range batch {
		got := w.describe(m)
		w.sentAt[target] = slices.DeleteFunc(w.sentAt[target], func(at time.Time) bool { return w.now.Sub(at) >= time.Second })
		// What a refused batch or an aborted transaction had is sent again with the same permit.
		if !w.counted[m] && policy.RateAt < knownBy {
			w.sentAt[target], w.counted[m] = append(w.sentAt[target], w.now), true
		}
		limited, count := policy.Rate > 0 && policy.RateAt < knownBy-1000 && w.rollbacks == 0, float64(len(w.sentAt[target]))
		limited = limited && (from.frozenAt == 0 || policy.RateAt < from.frozenAt-shard.PolicyDelay.Milliseconds() || w.now.Sub(from.frozenTill) > shard.PolicyDelay+time.Second)
		w.seen["limit reached"] = w.seen["limit reached"] || limited && count >= policy.Rate
		switch {
		case policy.Paused && policy.PausedAt < knownBy:
			w.violate("%s was sent to a paused target", got.ID)
		case limited && count > 1.2*policy.Rate+1:
			w.violate("%s is number %v in a second, over the limit", got.ID, count)
		case !got.letter && got.ExpireAfter != 0 && got.expiresAt(got.run) < now-from.clockLag.Milliseconds()-1:
			w.violate("%s was sent after it had expired", got.ID)
		}
	}
}

func (w *world) checkExpired(got write) {
	unsure, after := strings.Contains(got.reason, "a fault hides"), w.now.Sub(time.UnixMilli(got.expiresAt(got.run)))
	w.seen["expired unsure"] = w.seen["expired unsure"] || unsure
	w.seen["expired in a pause"] = w.seen["expired in a pause"] || w.policies[got.Target].Paused
	switch {
	case got.ExpireAfter == 0 || after <= 0:
		w.violate("%s has not expired", got.ID)
	case w.faults == 0 && (unsure || after > time.Second):
		w.violate("with no fault, the letter of %s says %q after %s", got.ID, got.reason, after)
	case !unsure && !w.seen["handover undone"] && slices.ContainsFunc(w.writes, func(each write) bool { return each.request == got.request && each.run == got.run && !each.letter }):
		w.violate("%s run %d had gone, and its letter denies it", got.ID, got.run)
	}
}

// noteWrite checks the promises that one record can break.
func (w *world) noteWrite(from *instance, m *kafkaio.Message, timestamp time.Time) {
	if m.Topic == eventsTopic {
		w.noteEvent(m.Key, m.Value)
		return
	}
	got := w.describe(m)
	w.logf("instance %d writes %s run %d to %s/%d", from.number, got.ID, got.run, m.Topic, m.Partition)
	w.seen["dead letter"] = w.seen["dead letter"] || got.letter

	switch late := w.now.Sub(time.UnixMilli(max(got.due, got.Arrival))); {
	case got.due != got.request.due(got.run) || got.run > got.runs || !got.letter && (m.Topic != got.Target || m.Partition != got.Partition):
		w.violate("%s is malformed", got.ID)
	case min(w.now.UnixMilli(), timestamp.UnixMilli()) < got.due:
		w.violate("%s is early", got.ID)
	case got.stoppedAt != 0 && shard.Allowed(got.stoppedAt) < got.due:
		w.violate("%s went despite a timely cancel", got.ID)
	case !w.exactlyOnce && from.replaced && w.rollbacks == 0:
		w.violate("%s was sent by an instance that had lost its shard", got.ID)
	case got.reason != "":
		w.checkExpired(got)
	case got.letter && string(got.Value) != poison && !w.seen["missing "+got.Target]:
		w.violate("%s became a dead letter for no reason", got.ID)
	case w.faults == 0 && late > time.Second && w.policies[got.Target] == shard.Policy{}:
		w.violate("%s is %s late with no fault", got.ID, late)
	}
	for _, earlier := range slices.Backward(w.writes) {
		if earlier.request == got.request && earlier.run == got.run {
			if w.seen["duplicate"] = true; w.exactlyOnce || got.run >= got.repeatsBefore && !slices.ContainsFunc(w.upsets, func(at time.Time) bool { return !at.Before(earlier.at) }) {
				w.violate("%s run %d is a duplicate that no fault allows", got.ID, got.run)
			}
			if got.reason != "" {
				w.writes = append(w.writes, got) // it stands for the later runs that had expired
			}
			return
		}
	}
	w.checkOrder(got)
	w.writes = append(w.writes, got)
}

func (w *world) checkOrder(got write) {
	if got.ExpireAfter != 0 && got.run > 1 {
		return // it may follow an occurrence that expired
	}
	if got.stoppedAt != 0 && w.rollbacks > 0 {
		return // a cancel that was not timely won at first, and the rollback undid that
	}
	if w.seen["missing "+got.Target] && got.givenUp {
		return // its target came back before its dead letter was written
	}
	for _, before := range w.writes {
		sameLine := !got.letter && !before.letter && before.tag == got.tag && before.Target == got.Target && before.Partition == got.Partition
		// It is sure to have been stored in time only if it was requested first, or delivery had to wait for it.
		known := got.Offset <= before.Offset || shard.Allowed(got.Timestamp) < before.due
		if sameLine && known && cmp.Or(cmp.Compare(got.due, before.due), cmp.Compare(got.Offset, before.Offset)) < 0 {
			w.violate("%s run %d is out of order, after %s run %d", got.ID, got.run, before.ID, before.run)
		}
	}
}

func (w *world) checkNothingLost() {
	for _, r := range w.requests {
		for run := int64(1); run <= r.runs && r.Kind == entry.Schedule; run++ {
			switch {
			case slices.ContainsFunc(w.writes, func(each write) bool { return each.request == r && each.run == run }):
			case slices.ContainsFunc(w.writes, func(each write) bool {
				return each.request == r && each.run < run && each.reason != "" && each.at.UnixMilli() > r.expiresAt(run)
			}): // it had expired too
			case r.stoppedAt != 0:
				w.seen["cancel won"] = true
			default:
				w.violate("%s run %d is lost", r.ID, run)
			}
		}
	}
}
