package producer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// pass is one round of read, publish and finish for a few shards. A shard is
// published by one pass at a time, which is what keeps its messages in order.
type pass struct {
	term  *term
	reads []shard.Read
	done  []map[entry.Source]entry.Done // indexed like reads

	parcels []parcel
	results []shardResult
	// straggling means that the shards went back before all parcels were finished.
	straggling bool
	relay

	mu      sync.Mutex
	settled []int // parcels whose fate is known but not yet in Redis
	started int   // parcels that have been given to the courier
	closed  bool  // no more may be
}

// shardResult is what a pass, or its stragglers, did to one shard.
type shardResult struct {
	again      int64 // the earliest time that it rescheduled anything for
	finishes   int64 // 0 if there was nothing to finish
	cutAt      int   // how many items were taken, if not all
	stragglers []entry.Member
}

func (p *pass) run(ctx context.Context) {
	t := p.term
	unsent := p.read(ctx)
	published := make(chan struct{})
	go func(parcels []parcel, free bool) {
		defer close(published)
		if free {
			p.publish(ctx, parcels)
		}
	}(p.parcels, p.awaitForerunners())

	// A hung broker must not keep the shards from everything that goes elsewhere.
	impatient := time.NewTimer(patience + patience/4)
	defer impatient.Stop()
	select {
	case <-p.nearlyDone:
		p.handOver(published, impatient.C)
	case <-published:
		p.release(ctx, unsent)
	case <-impatient.C:
		p.release(ctx, unsent)
	}

	if <-published; p.straggling {
		late := p.finish(ctx, p.takeSettled(), make([][]*shard.Item, len(p.reads)), make([]shardResult, len(p.reads)))
		t.events <- func() {
			for i := range p.reads {
				t.landed(p.reads[i].Lease, p.results[i].stragglers, late[i])
			}
		}
	}
}

// read fills p.parcels, and returns, by read, the items that need no publishing.
func (p *pass) read(ctx context.Context) [][]*shard.Item {
	began := time.Now()
	p.term.Store.Read(ctx, p.reads)
	unsent := make([][]*shard.Item, len(p.reads))
	p.results = make([]shardResult, len(p.reads))
	// After a pause this long the shards have a new owner, who has the same entries.
	if time.Since(began) >= p.term.Settings.SessionTimeout {
		return unsent
	}
	count := 0
	for i := range p.reads {
		count += len(p.reads[i].Items)
	}
	p.parcels = make([]parcel, 0, count)
	for i := range p.reads {
		unsent[i] = p.sort(i)
	}
	p.arrange(count)
	return unsent
}

// release finishes what is settled and gives the shards back. Until the rest
// have landed, reads pass over them.
func (p *pass) release(ctx context.Context, unsent [][]*shard.Item) {
	unused := p.dropUnstarted()
	for _, each := range unused {
		p.reads[each.read].Next = min(p.reads[each.read].Next, each.fireAt)
	}
	settled := p.takeSettled()
	p.finish(ctx, settled, unsent, p.results)
	if len(settled) < len(p.parcels) {
		slices.Sort(settled)
		p.markStragglers(settled)
	}
	p.term.events <- func() {
		p.term.noteUnused(len(unused))
		p.term.release(p.reads, p.results)
	}
}

// markStragglers lists every parcel but those whose index is in the sorted settled.
func (p *pass) markStragglers(settled []int) {
	p.straggling = true
	for i := range p.parcels {
		if _, found := slices.BinarySearch(settled, i); !found {
			result := &p.results[p.parcels[i].read]
			result.stragglers = append(result.stragglers, p.parcels[i].Member)
		}
	}
}

