package producer

import (
	"errors"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// A read goes readAhead past the present, and is made readLead before its first
	// fire time. That takes Redis out of the lateness, and saves most scripts.
	readAhead = 40 * time.Millisecond
	readLead  = 8 * time.Millisecond
	// pollInterval is how soon another instance's arrivals, and a frontier that has moved, are seen.
	pollInterval     = 50 * time.Millisecond
	lonePollInterval = time.Second

	// busyLane is how many entries of a lane may be in hand before it is passed
	// over, so that a slow target takes no other's room.
	busyLane = shard.BatchLimit / 2
	// A group of polls has few shards with a backlog, so that Redis, the bridge and Kafka all work at once.
	maxBacklogs = 4
	readBytes   = 256 << 10
	maxBytes    = 16 << 20
	// What a silent partition holds has an allowance of its own, or it would stop all reads.
	maxStalledBytes = 48 << 20
)

// startPolls polls the shards that need it, and with them those that soon will.
func (s *scheduler) startPolls() {
	if !slices.ContainsFunc(s.shards, func(sh *shardState) bool { return s.reached(s.pollAt(sh)) }) {
		return
	}
	// Those that were polled longest ago go first, since memory may not allow a read for all.
	shards := slices.Clone(s.shards)
	slices.SortStableFunc(shards, func(a, b *shardState) int { return a.polledAt.Compare(b.polledAt) })
	var group []*poll
	backlogs := 0
	for _, sh := range shards {
		if at := s.pollAt(sh); at.Sub(s.now.local) > 2*readLead {
			s.reached(at)
			continue
		}
		if sh.limited || sh.next <= sh.readNow {
			backlogs++
		}
		if group = append(group, s.newPoll(sh)); backlogs == maxBacklogs {
			s.out.polls, group, backlogs = append(s.out.polls, group), nil, 0
		}
	}
	if len(group) > 0 {
		s.out.polls = append(s.out.polls, group)
	}
}

// pollAt returns the local time at which the shard is next to be polled.
func (s *scheduler) pollAt(sh *shardState) time.Time {
	interval := pollInterval
	switch {
	case sh.polling, sh.replaying(), len(sh.hand) == 0 && (sh.lease.Owner == "" || s.stopping()):
		return s.now.local.Add(time.Hour)
	case len(sh.blocked) > 0, len(sh.holds) > 0, sh.finished > 0 && (sh.limited || sh.finished == len(sh.hand) || s.stopping()):
		return s.now.local
	case sh.finished > 0:
		interval = readAhead
	case s.alone && len(sh.hand) == 0 && sh.err == nil:
		// What is due has its own time below. This poll only shows that a hold has ended.
		if interval = lonePollInterval; !sh.heldSince.IsZero() {
			interval /= 4
		}
	}
	if sh.nextExpiry < s.now.redis.Add(interval).UnixMilli() {
		interval = min(interval, pollInterval)
	}
	at := sh.polledAt.Add(interval)
	switch room := s.roomFor(sh); {
	case room > readBytes:
		return s.now.local
	case room > 0 && sh.next < s.now.redis.Add(interval+readLead).UnixMilli():
		if due := s.now.local.Add(time.UnixMilli(sh.next).Sub(s.now.redis) - readLead); due.Before(at) {
			return due
		}
	}
	return at
}

// roomFor returns how many bytes a read of the shard may take.
func (s *scheduler) roomFor(sh *shardState) int {
	switch free := maxBytes + min(s.stalledBytes, maxStalledBytes) - s.bytes; {
	case s.stopping() || sh.lease.Owner == "" || free < readBytes:
		return 0
	case sh.large > 0 && (sh.large <= free || s.bytes == s.stalledBytes):
		return sh.large
	}
	return readBytes
}

