package producer

import (
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// catchUp adds the further overdue occurrences of the loops that deliver every one, which would otherwise
// each wait for a round trip to Redis. They go in order to one partition, and only the last is recorded.
func (c composer) catchUp(p *poll, headers *headerBlock) {
	through := min(p.read.Now, p.read.Allowed)
	isBehind := func(d *delivery) bool {
		return d.Again != 0 && d.Again <= through && !d.covered && d.Trouble == nil && d.Lane == d.Lane.Main()
	}
	if !slices.ContainsFunc(p.deliveries, isBehind) {
		return
	}
	behind := slices.DeleteFunc(slices.Clone(p.deliveries), func(d *delivery) bool { return !isBehind(d) })
	for _, d := range behind {
		limit := through
		if _, hasOrder := entry.OrderTag(d.ID); hasOrder {
			limit = min(limit, p.read.Unread[d.Lane]-1)
		}
		share := min(p.readLimit(d.Lane), p.read.MaxBytes/d.size) / len(behind)
		for ; share > 1 && d.Again != 0 && d.Again <= limit; d, share = d.next, share-1 {
			item := &shard.Item{Stored: d.Stored, Member: d.Member, Data: d.Data, Lane: d.Lane}
			d.next = &delivery{Item: item, route: d.route, previous: d}
			c.compose(d.next, p, headers)
			p.deliveries = append(p.deliveries, d.next)
		}
	}
}

// hasFollower reports whether a later occurrence of d's loop is in hand, or finished.
func (d *delivery) hasFollower() bool { return d.next != nil && d.next.state != dropped }

// dropFollowers keeps the later occurrences of d's loop from being finished before it. None may be in flight.
func (d *delivery) dropFollowers() {
	for follower := d.next; follower != nil; follower = follower.next {
		if follower.shard != nil {
			d.shard.drop(follower)
		}
	}
}
