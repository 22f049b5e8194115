package delaystore

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Claim takes shards for delivery, fencing their former owners. It calls
// confirm between reading the owners and replacing them, so an instance that is
// paused at any point cannot take a shard back from its successor. It
// leaves out the shards that are being rebuilt.
func (s *Store) Claim(ctx context.Context, shards []int, watched []shard.Watched, confirm func(context.Context) error) ([]shard.Claimed, error) {
	before, err := s.Status(ctx, shards...)
	if err == nil {
		err = confirm(ctx)
	}
	owner, sources := rand.Text(), formatWatched(watched)
	var calls []call
	for i := 0; err == nil && i < len(shards); i++ {
		if before[i].Rebuild != nil {
			continue
		}
		if calls = append(calls, call{shard: shards[i], args: []any{before[i].Owner, owner, sources}}); before[i].Outdated {
			err = s.upgrade(ctx, shards[i])
		}
	}
	if err != nil {
		return nil, err
	}
	s.run(ctx, claimScript, calls)

	var claimed []shard.Claimed
	for _, c := range calls {
		found := &before[slices.Index(shards, c.shard)]
		taken := shard.Claimed{Lease: shard.Lease{Shard: c.shard, Owner: owner, Finishes: c.reply.int(1)}, Unsure: found.Unsure, Unowned: found.Owner == ""}
		taken.Crashed, taken.LostAt = !taken.Unowned && !found.Released, lastArrivalBefore(c.reply.int(3), found.Checkpoints)
		if err = c.refusal(shard.ErrFenced); err == nil && c.reply.bool(2) {
			if taken.Aside, err = s.asideLanes(ctx, c.shard, "*"); err == nil {
				taken.Held, err = s.holds(ctx, c.shard, found.Now)
			}
		}
		if err != nil {
			return nil, err
		}
		claimed = append(claimed, taken)
	}
	return claimed, nil
}

// lastArrivalBefore allows for a fast clock, which dates a request after the loss that followed it.
func lastArrivalBefore(loss int64, checkpoints map[entry.Source]shard.Checkpoint) int64 {
	last := loss
	for _, c := range checkpoints {
		last = max(last, min(c.Arrival, loss+shard.ArrivalSlack))
	}
	return last
}

// holds leaves out those that have ended.
func (s *Store) holds(ctx context.Context, n int, now int64) (map[shard.Lane]int64, error) {
	held := make(map[shard.Lane]int64)
	return held, s.scanHash(ctx, s.keys[n].holds(), "", func(lane, text string) {
		if until, _ := strconv.ParseInt(text, 10, 64); until > now {
			held[shard.ParseLane(lane)] = until
		}
	})
}

// Release tells the next owners that all that was delivered is recorded, except what fires by Unsure.
func (s *Store) Release(ctx context.Context, shards []shard.Claimed) {
	calls := make([]call, len(shards))
	for i, c := range shards {
		calls[i] = call{shard: c.Shard, args: []any{c.Owner, c.Finishes, c.Unsure}}
	}
	s.run(ctx, releaseScript, calls) // if it fails, they are less sure than they could be
}

// Disown is for a shard that has lost requests. Its owner has to take it again.
func (s *Store) Disown(ctx context.Context, n int) error {
	return s.runOne(ctx, disownScript, call{shard: n}).err
}

func formatWatched(watched []shard.Watched) string {
	sources := make([]string, len(watched))
	for i, w := range watched {
		if sources[i] = w.Source.String(); w.Takeover {
			sources[i] += takeoverMark
		}
	}
	return strings.Join(sources, " ")
}

// Upgrade brings every shard from format 1.
func (s *Store) Upgrade(ctx context.Context) (err error) {
	for n := 0; err == nil && n < entry.Shards; n++ {
		err = s.upgrade(ctx, n)
	}
	return err
}

// upgrade brings a shard from format 1, in steps that any instance may take up again.
func (s *Store) upgrade(ctx context.Context, n int) error {
	const stepBytes = 4 << 20
	lanes := []string{format1Pending, format1Retries}
	for {
		calls := []call{{shard: n, lanes: lanes, args: []any{2 * shard.BatchLimit, stepBytes}}}
		if s.runDeclaring(ctx, upgradeScript, calls); !calls[0].reply.bool(1) {
			return calls[0].err
		}
		lanes = calls[0].lanes[:min(len(calls[0].lanes), maxHinted)]
	}
}
