package producer

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/events"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const deadTopic = "dead"

// instance stands in for the driver, and for the process around it.
type instance struct {
	*world
	number     int
	scheduler  *scheduler
	writeUntil time.Time
	clockLag   time.Duration
	wakeAt     time.Time
	frozenAt   int64
	frozenTill time.Time
	unwritten  []events.Event
	written    int // events

	leaving, expelled, ended bool
	// replaced means that another took its shards while it was frozen.
	replaced bool
}

func (w *world) startInstance() {
	r := rules{composer: composer{deadLetterTopic: deadTopic, retryFor: pick(w, 0, 3*time.Second, time.Hour)}, alone: !w.oneIn(4), trust: simTrust, exactlyOnce: w.exactlyOnce}
	r.hopeless, r.eventMessage = w.kafka.hopeless, kafkaio.Message{Topic: eventsTopic, Partition: kafkaio.ByKey}
	in := &instance{world: w, number: len(w.instances), clockLag: w.upTo(3 * time.Millisecond), scheduler: newScheduler(r, []int{0, 1})}
	w.instances = append(w.instances, in)
	w.logf("instance %d starts", in.number)
	in.step(eventsSwitched{true})
	in.followPolicies()
}

func (in *instance) followPolicies() {
	in.later(policyInterval, func() {
		if policies := in.policies; !maps.Equal(policies, in.scheduler.policies) {
			in.later(in.latency(), func() { in.step(steered{policies}) })
		}
		in.followPolicies()
	})
}

// later runs something in the instance's process, so not while that is frozen or once it has ended.
func (in *instance) later(d time.Duration, run func()) {
	in.after(d, func() {
		if in.now.Before(in.frozenTill) {
			in.later(in.frozenTill.Sub(in.now)+in.upTo(time.Millisecond), run)
		} else if !in.ended {
			run()
		}
	})
}

func (in *instance) step(events ...event) {
	out := in.scheduler.step(clock{in.now.Add(-in.clockLag), in.now}, events...)
	in.writeUntil = out.writeUntil
	in.noteLetters(out.reports)
	if out.abort {
		in.kafka.abort(in)
	}
	for _, each := range out.sends {
		in.checkSend(in, each.Messages)
		in.kafka.send(in, each)
	}
	if a := out.announce; len(a.events) > 0 {
		in.unwritten = append(in.unwritten, a.events...)
		queued := in.written + len(in.unwritten)
		in.later(in.latency(), func() {
			// Events are written in order, though the answers can overtake each other.
			count := max(queued-in.written, 0)
			in.announce(in.unwritten[:count])
			in.unwritten, in.written = in.unwritten[count:], in.written+count
			in.later(in.latency(), func() { in.step(announced{a.deliveries}) })
		})
	}
	for _, t := range out.end {
		in.journal.end(in, t)
	}
	for _, t := range out.begin {
		in.journal.begin(in, t)
	}
	for _, lease := range out.replay {
		in.later(in.latency(), func() { in.journal.take(in, lease) })
	}
	if shards := out.claim; len(shards) > 0 {
		in.later(in.latency(), func() { in.claim(shards) })
	}
	for _, polls := range out.polls {
		in.later(in.latency(), func() { in.poll(polls) })
	}
	for _, r := range out.reports {
		in.seen["skipped"] = in.seen["skipped"] || r.outcome == skipped
	}
	if in.ended = out.done; out.done {
		in.redis.release(out.release)
		if in.logf("instance %d has stopped", in.number); !in.expelled {
			in.startInstance()
		}
		return
	}
	if out.wait <= 0 {
		in.violate("the scheduler would never sleep")
	}
	if at := in.now.Add(out.wait); !in.wakeAt.After(in.now) || at.Before(in.wakeAt) {
		in.wakeAt = at
		in.later(out.wait, func() {
			if in.wakeAt.Equal(at) {
				in.step()
			}
		})
	}
}

