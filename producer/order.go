package producer

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// inOrder is the order of a lane, and of the promise.
func inOrder(a, b *delivery) int {
	if order := cmp.Compare(a.fireAt, b.fireAt); order != 0 {
		return order
	}
	return strings.Compare(string(a.Member), string(b.Member))
}

func bySendTime(a, b *delivery) int {
	if order := cmp.Compare(a.sendAt, b.sendAt); order != 0 {
		return order
	}
	return inOrder(a, b)
}

// admit takes a read's entries in hand. An entry goes on to be sent only if
// all that goes before it, for its partition, is in hand too or finished.
func (s *scheduler) admit(sh *shardState, p *poll) {
	for lane, unread := range p.read.Unread {
		if unread == shard.Never {
			sh.clearAside(lane)
		}
	}
	sh.dropReplaced(p.deliveries)
	loops := make(loopsInHand)
	for _, d := range sh.hand {
		loops.add(d)
	}
	// left has the lanes in which this read leaves something to the next, which their later entries must not overtake.
	left := make(map[shard.Lane]bool)
	var inHand handIndex
	for _, d := range p.deliveries {
		s.noteFatal(d.Damage)
		if s.stopping() {
			return
		}
		s.place(sh, d)
		loop := loops.before(d)
		// Earlier ones are set aside, so it joins them.
		joins := d.lane == d.lane.Main() && sh.aside[d.fallback] && (loop == nil || loop.lane == d.fallback)
		switch {
		case d.previous != nil:
			if d.previous.state != waiting || joins || left[d.lane] || loop != nil || !s.permit(sh, d) {
				d.previous.next, d.state = nil, dropped
				loops.add(d.previous)
				continue // Redis does not have it yet
			}
			sh.waiting = append(sh.waiting, d)
		case d.Stray:
			s.finish(d, stray)
		case d.covered:
			s.finish(d, skipped)
		case d.note != nil && !s.judge(d, &inHand):
		case s.hasExpired(d):
			s.expire(d)
		case joins && !s.policies[d.lane.Target].Paused:
			d.lane, d.state, left[d.fallback] = d.fallback, dropped, true
			sh.next = min(sh.next, d.fireAt)
		case left[d.lane]:
			d.state = dropped
		case sh.isBlocked(d):
			// An earlier one was dropped while this read was under way.
			sh.drop(d)
		case loop != nil:
			// The loop is due again before it.
			loop.bars, sh.limited = &d.lane, true
			sh.leave(d)
		case !s.permit(sh, d):
			left[d.lane] = true
			sh.leave(d)
		default:
			sh.waiting = append(sh.waiting, d)
		}
		loops.add(d)
		sh.hand, s.bytes = append(sh.hand, d), s.bytes+d.size
	}
	slices.SortFunc(sh.waiting, bySendTime)
}

// dropReplaced keeps what was read ahead from going after its own replacement.
func (sh *shardState) dropReplaced(read []*delivery) {
	if len(sh.waiting) == 0 {
		return
	}
	members := make(map[string]entry.Member, len(read))
	for _, d := range read {
		if !d.Stray {
			members[d.Member.ID()] = d.Member
		}
	}
	sh.waiting = slices.DeleteFunc(sh.waiting, func(d *delivery) bool {
		if member, found := members[d.Member.ID()]; found && member != d.Member {
			d.state = dropped
		}
		return d.state == dropped
	})
}

// place chooses the delivery's partition, and so the lane that it falls back on.
func (s *scheduler) place(sh *shardState, d *delivery) {
	d.shard, d.lane, d.fallback, d.placed = sh, d.Lane, d.Lane, d.Lane.Main()
	if d.Stray {
		return
	}
	if d.previous != nil {
		d.message.Partition = d.previous.message.Partition
	}
	d.message.Err = d.route.Place(&d.message, s.turn, func(partition int32) bool { return !sh.aside[d.lane.ForPartition(partition)] })
	if d.Damage != nil {
		d.fallback = d.lane.ForRefused()
	} else if d.route.Err == nil {
		d.placed = d.lane.ForPartition(d.message.Partition)
		d.fallback = d.placed
	}
}

// releaseDue queues what has come due.
func (s *scheduler) releaseDue(sh *shardState) {
	for now := s.shardTime(sh); len(sh.waiting) > 0; sh.waiting = sh.waiting[1:] {
		switch d := sh.waiting[0]; {
		case d.state == dropped:
		case d.sendAt > now:
			s.out.wait = min(s.out.wait, time.UnixMilli(d.sendAt).Sub(s.now.redis))
			return
		case sh.isBlocked(d):
			sh.drop(d)
		default:
			s.enqueue(d)
		}
	}
	sh.waiting = nil
}

// loopsInHand holds the loop that is due again first, among ids that have an order.
// Its next occurrence, unless that is in hand too, can be read only once this one is recorded.
type loopsInHand map[orderKey]*delivery

type orderKey struct {
	lane shard.Lane // the partition's, or the main one if no partition was known
	tag  string
}

func (l loopsInHand) add(d *delivery) {
	if d.Again == 0 || d.hasFollower() {
		return
	}
	if tag, tagged := entry.OrderTag(d.ID); tagged {
		if key := (orderKey{d.placed, tag}); l[key] == nil || d.Again < l[key].Again {
			l[key] = d
		}
	}
}

// before returns the loop whose next occurrence goes before d, or nil.
func (l loopsInHand) before(d *delivery) *delivery {
	if len(l) == 0 {
		return nil
	}
	tag, _ := entry.OrderTag(d.ID)
	for _, lane := range [...]shard.Lane{d.placed, d.placed.Main()} {
		if loop := l[orderKey{lane, tag}]; loop != nil && loop.Again <= d.fireAt {
			return loop
		}
	}
	return nil
}