// sort makes parcels of one read's items, and returns those that need no publishing.
func (p *pass) sort(read int) (unsent []*shard.Item) {
	r := &p.reads[read]
	var loops dueAgain
	for i := range r.Items {
		item := &r.Items[i]
		next := parcel{Item: item, read: read}
		switch {
		case item.Stray:
			p.term.Metrics.Strays.Inc()
			p.term.Log.Error("a pending schedule has lost its entry in Redis and cannot be delivered; send its request again",
				zap.String("id", item.Member.ID()), zap.Int64("offset", item.Member.Offset()))
			unsent = append(unsent, item)
			continue
		case errors.Is(item.Damage, entry.ErrNewerFormat):
			p.term.events <- func() { p.term.noteFatal(item.Damage) }
			return unsent
		case item.Damage != nil:
			p.parcels = append(p.parcels, next)
			continue
		}

		if next.fireAt = item.FireAt(); loops.precede(item.ID, next.fireAt) {
			// A loop's next occurrence goes before this one.
			p.results[read].cutAt, r.Next = i, next.fireAt
			break
		}
		if done := p.done[read][item.Source]; done.Covers(&item.Entry) {
			if item.Target != "" {
				p.term.Metrics.Target(item.Target).Skipped.Inc()
			}
			if done.Skip(&item.Entry) {
				item.Again = item.FireAt()
				loops.note(item.ID, item.Again)
			}
			unsent = append(unsent, item)
			continue
		}
		if item.Loop != nil {
			if after := item.Entry; after.Advance(r.Now) {
				next.following, next.followsAt = after.Progress, after.FireAt()
				loops.note(item.ID, next.followsAt)
			}
		}
		p.parcels = append(p.parcels, next)
	}
	return unsent
}

// dueAgain holds, by {tag}, the earliest next occurrence of the loops in a batch.
// Only ids that share a tag have an order, so no other has to wait for a loop.
type dueAgain map[string]int64

func (d *dueAgain) note(id string, fireAt int64) {
	if tag, tagged := entry.OrderTag(id); tagged && !d.precede(id, fireAt) {
		if *d == nil {
			*d = make(dueAgain)
		}
		(*d)[tag] = fireAt
	}
}

func (d *dueAgain) precede(id string, fireAt int64) bool {
	tag, _ := entry.OrderTag(id)
	again, found := (*d)[tag]
	return found && again <= fireAt
}

func (p *pass) takeSettled() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	settled := p.settled
	p.settled = nil
	return settled
}

// finish writes the fate of the settled parcels and of the items, by read, to
// Redis. It waits out an outage, since giving up would deliver them again.
func (p *pass) finish(ctx context.Context, settled []int, items [][]*shard.Item, results []shardResult) []shardResult {
	for _, i := range settled {
		read := p.parcels[i].read
		if items[read] == nil {
			items[read] = make([]*shard.Item, 0, len(p.reads[read].Items))
		}
		items[read] = append(items[read], p.parcels[i].Item)
	}
	var finishes []shard.Finish
	var resultOf [entry.Shards]*shardResult
	for read, items := range items {
		result := &results[read]
		result.again, resultOf[p.reads[read].Shard] = shard.Never, result
		for _, item := range items {
			if item.Again != 0 {
				result.again = min(result.again, item.Again)
			}
		}
		if len(items) > 0 {
			finishes = append(finishes, shard.Finish{Shard: p.reads[read].Shard, Items: items})
		}
	}
	if len(finishes) == 0 {
		return results
	}

	err := backoff.Until(ctx, func() (failure error) {
		p.term.Store.Finish(ctx, finishes)
		finishes = slices.DeleteFunc(finishes, func(f shard.Finish) bool {
			if f.Err != nil && !errors.Is(f.Err, entry.ErrNewerFormat) {
				failure = f.Err
				return false
			}
			resultOf[f.Shard].finishes = f.Finishes
			return true
		})
		return failure
	}, p.term.Complain("waiting for Redis to record deliveries"))
	if err != nil {
		p.term.Log.Warn("stopped before Redis recorded some deliveries; they will be delivered again")
	}
	return results
}
