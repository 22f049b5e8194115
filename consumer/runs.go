package consumer

import (
	"context"
	"maps"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// An ensure is judged by what its id holds once all before it is stored. So a batch is stored in runs, and a
// run ends only before a request that depends on one of its own. Ensures for many ids thus share their round trips.

// holdings has what some ids hold, for as long as no request has changed that.
type holdings map[string]shard.Holding

func (c *change) isCancelAll() bool { return entry.IsLabelID(c.shard, c.ID) }

func (c *chunk) hasEnsure() bool {
	for i := range c.changes {
		if c.changes[i].ensure != nil {
			return true
		}
	}
	return false
}

func (in *intake) storeInRuns(ctx context.Context, chunks []*chunk) error {
	held := make(holdings)
	for slices.ContainsFunc(chunks, (*chunk).hasEnsure) {
		inquiries := in.inquire(chunks, held)
		err := in.persist(ctx, "waiting for Redis", func() error {
			found, err := in.store.Holdings(ctx, inquiries...)
			maps.Copy(held, found)
			return err
		})
		if err != nil {
			return err
		}
		var run []*chunk
		run, chunks = held.decideRun(chunks)
		if err := in.storeRun(ctx, run); err != nil {
			return err
		}
	}
	return in.storeRun(ctx, chunks)
}

// inquire asks for what the ensures need and held lacks, as far as a cancel-all, which outdates every answer.
func (in *intake) inquire(chunks []*chunk, held holdings) []shard.Inquiry {
	inquiries, asked := make([]shard.Inquiry, entry.Shards), make(map[string]bool)
	for _, c := range chunks {
		a := in.ledger.partitions[c.partition.index]
		for i := range c.changes {
			change := &c.changes[i]
			if change.isCancelAll() {
				return inquiries
			}
			if change.ensure == nil {
				continue
			}
			a.mark.Ensures = true
			if _, known := held[change.ID]; known || asked[change.ID] {
				continue
			}
			q := &inquiries[change.shard]
			q.Shard, q.IDs, asked[change.ID] = change.shard, append(q.IDs, change.ID), true
			if move := (shard.Move{Source: a.source, From: a.stored[q.Shard]}); !slices.Contains(q.Moves, move) {
				q.Moves = append(q.Moves, move)
			}
		}
	}
	return inquiries
}

// decideRun decides the ensures of the first run, and returns that and the rest.
func (held holdings) decideRun(chunks []*chunk) (run, rest []*chunk) {
	// A write stores its shields last, so a request that one may outrank has to wait for the next.
	shielded := make(map[string]bool)
	for n, c := range chunks {
		for i := range c.changes {
			change := &c.changes[i]
			decided := change.Change
			holding, known := held[change.ID]
			if known && change.ensure != nil {
				change.ensure.decide(&decided, holding)
			}
			switch {
			case !known && change.ensure != nil, decided.Ignored == nil && shielded[change.ID]:
				run = append(chunks[:n:n], &chunk{partition: c.partition, changes: c.changes[:i]})
				return run, append([]*chunk{{partition: c.partition, changes: c.changes[i:]}}, chunks[n+1:]...)
			case decided.Ignored != nil:
				shielded[change.ID] = true
			case change.isCancelAll():
				clear(held)
			default:
				delete(held, change.ID)
			}
			change.Change = decided
		}
	}
	return chunks, nil
}
