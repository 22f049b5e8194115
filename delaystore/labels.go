package delaystore

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var (
	sweepScript      = loadScript("sweep", "counts", "lanes", "routes", "labels", "finished", "notes")
	countLabelScript = loadScript("countlabel")
)

// Sweep removes some of the schedules that a cancel-all has stopped in a shard. Given members, it looks at just those.
func (s *Store) Sweep(ctx context.Context, n int, withNotes bool, members ...string) (shard.Swept, error) {
	args := []any{s.tombstoneTTL.Milliseconds(), shard.BatchLimit / 2, 4 * shard.BatchBytes}
	args = appendNotes(args, &shard.Write{Shard: n, Notes: withNotes})
	for i := range members {
		args = append(args, &members[i])
	}
	calls := []call{{shard: n, lanes: append(s.swept[n].get(), entry.NotesTarget), args: args}}
	s.runDeclaring(ctx, sweepScript, calls)
	c := &calls[0]
	s.swept[n].setLast(slices.DeleteFunc(slices.Clone(c.lanes), func(lane string) bool { return lane == entry.NotesTarget }))
	return shard.Swept{More: c.reply.bool(1), Unnoted: int(c.reply.int(2)), Absent: c.reply.list(3).texts()}, c.err
}

// labelRun is nextRun for the schedules that have a label, which are in the order of their arrival.
func (s *Store) labelRun(ctx context.Context, page *shard.Page, label string, length int) ([]shard.Place, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var run []shard.Place
	start, end := labelBounds(label)
	for n := range entry.Shards {
		found, err := s.client.ZRangeArgs(ctx, redis.ZRangeArgs{
			Key: s.keys[n].labels(), Start: "(" + start + string(page.Last.Member), Stop: "(" + end, ByLex: true, Count: int64(length + 1),
		}).Result()
		if err != nil {
			return nil, explain(err)
		}
		for _, indexed := range found {
			run = append(run, shard.Place{Member: entry.Member(indexed[len(start):])})
		}
	}
	slices.SortFunc(run, shard.Place.Compare)
	if page.More = len(run) > length; page.More {
		run = run[:length]
		page.Last = run[length-1]
	}
	page.Now, page.Scanned = s.Now().UnixMilli(), page.Scanned+len(run)
	return run, nil
}

// CountLabel returns how many schedules have a label, with any that a cancel-all has yet to sweep away.
func (s *Store) CountLabel(ctx context.Context, label string) (count int64, err error) {
	start, end := labelBounds(label)
	for n := 0; n < entry.Shards && err == nil; n++ {
		c := s.runOne(ctx, countLabelScript, call{shard: n, args: []any{start, end}})
		count, err = count+c.reply.int(0), c.err
	}
	return count, err
}

// A comma ends the label in a member of the index, and a hyphen is the next byte.
func labelBounds(label string) (start, end string) { return label + ",", label + "-" }
