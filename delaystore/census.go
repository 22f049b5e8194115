package delaystore

import (
	"context"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var censusScript = loadScript("census")

// Census counts all that is pending, and how much of it fires before each of the times. Like
// the two below, it changes nothing.
func (s *Store) Census(ctx context.Context, times ...int64) (shard.Census, error) {
	return s.census(ctx, times, func(n int) ([]laneInfo, error) { return s.lanes(ctx, n, shard.Never) })
}

// Due describes the lanes that have something due.
func (s *Store) Due(ctx context.Context) (shard.Backlog, error) {
	census, err := s.census(ctx, nil, func(n int) ([]laneInfo, error) { return s.lanes(ctx, n, s.Now().UnixMilli()) })
	return census.All, err
}

// Backlog describes one target's lanes.
func (s *Store) Backlog(ctx context.Context, target string) (shard.Backlog, error) {
	census, err := s.census(ctx, nil, func(n int) ([]laneInfo, error) { return s.lanesOf(ctx, n, target) })
	return census.All, err
}

func (s *Store) census(ctx context.Context, times []int64, lanesOf func(n int) ([]laneInfo, error)) (shard.Census, error) {
	if _, err := s.Status(ctx, 0); err != nil { // it sets the clock
		return shard.Census{}, err
	}
	census := shard.Census{Now: s.Now().UnixMilli(), Before: make([]int64, len(times)), ByTarget: make(map[string]shard.Backlog)}
	args := []any{census.Now - shard.OverdueAfter.Milliseconds(), census.Now + 1}
	for _, at := range times {
		args = append(args, at)
	}
	for n := range entry.Shards {
		lanes, err := lanesOf(n)
		if err != nil {
			return shard.Census{}, err
		}
		for some := range slices.Chunk(lanes, lanesPerScript) {
			c := s.runOne(ctx, censusScript, call{shard: n, lanes: namesOf(some), args: args})
			if c.err != nil {
				return shard.Census{}, c.err
			}
			for i, lane := range some {
				counted, named := c.reply.list(i), shard.ParseLane(lane.name)
				for t := range times {
					census.Before[t] += counted.list(1).int(2 + t)
				}
				backlog := backlogOf(counted, named == named.ForExpired(), census.Now)
				if census.All = census.All.And(backlog); lane.name != format1Pending && backlog.Pending > 0 {
					census.ByTarget[named.Target] = census.ByTarget[named.Target].And(backlog)
				}
			}
		}
	}
	return census, nil
}

func backlogOf(lane reply, expired bool, now int64) shard.Backlog {
	b := shard.Backlog{Pending: lane.int(0), Earliest: lane.int(2), Overdue: lane.list(1).int(0)}
	due, trouble, heldUntil := lane.list(1).int(1), parseTrouble(lane.text(4)), lane.int(5)
	if due == 0 {
		return b
	}
	// The time before a request arrived does not count: it may be for any past instant.
	b.Waited = max(0, now-max(b.Earliest, lane.int(3)))
	if !expired { // or it may have waited for a policy, and is only on its way to the dead letters
		b.Late = max(0, min(b.Waited, now-heldUntil))
	}
	switch b.Trouble = trouble; {
	case trouble.Error != "" && heldUntil != shard.Never:
		b.Overdue, b.Retrying, b.Late = due, due, max(b.Late, min(b.Waited, now-trouble.Since))
	case heldUntil > now-shard.OverdueAfter.Milliseconds():
		b.OnPolicy = due
	}
	return b
}
