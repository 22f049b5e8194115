package producer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// pollInterval is how soon another instance's arrivals, and a frontier that has moved, are seen.
	pollInterval = 50 * time.Millisecond
	// lonePollInterval serves an instance that is told of every arrival.
	lonePollInterval = time.Second

	// Passes overlap, so that Redis, the bridge and Kafka all work at once.
	maxPasses = 4
	// Without a backlog, a pass waits this long for the one before. Many small
	// passes at once would cost more CPU, and so more lateness, than they save.
	overlapAfter = 5 * time.Millisecond
	// maxBusyShards is how many shards with a backlog share a pass.
	maxBusyShards = 4
	// An entry over readBytes gets a pass of its own, and few of those run at a time.
	readBytes      = 256 << 10
	maxLargePasses = 2
	// maxStragglers bounds what one shard has waiting for slow brokers.
	maxStragglers = 4 * shard.BatchLimit
)

// owned is the poller's knowledge of one shard. Only the term's goroutine touches it.
type owned struct {
	lease shard.Lease // its Owner is empty until the shard is claimed
	done  map[entry.Source]entry.Done

	next       int64 // the earliest fire time that a read could return
	batchSize  int
	backlog    bool
	large      bool
	busySince  time.Time // zero unless a pass has the shard
	stragglers []entry.Member
	baton      *baton // of a pass that is still publishing

	err       error
	heldSince time.Time // zero unless the frontier is behind the clock
	full      bool
}

// term is delivery for one generation of the consumer group.
type term struct {
	*instance.Instance
	poller *Poller
	tenure shard.Tenure
	guard  *guard
	shards map[int]*owned

	// events carries results from other goroutines, to be applied by the term's own.
	events      chan func()
	helpers     sync.WaitGroup
	passes      int
	largePasses int
	claiming    bool
	polledAt    time.Time
	startedAt   time.Time // of the latest pass
	unusedAt    time.Time // when reading ahead was last wasted
	fatal       error
	// waiting asks the passes that have read ahead to end, since other shards are due.
	waiting atomic.Bool
}

func newTerm(p *Poller, tenure shard.Tenure) *term {
	t := &term{
		Instance: p.bridge, poller: p, tenure: tenure, guard: newGuard(p.bridge, tenure),
		shards: make(map[int]*owned), events: make(chan func(), 2*entry.Shards),
	}
	for _, n := range tenure.Shards {
		t.shards[n] = &owned{lease: shard.Lease{Shard: n}, batchSize: shard.BatchLimit, heldSince: neverFree}
	}
	return t
}

// run starts passes until ctx ends. The passes themselves run under inFlight.
func (t *term) run(ctx, inFlight context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t.Metrics.Shards.Set(float64(len(t.shards)))
	t.helpers.Go(func() { t.guard.run(ctx) })

	timer := time.NewTimer(0)
	defer timer.Stop()
	for t.fatal == nil && ctx.Err() == nil {
		t.claim(ctx)
		timer.Reset(t.startPasses(inFlight))
		t.publishHealth()
		select {
		case <-ctx.Done():
		case <-timer.C:
		case <-t.poller.wake:
		case apply := <-t.events:
			apply()
		}
		for len(t.events) > 0 {
			(<-t.events)()
		}
	}
	return t.fatal
}

func (t *term) drain() {
	go func() {
		t.helpers.Wait()
		close(t.events)
	}()
	for apply := range t.events {
		apply()
	}
	t.clearHealth()
}

// claim takes the shards that have no lease: all at first, and later any that
// was fenced, which a rollback of Redis also does.
func (t *term) claim(ctx context.Context) {
	var unclaimed []int
	for _, n := range t.tenure.Shards {
		if t.shards[n].lease.Owner == "" && !t.claiming {
			unclaimed = append(unclaimed, n)
		}
	}
	if len(unclaimed) == 0 {
		return
	}
	t.claiming = true
	t.helpers.Go(func() {
		leases, err := t.Store.Claim(ctx, unclaimed, t.tenure.Watched, t.tenure.Group.Confirm)
		var done map[entry.Source]entry.Done
		if err == nil {
			// An old snapshot brings finished entries back, and only the marks tell them apart.
			done, err = t.tenure.Group.Done(ctx)
		}
		if err != nil {
			leases = nil
			if ctx.Err() == nil {
				t.Complain("waiting to take shards for delivery")(err)
			}
			backoff.Sleep(ctx, 4*pollInterval)
		}
		t.events <- func() {
			t.claiming = false
			t.noteFatal(err)
			for _, lease := range leases {
				s := t.shards[lease.Shard]
				s.lease, s.done, s.next, s.err = lease, done, 0, nil
				t.guard.restart(lease.Shard)
			}
		}
	})
}

func (t *term) noteFatal(err error) {
	if errors.Is(err, entry.ErrNewerFormat) {
		t.fatal = err
	}
}

