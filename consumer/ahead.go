package consumer

import (
	"context"
	"crypto/rand"
	"errors"
	"hash/crc32"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// lookahead is one pass over the requests that a full Redis cannot store. It applies only what they remove, so
// that cancels free memory and stay timely. Nothing is settled: intake reads them again when there is room.
type lookahead struct {
	*intake
	shards []shard.Lookahead
	times  []shard.Times // by partition
	// ensured has the hashes of the ids whose ensures the pass has gone by. A collision only costs a tombstone.
	ensured [1 << 18]bool

	// behindAt is when the pass last had some of its first backlog to read, or tombstones to clear.
	began, behindAt time.Time
	removed         int64
	// oldest is the arrival of the oldest request that the pass has met.
	oldest int64
	// yields means that another instance waits with an older one, and is to have the room that this pass makes.
	yields bool
	// limit is Redis's maxmemory at the start, or -1 if it is not known yet.
	limit int64
}

func (in *intake) newLookahead() *lookahead {
	l := &lookahead{intake: in, times: make([]shard.Times, len(in.ledger.partitions)), began: time.Now(), behindAt: time.Now(), oldest: shard.Never, limit: -1}
	for n := range entry.Shards {
		moves := make([]shard.Move, len(in.ledger.partitions))
		for i, a := range in.ledger.partitions {
			moves[i] = shard.Move{Source: a.source, From: a.stored[n]}
		}
		l.shards = append(l.shards, shard.Lookahead{Shard: n, Moves: moves, Pass: rand.Text()[:8], Rebuilding: in.ledger.toRebuild() > 0})
	}
	return l
}

// readAhead follows a seek. It returns nil when storing is worth another try, and ErrFull for another pass.
func (in *intake) readAhead(ctx context.Context) (err error) {
	in.full.Store(true)
	in.log.Sampled.Warn("Redis is full; intake applies only cancels while due messages drain. Raise maxmemory to go on sooner")
	l := in.newLookahead()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for over := false; !over && err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first := <-in.fetcher.queue.chunks:
			err = l.remove(ctx, in.takeChunks(first))
		case <-ticker.C:
			if err = l.report(ctx); err == nil {
				over = l.isOver(ctx)
			}
		}
	}
	if err == nil && l.yields {
		return shard.ErrFull
	}
	return err
}

func (l *lookahead) remove(ctx context.Context, chunks []*chunk) error {
	for _, c := range chunks {
		if c.truncatedTo.Known {
			// The checkpoints may have to go back, which needs no room.
			l.ledger.partitions[c.partition.index].cut(c.truncatedTo)
			return errors.Join(errTruncated, l.rewind(ctx, []*chunk{c}))
		}
		if len(c.changes) > 0 && c.changes[0].after.Arrival < l.oldest {
			l.oldest, l.laggard = c.changes[0].after.Arrival, c.partition
		}
		for i := range c.changes {
			change := &c.changes[i]
			ensured := &l.ensured[crc32.ChecksumIEEE([]byte(change.ID))%uint32(len(l.ensured))]
			change.FollowsEnsure, *ensured = *ensured, *ensured || change.ensure != nil
			if change.ensure != nil && change.Window == nil {
				// Like a request with a window, it may turn out to change nothing.
				change.Window = &shard.Window{ID: entry.ShieldID(change.ID), Opens: shard.Never}
			}
			l.shards[change.shard].Changes = append(l.shards[change.shard].Changes, change.Change)
		}
		l.times[c.partition.index] = c.times
		if c.times.Frontier == 0 && c.lag > 0 {
			l.behindAt = time.Now()
		}
	}
	return l.step(ctx)
}

// report lets delivery go on as far as the pass has come.
func (l *lookahead) report(ctx context.Context) (err error) {
	if l.oldest != shard.Never {
		if l.yields, err = l.store.QueueForRoom(ctx, l.gen.memberID, l.oldest); err != nil {
			return err
		}
		l.queued = true
	}
	for n := range l.shards {
		l.shards[n].Timed = true
		for i := range l.times {
			l.shards[n].Moves[i].Times = l.times[i]
		}
	}
	if err := l.step(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(l.shards, func(s shard.Lookahead) bool { return s.Removed >= shard.BatchLimit }) {
		l.behindAt = time.Now()
	}
	// The marks follow what is delivered meanwhile, unless a shard is still loading its snapshot.
	if err := l.tick(ctx); !errors.Is(err, shard.ErrRebuilding) {
		return err
	}
	return l.sweepLoading(ctx)
}

// sweepLoading stands in for delivery, which sweeps only the shards that are open. A snapshot
// that fits only without what a cancel-all has stopped would otherwise wait for ever.
func (l *lookahead) sweepLoading(ctx context.Context) error {
	statuses, err := l.store.Status(ctx)
	deadline := time.Now().Add(tickInterval / 2)
	for n, status := range statuses {
		for more := status.Sweeping && status.Rebuild != nil && status.Rebuild.Loading; more && err == nil; {
			var swept shard.Swept
			if swept, err = l.store.Sweep(ctx, n, false); swept.More {
				l.events.DropNotes(swept.Unnoted)
				l.behindAt = time.Now()
			}
			more = swept.More && time.Now().Before(deadline)
		}
	}
	return err
}

func (l *lookahead) step(ctx context.Context) error {
	l.store.ReadAhead(ctx, l.shards)
	for _, s := range l.shards {
		if s.Err != nil {
			return s.Err
		}
		l.removed += s.Removed
		l.events.DropNotes(int(s.Stopped))
	}
	return nil
}

// isOver holds out until the pass has freed all that it can. Storing again makes delivery wait
// for the next pass, so it first gets a share of the time that this one took.
func (l *lookahead) isOver(ctx context.Context) bool {
	if l.limitChanged(ctx) {
		l.yields = false
		return true
	}
	// Until it has met a request, it cannot know whose turn it is.
	if time.Since(l.behindAt) < max(tickInterval/2, l.behindAt.Sub(l.began)/4) || l.oldest == shard.Never && time.Since(l.began) < time.Second {
		return false
	}
	if l.removed < shard.BatchLimit && !l.shards[0].Clear {
		// Tombstones age only as intake moves, so they could keep Redis full for ever.
		for n := range l.shards {
			l.shards[n].Clear = true
		}
		return false
	}
	return !l.yields && l.store.HasRoom(ctx) || slices.ContainsFunc(l.shards, func(s shard.Lookahead) bool { return s.Broken })
}

// leaveQueue lets the other instances go on as soon as this one has stored its backlog.
func (in *intake) leaveQueue(ctx context.Context) {
	if in.queued && !slices.ContainsFunc(in.ledger.partitions, func(a *partitionState) bool { return a.times.Frontier == 0 }) {
		_, _ = in.store.QueueForRoom(ctx, in.gen.memberID, shard.Never) // otherwise its place lapses
		in.queued = false
	}
}

func (l *lookahead) limitChanged(ctx context.Context) bool {
	servers, err := l.store.Servers(ctx)
	if err != nil {
		return false
	}
	before := l.limit
	l.limit = 0
	for _, server := range servers {
		l.limit += server.MaxMemory
	}
	return before >= 0 && l.limit != before
}
