package producer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	claimRetry = 100 * time.Millisecond
	// fetchLead is how long before the scheduler's first step its generation's first fetches may have begun.
	fetchLead = 100 * time.Millisecond
	// drainTimeout is how long a send is waited for once the generation is
	// over. It is shorter than the group waits for a member.
	drainTimeout = 20 * time.Second
)

// scheduler makes every decision of delivery for one generation of the
// consumer group. It has no I/O and no clock: see step.
//
// An entry that has been read is in hand until Redis has recorded what became of it:
//
//	waiting ─ due ─► queued ─ its partition is free ─► sent ─ acknowledged ─► finished
//	   └────────────────┴───── failed, or out of date ───┴─► dropped, to be read again
type scheduler struct {
	rules
	shards     []*shardState
	partitions map[kafkaio.TopicPartition]*partitionQueue
	// sending has the partitions with a send under way, from the oldest, and ready those that may start one.
	sending, ready []*partitionQueue
	deadLetters    *kafkaio.Route
	policies       shard.Policies
	bytes          int // in hand, or allowed to reads under way
	stalledBytes   int // the part of bytes in sends that have no answer
	turn           int
	eventsOn       bool
	beganAt        int64

	lines    [lineKinds]line
	suspects map[kafkaio.TopicPartition]suspicion
	sweptAt  time.Time // the suspects

	claiming       bool
	claimAt        time.Time
	throttledUntil time.Time
	stoppedAt      time.Time
	outage         outage
	fatal          error

	now clock
	out actions
}

// rules are what the scheduler takes from the settings and the assignment.
type rules struct {
	composer
	requestTopics map[entry.TopicTag]string
	exactlyOnce   bool
	// hopeless says why a partition is not worth a transaction, or returns nil.
	hopeless func(kafkaio.TopicPartition) error
	alone    bool // so it is told of every arrival
	// trust is how long after a read nobody else can have taken its shard.
	trust time.Duration
}

// shardState is the scheduler's knowledge of one shard.
type shardState struct {
	lease   shard.Lease // its Owner is empty until the shard is claimed
	marks   map[entry.Source]entry.Marks
	journal shardJournal

	hand    []*delivery
	waiting []*delivery // the part of hand that is not yet due, in order
	// aside has the lanes that may hold unread entries, which their target's main lane must not overtake.
	aside map[shard.Lane]bool
	// blocked has the lanes that something was dropped from or into since the last poll began.
	blocked map[shard.Lane]bool
	// These three are not yet recorded.
	troubles map[shard.Lane]shard.Trouble
	holds    map[shard.Lane]int64
	finished int

	permits       map[string][]shard.Permits // by target, in order
	lastRetry     int64                      // the latest turn that was given to a failing lane
	claimedBefore bool                       // in this generation
	// unsure is a fire time up to which an entry may have gone, though nothing records it.
	unsure int64
	// unsureOf is the same after failed writes, by target, so that one's trouble casts no doubt on another's cancels.
	unsureOf map[string]int64
	// lostAt is as in shard.Claimed.
	lostAt int64
	// since is a time that the frontier has to pass, since Redis may have lost cancels whose events are written.
	since int64
	// ensured means that an ensure may come for a schedule that has just been finished.
	ensured bool

	claimAt    time.Time // after trouble with its journal
	polling    bool
	polledAt   time.Time
	next       int64 // the earliest fire time that a read could return
	nextExpiry int64
	limited    bool // the last read passed over a busy lane
	sweeping   bool // a cancel-all had work left at the last read
	large      int  // bytes that a read needs for one entry

	trustedUntil     time.Time // by the last good read
	readNow, allowed int64     // Redis's time at that read, and the latest fire time that intake allowed
	heldSince        time.Time // zero unless the frontier is behind the clock
	err              error
}

func newScheduler(r rules, shards []int) *scheduler {
	s := &scheduler{rules: r, partitions: make(map[kafkaio.TopicPartition]*partitionQueue), suspects: make(map[kafkaio.TopicPartition]suspicion)}
	for _, n := range shards {
		s.shards = append(s.shards, &shardState{lease: shard.Lease{Shard: n}, blocked: make(map[shard.Lane]bool), unsureOf: make(map[string]int64), heldSince: neverFree})
	}
	return s
}

