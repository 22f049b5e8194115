package producer

import (
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// relay lets the next pass read while this one is still publishing, so that a
// steady flow never waits for Redis. The next one publishes only after it.
type relay struct {
	nearlyDone  chan struct{} // nil for a pass that may not hand over
	forerunners []*baton
}

// baton is passed on when a pass that has handed its shards over stops publishing.
type baton struct {
	passed chan struct{}
	// dropped means that the pass left parcels unsent, which the next one has not read.
	dropped bool
}

// awaitForerunners reports whether this pass may publish what it has read.
func (p *pass) awaitForerunners() (free bool) {
	free = true
	for _, b := range p.forerunners {
		<-b.passed
		free = free && !b.dropped
	}
	return free
}

// handOver gives the shards back early, with every parcel as a straggler.
func (p *pass) handOver(published <-chan struct{}, impatient <-chan time.Time) {
	t, b := p.term, &baton{passed: make(chan struct{})}
	defer close(b.passed)
	p.markStragglers(nil)
	for i := range p.results {
		p.results[i].again = shard.Never
	}
	t.events <- func() {
		t.release(p.reads, p.results)
		for i := range p.reads {
			s := t.shards[p.reads[i].Shard]
			if s.baton = b; s.next <= p.reads[i].Now+2*readAhead.Milliseconds() {
				s.next = min(s.next, p.reads[i].Now) // read on at once
			}
		}
	}

	select {
	case <-published:
	case <-impatient:
	}
	unused := p.dropUnstarted()
	b.dropped = len(unused) > 0
	t.events <- func() {
		t.noteUnused(len(unused))
		for i := range p.reads {
			if s := t.shards[p.reads[i].Shard]; s.baton == b {
				s.baton = nil
			}
		}
		// They are read again by the next pass, so landing must not touch them.
		for _, each := range unused {
			s, result := t.shards[p.reads[each.read].Shard], &p.results[each.read]
			same := func(m entry.Member) bool { return m == each.Member }
			s.stragglers, result.stragglers = slices.DeleteFunc(s.stragglers, same), slices.DeleteFunc(result.stragglers, same)
			t.poller.Arrived(s.lease.Shard, each.fireAt)
		}
	}
}