// noteLetters also looks at the reports, since a letter that fails at once is no longer in hand.
func (in *instance) noteLetters(reports []report) {
	note := func(d *delivery) { in.requests[d.Offset].givenUp = in.requests[d.Offset].givenUp || d.letter }
	for _, r := range reports {
		note(r.delivery)
	}
	for _, sh := range in.scheduler.shards {
		for _, d := range sh.hand {
			note(d)
		}
	}
}

func (in *instance) claim(shards []int) {
	if in.expelled {
		in.step(claimed{err: errors.New("the generation is over")})
		return
	}
	for _, other := range in.instances {
		other.replaced = other.replaced || in.now.Before(other.frozenTill)
		if other.expelled && !other.ended {
			in.upsets = append(in.upsets, in.now.Add(simTrust))
		}
	}
	in.journal.fenceOthers(in)
	e := in.redis.claim(in, shards)
	in.later(in.latency(), func() { in.step(e) })
}

func (in *instance) poll(polls []*poll) {
	for _, p := range polls {
		if lost := p.finish; in.faults > 0 && in.oneIn(10) {
			in.logf("the reply to a finish is lost")
			in.redis.finish(&lost)
		}
		in.redis.finish(&p.finish)
		in.seen["loop barred"] = in.seen["loop barred"] || len(p.read.Busy) > 0
	}
	e := polled{polls: polls, readAt: in.now}
	in.later(in.latency(), func() {
		routes := in.kafka.routes()
		e.deadLetters = routes[deadTopic]
		for _, p := range polls {
			if p.read.Lease = p.finish.Lease; p.read.Owner != "" {
				in.redis.read(&p.read)
			}
			if p.mayRetake || slices.ContainsFunc(p.read.Items, func(item shard.Item) bool { return p.doubts.Cover(&item.Entry) }) {
				p.read.Items, p.read.Err = nil, errInDoubt
			}
			in.seen["fenced"] = in.seen["fenced"] || errors.Is(p.read.Err, shard.ErrFenced)
			in.scheduler.prepare(p, routes)
			in.seen["caught up"] = in.seen["caught up"] || len(p.deliveries) > len(p.read.Items)
			in.redis.vouch(p)
			wanted := p.wantedPermits()
			in.redis.reserve(wanted)
			p.grant(wanted)
		}
		in.later(in.latency(), func() { in.step(e) })
	})
}

func (in *instance) mayWrite() bool {
	return !in.now.Before(in.frozenTill) && (in.writeUntil.IsZero() || in.now.Before(in.writeUntil))
}

func (in *instance) answer(batch []*kafkaio.Message, count int, err error) {
	in.step(written{kafkaio.TopicPartition{Topic: batch[0].Topic, Partition: batch[0].Partition}, count, err})
}

func (in *instance) stop() {
	in.logf("instance %d is told to stop", in.number)
	in.leaving = true
	in.later(0, func() { in.step(stopped{}) })
}

func (in *instance) crash() {
	in.logf("instance %d crashes", in.number)
	in.leaving, in.ended, in.upsets = true, true, append(in.upsets, in.now.Add(simSession))
	in.after(simSession, in.startInstance)
}

// pause freezes the instance. After a session the group gives its shards to another, and tells it late.
func (in *instance) pause(lasts time.Duration) {
	if in.now.Before(in.frozenTill) {
		return
	}
	in.logf("instance %d is frozen for %s", in.number, lasts)
	in.frozenAt = cmp.Or(in.frozenAt, in.now.UnixMilli())
	if in.frozenTill = in.now.Add(lasts); lasts < simSession+time.Second {
		return
	}
	in.leaving = true
	in.after(simSession, func() {
		in.expelled, in.upsets = true, append(in.upsets, in.now)
		in.startInstance()
	})
	in.later(lasts+in.upTo(time.Second), func() { in.step(stopped{}) })
}