// step applies the events and returns what to do. The same steps always give the same actions.
func (s *scheduler) step(now clock, events ...event) actions {
	s.now, s.out = now, actions{reports: s.out.reports[:0], announce: announcement{events: s.out.announce.events[:0]}, wait: time.Hour}
	s.beganAt = cmp.Or(s.beganAt, now.redis.UnixMilli())
	for _, sh := range s.shards {
		// Before any event renews the trust: what was read before a pause must not be sent after it.
		if !s.maySend(sh) {
			sh.dropUnsent()
		}
	}
	for _, e := range events {
		e.apply(s)
	}
	for _, sh := range s.shards {
		s.releaseDue(sh)
	}
	if s.exactlyOnce {
		s.startTransactions()
	} else {
		s.checkSends()
		s.startSends()
		s.limitWrites()
	}
	s.startPolls()
	s.startClaim()
	if s.stopping() {
		idle := !s.claiming && !slices.ContainsFunc(s.shards, (*shardState).isBusy) && !slices.ContainsFunc(s.lines[:], func(l line) bool { return l.busy })
		s.out.done = idle || s.reached(s.stoppedAt.Add(drainTimeout+patience))
		s.out.abort = s.out.abort || s.out.done && !idle
		for _, sh := range s.shards {
			if idle && sh.lease.Owner != "" {
				s.out.release = append(s.out.release, shard.Claimed{Lease: sh.lease, Unsure: sh.unsureOfAny()})
			}
		}
	}
	return s.out
}

// reached reports whether a local time has come, and otherwise asks for a step then.
func (s *scheduler) reached(at time.Time) bool {
	wait := at.Sub(s.now.local)
	if wait > 0 {
		s.out.wait = min(s.out.wait, wait)
	}
	return wait <= 0
}

func (s *scheduler) shard(n int) *shardState {
	if at := slices.IndexFunc(s.shards, func(sh *shardState) bool { return sh.lease.Shard == n }); at >= 0 {
		return s.shards[at]
	}
	return nil
}

// shardTime allows for a Cluster, where the shard's own node may be ahead of the clock.
func (s *scheduler) shardTime(sh *shardState) int64 { return max(s.now.redis.UnixMilli(), sh.readNow) }

func (s *scheduler) stopping() bool { return !s.stoppedAt.IsZero() }

func (s *scheduler) maySend(sh *shardState) bool {
	return !s.stopping() && s.now.local.Before(sh.trustedUntil)
}

func (e arrived) apply(s *scheduler) {
	if sh := s.shard(e.shard); sh != nil {
		sh.next = min(sh.next, e.fireAt)
	}
}

func (e throttled) apply(s *scheduler) { s.throttledUntil = e.until }

// What is under way is still seen to its end: stopping between a send and its finish would make a duplicate.
func (stopped) apply(s *scheduler) {
	if !s.stopping() {
		s.stoppedAt = s.now.local
	}
	for _, sh := range s.shards {
		sh.dropUnsent()
	}
}

// startClaim takes the shards that have no lease: all at first, and later any
// that was fenced, which a rollback of Redis also does.
func (s *scheduler) startClaim() {
	var unclaimed []int
	for _, sh := range s.shards {
		if sh.lease.Owner == "" && !sh.isBusy() && s.reached(sh.claimAt) {
			unclaimed = append(unclaimed, sh.lease.Shard)
		}
	}
	if len(unclaimed) > 0 && !s.claiming && !s.stopping() && s.reached(s.claimAt) {
		s.claiming, s.out.claim = true, unclaimed
	}
}

func (e claimed) apply(s *scheduler) {
	s.claiming, s.claimAt = false, s.now.local.Add(claimRetry)
	if e.err != nil {
		s.noteFatal(e.err)
		return
	}
	steered{e.policies}.apply(s)
	everWorked, ensured := false, false
	for _, m := range e.marks {
		everWorked, ensured = everWorked || m.Through > 0, ensured || m.Ensures
	}
	for _, c := range e.shards {
		sh := s.shard(c.Shard)
		sh.ensured, sh.lostAt = sh.ensured || ensured, c.LostAt
		s.noteDoubt(sh, c.Crashed || c.Unowned && everWorked, c.Unsure)
		sh.lease, sh.marks, sh.aside = c.Lease, e.marks, make(map[shard.Lane]bool)
		sh.next, sh.nextExpiry, sh.err, sh.troubles, sh.holds, sh.permits = 0, shard.Never, nil, nil, nil, nil
		for _, lane := range c.Aside {
			sh.aside[lane] = true
		}
		for lane, until := range c.Held {
			s.takeOverHold(sh, lane, until)
		}
		if s.exactlyOnce && !s.stopping() {
			s.startReplay(sh)
		}
	}
}

