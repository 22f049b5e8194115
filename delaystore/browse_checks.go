package delaystore

import (
	"context"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// A shard with more than oldestRuns runs is sampled.
const (
	oldestRun  = 500
	oldestRuns = 256
)

var (
	oldestScript    = loadScript("oldest")
	forbiddenScript = loadScript("forbidden")
)

// Oldest finds the pending entry whose request arrived first. It changes nothing.
func (s *Store) Oldest(ctx context.Context) (shard.Oldest, error) {
	statuses, err := s.Status(ctx)
	if err != nil {
		return shard.Oldest{}, err
	}
	var oldest shard.Oldest
	for n, status := range statuses {
		stride := max(oldestRun, status.Pending/oldestRuns)
		oldest.Sampled = oldest.Sampled || stride > oldestRun
		// Ranks count from the far end, which deliveries do not shift.
		for last := int64(-1); -last <= status.Pending; last -= stride {
			calls := []call{{shard: n, args: []any{last - oldestRun + 1, last}}}
			s.run(ctx, oldestScript, calls)
			if calls[0].err != nil {
				return shard.Oldest{}, calls[0].err
			}
			if m := entry.Member(calls[0].reply.text(0)); m != "" && (oldest.Member == "" || m.Arrival() < oldest.Member.Arrival()) {
				oldest.Member = m
			}
		}
	}
	return oldest, nil
}

// Forbidden returns the commands that the scripts need and Redis's ACL denies. It changes nothing.
func (s *Store) Forbidden(ctx context.Context) ([]string, error) {
	calls := []call{{shard: 0}}
	s.run(ctx, forbiddenScript, calls)
	var commands []string
	for i := range calls[0].reply {
		commands = append(commands, calls[0].reply.text(i))
	}
	return commands, calls[0].err
}
