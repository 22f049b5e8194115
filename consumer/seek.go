package consumer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// headStart gives the room that a full Redis has made to the partition that is furthest behind. One that ran
// ahead would fill it with cancels of schedules that are still unread, and those tombstones cannot be cleared.
const headStart = 200 * time.Millisecond

// seek restarts fetching at the lowest checkpoint of any shard, once all that need their snapshots have them.
// It also does so, and returns ErrFull, if a snapshot waits for room.
func (in *intake) seek(ctx context.Context) error {
	in.fetcher.reset(nil)
	for {
		statuses, err := in.store.Status(ctx)
		if err == nil {
			for n, status := range statuses {
				in.rebuild.checkDamage(n, status.DamagedAt, status.Now)
			}
			err = in.vet(ctx, statuses)
		}
		switch {
		case err == nil, errors.Is(err, shard.ErrFull):
			if err := in.disownRolledBack(ctx, statuses); err != nil {
				return err
			}
			in.restart(statuses)
			return err
		case errors.Is(err, shard.ErrRebuilding):
			in.snapshots.Wake()
			in.rebuild.await(statuses)
		case errors.Is(err, errUnwatched):
			in.log.Sampled.Info("intake waits until every shard knows of the new request partitions")
		default:
			return err
		}
		in.steps.stop(err)
		if !backoff.Sleep(ctx, claimPollInterval) {
			return ctx.Err()
		}
	}
}

// vet returns nil if the log is all that the shards need.
func (in *intake) vet(ctx context.Context, statuses []shard.Status) error {
	var full error
	if waitsForRoom(statuses) {
		full = shard.ErrFull
	} else if shard.AnyRebuilding(statuses) {
		return shard.ErrRebuilding
	}
	if slices.ContainsFunc(statuses, in.overlooksPartition) {
		return errUnwatched
	}
	var lost [entry.Shards]bool
	doubtful := false
	for n := range statuses {
		for _, a := range in.ledger.partitions {
			found := statuses[n].Checkpoints[a.source]
			// A shard that is only catching up need not be closed while Kafka is away, which would repeat its latest deliveries.
			replaying := a.stored[n].Known && found.Known && found.Offset >= a.stored[n].Offset
			lost[n] = lost[n] || a.lostBy(n, found) && !replaying
			doubtful = doubtful || a.lostBy(n, found) || !found.Known || a.mark.Format == 0
		}
	}
	if !doubtful {
		return full
	}
	return cmp.Or(in.snapshots.Check(ctx, in.gen.assignment(), statuses, lost), full)
}

// disownRolledBack comes before anything is stored again. A shard's owner may not have noticed that
// it went back, and would take a request that it has in hand for a new one if its arrival differs now.
func (in *intake) disownRolledBack(ctx context.Context, statuses []shard.Status) error {
	for n := range statuses {
		if slices.ContainsFunc(in.ledger.partitions, func(a *partitionState) bool { return a.lostBy(n, statuses[n].Checkpoints[a.source]) }) {
			if err := in.store.Disown(ctx, n); err != nil {
				return err
			}
			in.lostAt[n] = statuses[n].Now
		}
	}
	return nil
}

// restart fetches from the shards' checkpoints.
func (in *intake) restart(statuses []shard.Status) {
	lost := false
	requests := make([]*fetchRequest, len(in.ledger.partitions))
	for i, a := range in.ledger.partitions {
		lost = a.load(statuses) || lost
		if requests[i] = a.fetchRequest(); in.laggard != nil && in.laggard != a.partition {
			requests[i].notBefore = time.Now().Add(headStart)
		}
	}
	in.laggard = nil
	if lost || shard.AnyRebuilding(statuses) {
		in.rebuild.begin()
		// An emptied shard clears no tombstones until it is claimed again, and idle delivery would notice a second later.
		for n := range statuses {
			in.delivery.Arrived(n, 0)
		}
	}
	in.epoch = in.fetcher.reset(requests)
}

// waitsForRoom reports whether a snapshot does not fit, and every shard has checkpoints to read ahead from.
func waitsForRoom(statuses []shard.Status) (blocked bool) {
	for _, status := range statuses {
		if r := status.Rebuild; r != nil {
			if !r.Loading {
				return false
			}
			blocked = blocked || r.Blocked
		}
	}
	return blocked
}

// overlooksPartition reports whether a shard has yet to be claimed with a new
// partition. Until then it would clear tombstones that the partition still needs.
// A shard that watches nothing clears nothing.
func (in *intake) overlooksPartition(status shard.Status) bool {
	watched := make(map[entry.Source]bool, len(status.Watched))
	for _, w := range status.Watched {
		watched[w.Source] = true
	}
	return len(watched) > 0 && slices.ContainsFunc(in.gen.assignment().Watched, func(w shard.Watched) bool { return !watched[w.Source] })
}