// noteDoubt works out, for a shard that has just been taken, what may have gone without a record, and which cancels may be missing.
func (s *scheduler) noteDoubt(sh *shardState, upset bool, inherited int64) {
	now, retaken := s.now.redis.UnixMilli(), sh.claimedBefore // so Redis has lost data, or another has had the shard
	sh.claimedBefore, sh.unsure = true, max(sh.unsure, inherited)
	if upset || retaken {
		// A former owner could read ahead until it was fenced.
		sh.unsure = max(sh.unsure, now+readAhead.Milliseconds())
	}
	switch {
	case !s.eventsOn:
		sh.since = 0
	case retaken:
		sh.since = now
	default:
		// Every cancel that a former owner judged was readable before this generation began.
		sh.since = min(sh.unsure, s.beganAt-fetchLead.Milliseconds())
	}
}

// lose gives up a shard's lease. It is taken again once nothing of it is in hand.
func (s *scheduler) lose(sh *shardState) {
	sh.dropUnsent()
	sh.lease.Owner, sh.trustedUntil = "", s.now.local
}

// mayHaveSent reports whether a fault hides if an occurrence has gone. None that was requested after the fault has, however
// overdue it is. An arrival is up to a second ahead of the clock, and says nothing if the timestamp was further ahead.
func (sh *shardState) mayHaveSent(e *entry.Entry, fireAt int64) bool {
	unsure := max(sh.unsure, sh.unsureOf[e.Target])
	if e.Target == "" { // Redis has lost its route
		unsure = sh.unsureOfAny()
	}
	return fireAt <= unsure && (e.Arrival-shard.ArrivalSlack <= unsure || e.Timestamp > e.Arrival)
}

func (sh *shardState) unsureOfAny() int64 {
	return slices.Max(slices.AppendSeq([]int64{sh.unsure}, maps.Values(sh.unsureOf)))
}

func (sh *shardState) isBusy() bool { return sh.polling || len(sh.hand) > 0 || sh.replaying() }

// limitWrites keeps the producer, which retries by itself, from writing for a shard that may have a new owner.
func (s *scheduler) limitWrites() {
	for _, sh := range s.shards {
		until := sh.trustedUntil
		if (s.out.writeUntil.IsZero() || until.Before(s.out.writeUntil)) && sh.inFlight() {
			s.out.writeUntil = until
		}
	}
}

func (sh *shardState) inFlight() bool {
	return slices.ContainsFunc(sh.hand, func(d *delivery) bool { return d.state == sent })
}

func (sh *shardState) dropUnsent() {
	for _, d := range sh.hand {
		if d.state == waiting || d.state == queued {
			sh.drop(d)
		}
	}
	sh.waiting = nil
}

// drop leaves a delivery to a later read. Whatever follows it in its lane has to wait for that too.
func (sh *shardState) drop(d *delivery) {
	d.state, sh.next = dropped, min(sh.next, d.fireAt)
	sh.block(d.lane)
}

// leave is drop for a delivery that is being admitted, and so has only the rest of its read behind it.
func (sh *shardState) leave(d *delivery) {
	if d.state = dropped; d.lane != d.lane.Main() {
		sh.aside[d.lane] = true
	}
}

func (sh *shardState) block(lane shard.Lane) {
	sh.blocked[lane] = true
	if lane != lane.Main() {
		sh.aside[lane] = true
	}
}

// clearAside notes a lane that had nothing unread, unless something has been dropped into it since.
func (sh *shardState) clearAside(lane shard.Lane) {
	if !sh.blocked[lane] {
		delete(sh.aside, lane)
	}
}

func (sh *shardState) isBlocked(d *delivery) bool {
	return len(sh.blocked) > 0 && (sh.blocked[d.lane] || sh.blocked[d.fallback])
}
