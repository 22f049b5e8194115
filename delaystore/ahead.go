package delaystore

import (
	"context"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var (
	aheadScript = loadScript("ahead", "counts", "frontier", "lanes", "routes", "labels", "versions", "windows")
	roomScript  = loadScript("room")
	queueScript = loadScript("queue")
)

// ReadAhead takes each lookahead a step on, and fills in its results. It works on a full Redis.
func (s *Store) ReadAhead(ctx context.Context, lookaheads []shard.Lookahead) {
	for round := 0; ; round++ {
		var calls []call
		var owners []*shard.Lookahead
		for i := range lookaheads {
			l := &lookaheads[i]
			if round == 0 {
				l.Err, l.Removed, l.Stopped = nil, 0, 0
			}
			if l.Err == nil && (len(l.Changes) > 0 || l.Timed) {
				calls, owners = append(calls, s.aheadCall(l)), append(owners, l)
			}
		}
		if len(calls) == 0 {
			return
		}
		s.runDeclaring(ctx, aheadScript, calls)
		for i, l := range owners {
			c := &calls[i]
			l.Err, l.Broken, l.Removed = c.refusal(shard.ErrMoved), !c.reply.bool(1), l.Removed+c.reply.int(2)
			l.Stopped, l.Held = l.Stopped+c.reply.int(3), l.Held || c.reply.bool(4)
			s.asked[l.Shard].setLast(c.lanes)
		}
	}
}

// aheadCall takes as many of the changes as one script may have. The times go with the last of them.
func (s *Store) aheadCall(l *shard.Lookahead) call {
	changes := l.Changes[:min(len(l.Changes), shard.BatchLimit)]
	l.Changes = l.Changes[len(changes):]
	timed := l.Timed && len(l.Changes) == 0
	l.Timed = l.Timed && !timed

	l.Steps++
	args := []any{s.tombstoneTTL.Milliseconds(), stepName(l.Pass, l.Steps-1), stepName(l.Pass, l.Steps), l.Clear, l.Rebuilding, len(l.Moves)}
	for _, move := range l.Moves {
		var times string
		if l.Held {
			move.Frontier = 0
		}
		if timed {
			times = formatNumbers(move.Frontier, move.Horizon)
		}
		args = append(args, move.Source.String(), formatCheckpoint(move.From), times)
	}
	args = appendWindowsAhead(args, changes)
	for i := range changes {
		args = append(args, &changes[i].ID, changes[i].Data[:min(len(changes[i].Data), entry.HeadBytes)], changes[i].FollowsEnsure)
	}
	return call{shard: l.Shard, lanes: s.asked[l.Shard].get(), args: args}
}

// HasRoom reports whether every shard's server would take a small write.
func (s *Store) HasRoom(ctx context.Context) bool {
	calls := make([]call, entry.Shards)
	for n := range calls {
		calls[n].shard = n
	}
	s.run(ctx, roomScript, calls)
	return !slices.ContainsFunc(calls, func(c call) bool { return c.err != nil })
}

// QueueForRoom says that the instance waits to store requests that arrived from oldest on, and reports
// whether another waits with older ones. What it says holds for two seconds, or until it says Never.
func (s *Store) QueueForRoom(ctx context.Context, instance string, oldest int64) (behind bool, err error) {
	c := s.runOne(ctx, queueScript, call{lanes: []string{waitingHash}, args: []any{instance, oldest}})
	return c.reply.bool(0), c.err
}
