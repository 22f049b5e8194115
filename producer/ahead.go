package producer

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// In a steady flow a pass reads a little ahead, and sends each message at its own
// millisecond. That takes Redis out of the lateness, and saves most scripts. What
// was read ahead and is not sent simply stays in Redis.
const (
	readAhead = 40 * time.Millisecond
	// readLead is how long before the first fire time such a pass starts.
	readLead = time.Millisecond
	// A pass does not keep its shards through a longer gap than this.
	longestGap = 3 * time.Millisecond
	// staleAfter ends a pass whose broker is slow or whose process was paused.
	staleAfter = 3 * readAhead
	// handOverAt is how long before its last fire time a pass lets the next one read.
	handOverAt = 8 * time.Millisecond
	// Reading ahead rests for aheadRest after a pass has left over maxUnused entries unsent.
	maxUnused = 50
	aheadRest = time.Second
)

// arrange puts the parcels that were read ahead last, in order of time.
func (p *pass) arrange(itemsRead int) {
	// The next read would not see a loop's next occurrence, nor know of an item that was passed over.
	ahead, plain := false, itemsRead == len(p.parcels) && !p.reads[0].AllowLarge
	for i := range p.parcels {
		each := &p.parcels[i]
		if plain = plain && each.followsAt == 0; each.fireAt > p.reads[each.read].Now {
			each.waitUntil, ahead = each.fireAt, true
		}
	}
	if ahead {
		slices.SortStableFunc(p.parcels, func(a, b parcel) int { return cmp.Compare(a.waitUntil, b.waitUntil) })
	}
	if ahead && plain && len(p.parcels) >= int(readAhead/longestGap) {
		p.nearlyDone = make(chan struct{})
	}
}

// publish gives each parcel to the courier when it is due.
func (p *pass) publish(ctx context.Context, parcels []parcel) {
	nearlyDone := p.nearlyDone
	for from, began := 0, time.Now(); from < len(parcels) && (from == 0 || time.Since(began) < staleAfter); {
		// The store's clock is never ahead of Redis's.
		now, to := p.term.Store.Now(), from
		for to < len(parcels) && parcels[to].waitUntil <= now.UnixMilli() {
			to++
		}
		last := parcels[len(parcels)-1].waitUntil
		if nearlyDone != nil && from > 0 && last-now.UnixMilli() <= handOverAt.Milliseconds() {
			close(nearlyDone)
			nearlyDone = nil
		}
		switch gap := time.UnixMilli(parcels[from].waitUntil).Sub(now); {
		case parcels[from].waitUntil != 0 && p.overtaken(last), to == from && gap > longestGap:
			return
		case to == from:
			sleepPrecisely(gap)
		case !p.carry(ctx, parcels, from, to):
			return
		}
		from = to
	}
}

// overtaken reports whether other work is waiting that may belong before the given time.
func (p *pass) overtaken(through int64) bool {
	for i := range p.reads {
		if p.term.poller.arrivals[p.reads[i].Shard].Load() <= through {
			return true
		}
	}
	return p.term.waiting.Load()
}

// carry publishes parcels[from:to], unless the pass has given its shards back.
func (p *pass) carry(ctx context.Context, parcels []parcel, from, to int) bool {
	p.mu.Lock()
	open := !p.closed
	if open {
		p.started = to
	}
	p.mu.Unlock()
	if open {
		p.term.poller.courier.carry(ctx, parcels[from:to], func(indexes []int) {
			p.mu.Lock()
			defer p.mu.Unlock()
			for _, i := range indexes {
				p.settled = append(p.settled, from+i)
			}
		})
	}
	return open
}

// dropUnstarted leaves the parcels that were not sent to a later pass, and returns them.
func (p *pass) dropUnstarted() []parcel {
	p.mu.Lock()
	defer p.mu.Unlock()
	unstarted := p.parcels[p.started:]
	p.closed, p.parcels = true, p.parcels[:p.started]
	return unstarted
}

func (t *term) noteUnused(count int) {
	if count > maxUnused {
		t.unusedAt = time.Now()
	}
}