// newPoll hands over what is to be recorded, and asks for what is not in hand.
func (s *scheduler) newPoll(sh *shardState) *poll {
	// The read will return what was dropped, so all that would overtake it goes now.
	sh.waiting = slices.DeleteFunc(sh.waiting, func(d *delivery) bool {
		if sh.isBlocked(d) {
			sh.drop(d)
		}
		return d.state == dropped
	})
	s.turn++
	p := &poll{
		finish: shard.Finish{Lease: sh.lease, Troubles: sh.troubles, Holds: sh.holds, Journal: sh.replayFrom(), Items: make([]*shard.Item, 0, sh.finished)},
		read:   shard.Read{Lease: sh.lease, Since: sh.since, Ahead: readAhead.Milliseconds(), Turn: s.turn, Skip: make(map[shard.Lane][]entry.Member)},
		marks:  sh.marks, policies: s.policies, doubts: sh.journal.doubts, permits: sh.permits,
	}
	p.read.Limit, p.finish.Ensured, p.sweeping = p.readLimit, sh.ensured, sh.sweeping
	p.finish.Journaled, p.mayRetake = s.exactlyOnce, s.mayRetake(sh)
	if before := s.expiresBefore(sh); sh.nextExpiry < before && !s.stopping() {
		p.finish.ExpireBefore = before
	}
	sh.hand = slices.DeleteFunc(sh.hand, func(d *delivery) bool {
		if d.lane != d.Lane {
			p.finish.Transfers = append(p.finish.Transfers, shard.Transfer{Member: d.Member, From: d.Lane, To: d.lane, Again: d.Again})
			d.Lane = d.lane
		}
		if d.state == finished && !d.hasFollower() {
			p.finish.Items = append(p.finish.Items, d.Item)
		}
		// Of a loop's occurrences, the last that is finished stays until it can be recorded for them all.
		if d.state == dropped || d.state == finished && (!d.hasFollower() || d.next.state == finished) {
			s.bytes -= d.size
			return true
		}
		p.read.Skip[d.lane] = append(p.read.Skip[d.lane], d.Member)
		if len(p.read.Skip[d.lane]) == busyLane {
			p.read.Busy = append(p.read.Busy, d.lane)
		}
		if d.expiresAt != 0 && p.finish.ExpireBefore != 0 {
			p.finish.InHand = append(p.finish.InHand, d.Member)
		}
		if d.bars != nil {
			p.read.Busy = append(p.read.Busy, *d.bars)
		}
		return false
	})
	if len(p.finish.Items) == 0 {
		p.finish.Journal = shard.JournalPosition{} // it is not worth a script of its own
	}
	p.read.MaxBytes = s.roomFor(sh)
	s.bytes += p.read.MaxBytes
	clear(sh.blocked)
	sh.polling, sh.polledAt, sh.limited = true, s.now.local, len(p.read.Busy) > 0
	sh.next, sh.finished, sh.troubles, sh.holds, sh.permits = shard.Never, 0, nil, nil, nil
	return p
}

func (e polled) apply(s *scheduler) {
	if e.deadLetters != nil {
		s.deadLetters = e.deadLetters
	}
	for _, p := range e.polls {
		sh, r := s.shard(p.read.Shard), &p.read
		s.bytes -= r.MaxBytes
		sh.polling, sh.err, sh.large, sh.permits = false, r.Err, r.Large, p.permits
		sh.noteFinish(&p.finish)
		switch {
		case sh.lease.Owner == "":
		case errors.Is(r.Err, shard.ErrFenced), errors.Is(r.Err, errInDoubt), shard.IsClosed(r.Err):
			s.lose(sh)
			s.out.abort = s.out.abort || !s.exactlyOnce && sh.inFlight()
		case r.Err != nil:
			s.noteFatal(r.Err)
		default:
			s.noteRead(sh, r, e.readAt)
			if s.maySend(sh) {
				s.admit(sh, p)
			} else {
				sh.next = min(sh.next, r.Now)
			}
		}
	}
}

func (sh *shardState) noteFinish(f *shard.Finish) {
	sh.lease.Finishes = f.Finishes
	for _, lane := range f.Emptied {
		sh.clearAside(lane)
	}
	for _, lane := range f.StillAside {
		sh.aside[lane] = true
	}
}

func (s *scheduler) noteRead(sh *shardState, r *shard.Read, at time.Time) {
	sh.trustedUntil, sh.readNow, sh.allowed, sh.nextExpiry = at.Add(s.trust), r.Now, r.Allowed, r.NextExpiry
	sh.lease.Finishes, sh.ensured, sh.sweeping = r.Finishes, sh.ensured || r.Ensured, r.Sweeping
	if r.Next > r.Allowed {
		// What the frontier holds back is not asked for again at once.
		r.Next = max(r.Next, r.Now+(readLead+pollInterval/2).Milliseconds())
	}
	sh.next = min(sh.next, r.Next)
	if r.Allowed >= r.Now {
		sh.heldSince = time.Time{}
	} else if sh.heldSince.IsZero() {
		sh.heldSince = s.now.local
	}
}

func (s *scheduler) noteFatal(err error) {
	if errors.Is(err, entry.ErrNewerFormat) {
		s.fatal = err
		stopped{}.apply(s)
	}
}
