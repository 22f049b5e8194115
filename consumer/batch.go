package consumer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// writeBytes keeps one script, and the buffer that Redis holds for it, small.
const writeBytes = 256 << 10

// batch is the writes that store a run of chunks, and what to note as each succeeds.
type batch struct {
	writes  []shard.Write
	details []writeDetail
}

type writeDetail struct {
	accounts []*account // indexed like the write's moves
	outcomes []outcome
	bytes    int
	earliest int64
}

// plan sorts the changes by shard. A shard's later writes continue from the
// checkpoints of its earlier ones, so none can be applied out of turn.
func (l ledger) plan(chunks []*chunk) batch {
	var counts, open [entry.Shards]int
	for _, c := range chunks {
		for i := range c.changes {
			counts[c.changes[i].shard]++
		}
	}
	type accountShard struct{ account, shard int }
	planned := make(map[accountShard]shard.Checkpoint)

	var b batch
	for _, c := range chunks {
		a := l.accounts[c.partition.index]
		for i := range c.changes {
			change := &c.changes[i]
			n := change.shard
			// open holds a write's index plus one.
			if at := open[n] - 1; at < 0 || len(b.writes[at].Changes) == shard.BatchLimit || b.details[at].bytes+len(change.Data) > writeBytes {
				for j := 0; at >= 0 && j < len(b.writes[at].Moves); j++ {
					planned[accountShard{b.details[at].accounts[j].index, n}] = b.writes[at].Moves[j].To
				}
				room := min(counts[n], shard.BatchLimit, 1+writeBytes/len(change.Data))
				b.writes = append(b.writes, shard.Write{Shard: n, Changes: make([]shard.Change, 0, room)})
				b.details = append(b.details, writeDetail{outcomes: make([]outcome, 0, room), earliest: shard.Never})
				open[n] = len(b.writes)
			}
			w, d := &b.writes[open[n]-1], &b.details[open[n]-1]

			move := len(d.accounts) - 1
			if move < 0 || d.accounts[move] != a {
				move = slices.Index(d.accounts, a)
			}
			if move < 0 {
				from, continues := planned[accountShard{a.index, n}]
				if !continues {
					from = a.stored[n]
				}
				move, d.accounts, w.Moves = len(w.Moves), append(d.accounts, a), append(w.Moves, shard.Move{Source: a.source, From: from})
			}
			w.Moves[move].To, w.Changes = change.after, append(w.Changes, change.Change)
			d.outcomes, d.bytes = append(d.outcomes, change.outcome), d.bytes+len(change.Data)
			if counts[n]--; change.Kind == entry.Schedule {
				d.earliest = min(d.earliest, change.At)
			}
		}
	}
	return b
}

// store waits out a Redis that is down or full. Meanwhile the queue fills and fetching stops.
func (in *intake) store(ctx context.Context, chunks []*chunk) error {
	defer in.full.Store(false)
	b := in.ledger.plan(chunks)
	for failures, progressAt := 0, time.Now(); len(b.writes) > 0; failures++ {
		before := len(b.writes)
		err := in.write(ctx, &b)
		if len(b.writes) < before {
			failures, progressAt = 0, time.Now()
		}
		wait := min(backoff.After(failures), time.Second)
		switch {
		case err == nil:
			continue
		case errors.Is(err, shard.ErrFull):
			if err = in.makeRoom(ctx, time.Since(progressAt)); err != nil {
				return err
			}
			wait = min(wait, tickInterval)
		case errors.Is(err, shard.ErrMoved), errors.Is(err, entry.ErrNewerFormat):
			return err
		case ctx.Err() == nil:
			progressAt = time.Now()
			in.Complain("waiting for Redis")(err)
		}
		if !backoff.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}

	for _, c := range chunks {
		a := in.ledger.accounts[c.partition.index]
		if a.settle(c); c.truncated {
			// The new generation also makes delivery forget the old mark.
			return errors.Join(errTruncated, in.persist(ctx, "waiting for Redis", func() error { return in.tick(ctx, shard.Expired, a) }))
		}
	}
	return nil
}

// write tries b's writes once, and leaves those that failed in it.
func (in *intake) write(ctx context.Context, b *batch) (failure error) {
	in.Store.Write(ctx, b.writes)
	var left batch
	var failed [entry.Shards]bool
	for i, w := range b.writes {
		d := b.details[i]
		if w.Err != nil {
			// A shard's later writes fail only because its first did.
			if !failed[w.Shard] && !errors.Is(failure, shard.ErrMoved) {
				failure = w.Err
			}
			failed[w.Shard] = true
			left.writes, left.details = append(left.writes, w), append(left.details, d)
			continue
		}
		for j, a := range d.accounts {
			a.stored[w.Shard] = w.Moves[j].To
		}
		for _, o := range d.outcomes {
			in.tally.count(o)
		}
		in.delivery.Arrived(w.Shard, d.earliest)
	}
	*b = left
	return failure
}

// makeRoom clears tombstones, which age only as intake moves and so could keep
// Redis full for ever. The tick also tells delivery to stop waiting for intake.
func (in *intake) makeRoom(ctx context.Context, fullFor time.Duration) error {
	in.full.Store(true)
	in.Nag.Warn("Redis is full; intake waits while due messages drain. Raise maxmemory to go on sooner")
	pressure := shard.Passed
	if fullFor > desperateAfter {
		pressure = shard.Any
	}
	return in.persist(ctx, "waiting for Redis", func() error { return in.tick(ctx, pressure, nil) })
}
