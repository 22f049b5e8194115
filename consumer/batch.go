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

// batch is the writes that store a run of chunks, and what to note as each succeeds.
type batch struct {
	writes  []shard.Write
	details []writeDetail
}

type writeDetail struct {
	partitions []*partitionState // indexed like the write's moves
	outcomes   []outcome
	bytes      int
	earliest   int64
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
	type partitionShard struct{ partition, shard int }
	planned := make(map[partitionShard]shard.Checkpoint)

	var b batch
	for _, c := range chunks {
		a := l.partitions[c.partition.index]
		for i := range c.changes {
			change := &c.changes[i]
			n := change.shard
			// open holds a write's index plus one.
			if at := open[n] - 1; at < 0 || len(b.writes[at].Changes) == shard.BatchLimit || b.details[at].bytes+len(change.Data) > shard.BatchBytes {
				for j := 0; at >= 0 && j < len(b.writes[at].Moves); j++ {
					planned[partitionShard{b.details[at].partitions[j].index, n}] = b.writes[at].Moves[j].To
				}
				room := min(counts[n], shard.BatchLimit, 1+shard.BatchBytes/len(change.Data))
				b.writes = append(b.writes, shard.Write{Shard: n, Changes: make([]shard.Change, 0, room)})
				b.details = append(b.details, writeDetail{outcomes: make([]outcome, 0, room), earliest: shard.Never})
				open[n] = len(b.writes)
			}
			w, d := &b.writes[open[n]-1], &b.details[open[n]-1]

			move := len(d.partitions) - 1
			if move < 0 || d.partitions[move] != a {
				move = slices.Index(d.partitions, a)
			}
			if move < 0 {
				from, continues := planned[partitionShard{a.index, n}]
				if !continues {
					from = a.stored[n]
				}
				move, d.partitions, w.Moves = len(w.Moves), append(d.partitions, a), append(w.Moves, shard.Move{Source: a.source, From: from})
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

// save waits out a Redis that is down. Meanwhile the queue fills and fetching stops.
func (in *intake) save(ctx context.Context, chunks []*chunk) error {
	in.steps.beginBatch(chunks)
	if err := in.storeInRuns(ctx, chunks); err != nil {
		return err
	}
	in.full.Store(false)
	var truncated []*chunk
	for _, c := range chunks {
		if in.ledger.partitions[c.partition.index].settle(c); c.truncatedTo.Known {
			truncated = append(truncated, c)
		}
	}
	if len(truncated) > 0 {
		// The new generation also makes delivery forget the old mark.
		return errors.Join(errTruncated, in.rewind(ctx, truncated))
	}
	return nil
}

func (in *intake) storeRun(ctx context.Context, chunks []*chunk) error {
	b := in.ledger.plan(chunks)
	for failures := 0; len(b.writes) > 0; failures++ {
		before := len(b.writes)
		err := in.write(ctx, &b)
		if len(b.writes) < before {
			failures = 0
		}
		wait := min(backoff.After(failures), time.Second)
		switch {
		case err == nil:
			continue
		case isFinal(err):
			return err
		case errors.Is(err, shard.ErrOutdated):
			in.steps.fail(err)
			wait = claimPollInterval // delivery is upgrading it
		case ctx.Err() == nil:
			in.complain("waiting for Redis", err)
		}
		if !backoff.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
	return nil
}

// write tries b's writes once, and leaves those that failed in it.
func (in *intake) write(ctx context.Context, b *batch) (failure error) {
	for i := range b.writes {
		b.writes[i].Notes, b.writes[i].LostAt = in.events.On(), in.lostAt[b.writes[i].Shard]
	}
	in.store.Write(ctx, b.writes)
	var left batch
	var failed [entry.Shards]bool
	for i, w := range b.writes {
		d := b.details[i]
		if w.Err != nil {
			// A shard's later writes fail only because its first did.
			if !failed[w.Shard] && !needsSeek(failure) {
				failure = w.Err
			}
			failed[w.Shard] = true
			left.writes, left.details = append(left.writes, w), append(left.details, d)
			continue
		}
		for j, a := range d.partitions {
			a.stored[w.Shard] = w.Moves[j].To
		}
		for _, o := range d.outcomes {
			in.tally.count(o)
		}
		if w.Noted {
			d.earliest = min(d.earliest, in.store.Now().UnixMilli())
		}
		in.delivery.Arrived(w.Shard, d.earliest)
	}
	*b = left
	return failure
}