// startPasses hands the shards that are due to passes, and returns how long to sleep.
func (t *term) startPasses(ctx context.Context) time.Duration {
	t.poller.wakeAt.Store(shard.Never)
	now := t.Store.Now()
	interval := t.pollInterval()
	if time.Since(t.polledAt) >= interval {
		t.polledAt = time.Now()
		for _, s := range t.shards {
			s.next = min(s.next, now.UnixMilli())
		}
	}

	var idle []*owned
	backlog := false
	for n, s := range t.shards {
		if s.lease.Owner != "" && s.busySince.IsZero() && len(s.stragglers) < maxStragglers {
			s.next = min(s.next, t.poller.arrivals[n].Swap(shard.Never))
			idle, backlog = append(idle, s), backlog || s.backlog
		}
	}
	slices.SortFunc(idle, func(a, b *owned) int { return cmp.Compare(a.next, b.next) })
	var lead, ahead int64
	if !backlog && time.Since(t.unusedAt) > aheadRest {
		lead, ahead = readLead.Milliseconds(), readAhead.Milliseconds()
	}

	// Once one shard is due, those that soon will be go with it.
	var due []*owned
	if len(idle) > 0 && idle[0].next <= now.UnixMilli()+lead {
		for len(idle) > 0 && idle[0].next <= now.UnixMilli()+ahead {
			due, idle = append(due, idle[0]), idle[1:]
		}
	}
	wakeAt := now.Add(interval - time.Since(t.polledAt))
	if len(idle) > 0 && idle[0].next-lead <= wakeAt.UnixMilli() {
		wakeAt = time.UnixMilli(idle[0].next - lead)
	}
	wait := overlapAfter - time.Since(t.startedAt)
	if t.waiting.Store(len(due) > 0 && t.passes > 0); t.waiting.Load() && wait > 0 && !backlog {
		due, wakeAt = nil, now.Add(wait)
	}
	for t.passes < maxPasses {
		var group []*owned
		if group, due = t.nextGroup(due); len(group) == 0 {
			break
		}
		t.start(ctx, group, ahead)
	}
	t.poller.wakeAt.Store(wakeAt.UnixMilli() + lead)
	return wakeAt.Sub(now)
}

func (t *term) pollInterval() time.Duration {
	for _, s := range t.shards {
		if !t.tenure.Alone || !s.heldSince.IsZero() || s.err != nil {
			return pollInterval
		}
	}
	return lonePollInterval
}

// nextGroup takes the shards for one pass from due.
func (t *term) nextGroup(due []*owned) (group, rest []*owned) {
	busy := 0
	for i, s := range due {
		switch {
		case s.large && len(group) == 0 && t.largePasses < maxLargePasses:
			return []*owned{s}, append(rest, due[i+1:]...)
		case s.large || s.backlog && busy == maxBusyShards:
			rest = append(rest, s)
		default:
			if group = append(group, s); s.backlog {
				busy++
			}
		}
	}
	return group, rest
}

func (t *term) start(ctx context.Context, group []*owned, ahead int64) {
	p := &pass{term: t, reads: make([]shard.Read, len(group)), done: make([]map[entry.Source]entry.Done, len(group))}
	for i, s := range group {
		if s.busySince = time.Now(); s.baton != nil && !slices.Contains(p.forerunners, s.baton) {
			p.forerunners = append(p.forerunners, s.baton)
		}
		p.done[i], p.reads[i] = s.done, shard.Read{
			Lease: s.lease, Unguarded: t.guard.unguarded(s.lease.Shard), InFlight: slices.Clone(s.stragglers),
			MaxCount: s.batchSize, MaxBytes: readBytes, AllowLarge: s.large, Ahead: ahead,
		}
	}
	t.startedAt = time.Now()
	if t.passes++; group[0].large {
		t.largePasses++
	}
	t.helpers.Go(func() { p.run(ctx) })
}

// release takes a pass's shards back.
func (t *term) release(reads []shard.Read, results []shardResult) {
	if t.passes--; reads[0].AllowLarge {
		t.largePasses--
	}
	for i := range reads {
		r, s := &reads[i], t.shards[reads[i].Shard]
		s.busySince, s.next, s.backlog, s.large = time.Time{}, shard.Never, false, r.TooLarge
		if s.err = r.Err; r.Err != nil {
			t.readFailed(s)
			continue
		}
		t.noteHold(s, r)
		// What the frontier holds back waits for the next poll.
		if r.Next <= r.Allowed || r.Next > r.Now {
			s.next = r.Next
		}
		s.backlog = s.next <= r.Now
		s.stragglers = append(s.stragglers, results[i].stragglers...)
		if s.batchSize = min(2*s.batchSize, shard.BatchLimit); results[i].cutAt > 0 {
			// Reading far past a loop that is due again would be wasted.
			s.batchSize = min(2*results[i].cutAt, shard.BatchLimit)
		}
		t.finished(r.Lease, results[i])
	}
}

func (t *term) readFailed(s *owned) {
	t.guard.restart(s.lease.Shard)
	t.noteFatal(s.err)
	if !errors.Is(s.err, shard.ErrFenced) {
		t.Complain("cannot read what is due")(s.err)
		return
	}
	t.Nag.Warn("fenced: a shard has another owner or Redis was rolled back; it is taken again only if the group still gives it to this instance",
		zap.Int("shard", s.lease.Shard))
	s.lease.Owner = ""
}

// finished notes a finish that was made under the given lease.
func (t *term) finished(lease shard.Lease, result shardResult) {
	s := t.shards[lease.Shard]
	// As an arrival, since the shard may be in another pass by now.
	t.poller.Arrived(lease.Shard, result.again)
	if result.finishes > 0 && s.lease.Owner == lease.Owner {
		// If the count has not risen, Redis went back, and the next read must be refused.
		s.lease.Finishes = max(s.lease.Finishes, lease.Finishes+1, result.finishes)
	}
}

// landed notes that a pass's stragglers are finished.
func (t *term) landed(lease shard.Lease, members []entry.Member, result shardResult) {
	s := t.shards[lease.Shard]
	s.stragglers = slices.DeleteFunc(s.stragglers, func(m entry.Member) bool { return slices.Contains(members, m) })
	t.finished(lease, result)
}
