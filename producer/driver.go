package producer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	releaseTimeout = time.Second
	// takingGrace lets a shard that is being taken at a stop be released. Otherwise it would pass for a crash.
	takingGrace = time.Second
)

// driver does the scheduler's I/O for one generation.
type driver struct {
	*Poller
	assignment shard.Assignment
	guard      *guard
	rules      rules // the Poller's, and the generation's
	calls      sync.WaitGroup
	lines      [lineKinds]*kafkaio.Line
	// policiesAt is when a look at the policies began whose result the scheduler has been sent.
	policiesAt atomic.Pointer[time.Time]

	// sweeping has the shards in which a cancel-all has work left.
	sweeping    [entry.Shards]atomic.Bool
	sweepWanted chan struct{}

	mu     sync.Mutex
	posted []event
}

func newDriver(p *Poller, assignment shard.Assignment) *driver {
	return &driver{Poller: p, rules: p.rules, assignment: assignment, sweepWanted: make(chan struct{}, 1), guard: &guard{
		limit: p.cancelGuard, assignment: assignment, status: p.store.Status, setUnguarded: p.setUnguarded, log: p.log, alerted: make(chan struct{}, 1),
	}}
}

func (d *driver) run(ctx context.Context) error {
	// Polls outlast ctx, to record what is in flight when it ends.
	draining, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	taking, stopTaking := context.WithCancel(draining)
	defer stopTaking()
	alarm := newAlarm(d.wake)
	rules := &d.rules
	rules.alone, rules.requestTopics, rules.eventMessage = d.assignment.Alone, d.assignment.Topics, d.events.Message(nil)
	if d.journal != nil {
		transactor := d.openLines(ctx)
		defer transactor.Close()
		rules.exactlyOnce, rules.hopeless = true, transactor.Hopeless
	}
	defer d.calls.Wait()
	defer alarm.close()
	defer giveUp()
	defer stop()
	d.calls.Go(func() { d.guard.run(ctx) })
	d.calls.Go(func() { d.publisher.Connect(ctx) })
	d.calls.Go(func() { d.followPolicies(ctx) })
	d.calls.Go(func() { d.runSweeps(ctx) })
	context.AfterFunc(ctx, func() {
		d.post(stopped{})
		time.AfterFunc(takingGrace, stopTaking)
	})

	for s := newScheduler(*rules, d.assignment.Shards); ; <-d.wake {
		events := d.takeEvents()
		now := clock{d.store.Now(), time.Now()}
		out := s.step(now, events...)

		d.writeUntil.Store(&out.writeUntil)
		if out.abort {
			d.publisher.Abort()
		}
		for _, each := range out.sends {
			d.send(each)
		}
		d.transact(taking, &out)
		if a := out.announce; len(a.events) > 0 {
			d.events.Add(a.events, func() { d.post(announced{a.deliveries}) })
		}
		if len(out.claim) > 0 {
			d.calls.Go(func() { d.post(d.claim(taking, out.claim)) })
		}
		for _, polls := range out.polls {
			d.calls.Go(func() { d.post(d.poll(draining, polls)) })
		}
		d.report(out.reports, now.redis)
		if out.done {
			brief, cancel := context.WithTimeout(draining, releaseTimeout)
			d.store.Release(brief, out.release)
			cancel()
			return s.fatal
		}
		h := s.health()
		if d.showHealth(h); h.held {
			d.guard.alert()
		}
		// Even an idle scheduler steps now and then, for its health to stay true.
		wait := min(out.wait, lonePollInterval)
		d.wakeAt.Store(now.redis.Add(wait + readLead).UnixMilli())
		alarm.set(now.local.Add(wait))
	}
}

func (d *driver) post(e event) {
	d.mu.Lock()
	d.posted = append(d.posted, e)
	d.mu.Unlock()
	signal(d.wake)
}

func (d *driver) takeEvents() []event {
	d.wakeAt.Store(shard.Never) // an arrival from now on is not seen by this step
	d.mu.Lock()
	events := append(d.posted, throttled{d.kafka.Throttle(kafkaio.ThrottleProduce).Until}, eventsSwitched{d.events.On()})
	d.posted = nil
	d.mu.Unlock()
	for _, n := range d.assignment.Shards {
		if fireAt := d.arrivals[n].Swap(shard.Never); fireAt != shard.Never {
			events = append(events, arrived{n, fireAt})
		}
	}
	return events
}

func (d *driver) send(s send) {
	d.publisher.Send(s.MessageBatch, s.deadline, func(count int, err error) { d.post(written{s.To(), count, err}) })
}

func (d *driver) claim(ctx context.Context, shards []int) (e claimed) {
	if e.shards, e.err = d.store.Claim(ctx, shards, d.assignment.Watched, d.assignment.Group.Confirm); len(e.shards) > 0 {
		// An old snapshot brings finished entries back, and only the marks tell them apart.
		e.marks, e.err = d.assignment.Group.Marks(ctx)
	}
	if len(e.shards) > 0 && e.err == nil {
		e.policies, e.err = d.policies.LoadPolicies(ctx)
	}
	if e.err != nil && ctx.Err() == nil && !shard.IsClosed(e.err) {
		d.log.Complain("waiting to take shards for delivery")(e.err)
	}
	d.guard.restart(shards...)
	return e
}
