package delaystore

import (
	"context"
	"slices"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// maxTickMoves keeps a tick's fields within what Lua can pass to one command.
const maxTickMoves = 500

// Write applies each write, or sets its Err. A failed write changes nothing,
// and fails the later ones that continue from its checkpoints.
func (s *Store) Write(ctx context.Context, writes []shard.Write) {
	calls := make([]call, len(writes))
	declared := make([]int, len(writes))
	for i := range writes {
		calls[i] = s.writeCall(&writes[i])
		declared[i] = len(calls[i].lanes)
	}
	s.runDeclaring(ctx, writeScript, calls)
	for i, c := range calls {
		writes[i].Err, writes[i].Noted = c.refusal(shard.ErrMoved), c.reply.int(1) > 0
		if more := c.lanes[declared[i]:]; len(more) > 0 {
			// Only Redis knows which lane a cancel reaches into.
			s.asked[c.shard].set(slices.Concat(more, s.asked[c.shard].get()))
		}
	}
}

func (s *Store) writeCall(w *shard.Write) call {
	args := []any{slices.ContainsFunc(w.Changes, func(c shard.Change) bool { return c.Ensure }), w.LostAt, len(w.Moves)}
	for _, move := range w.Moves {
		args = appendMove(args, move)
	}
	c := s.changesCall(w.Shard, s.appendWindows(appendNotes(args, w), w.Changes), w.Changes)
	if w.Notes {
		c.lanes = append(c.lanes, entry.NotesTarget)
	}
	return c
}

// changesCall appends the arguments that changes.lua takes.
func (s *Store) changesCall(n int, args []any, changes []shard.Change) call {
	lanes, routes := s.asked[n].get(), make(map[*entry.Route]bool)
	for i := range changes {
		if route := changes[i].Route; route != nil && !routes[route] {
			target, _, _ := entry.SplitRoute(route.Name)
			lanes, routes[route] = append(lanes, target), true
		}
	}
	args = append(slices.Grow(args, 2+2*len(routes)+3*len(changes)), len(routes), len(changes))
	for route := range routes {
		args = append(args, route.Ref, route.Name)
	}
	// Pointers go into an interface without an allocation each.
	for i := range changes {
		args = append(args, &changes[i].ID)
	}
	for i := range changes {
		args = append(args, (*rawBytes)(&changes[i].Data))
	}
	scores := make([]int64, len(changes))
	for i := range changes {
		switch scores[i] = changes[i].At; changes[i].Kind {
		case entry.Cancel:
			scores[i] += s.tombstoneTTL.Milliseconds()
		case entry.Finished:
			scores[i] += shard.FinishedMargin.Milliseconds()
		case entry.Schedule:
		}
		args = append(args, &scores[i])
	}
	for i := range changes {
		if changes[i].ExpiresAt != 0 {
			args = append(args, i+1, &changes[i].ExpiresAt)
		}
		if changes[i].Labelled || changes[i].Kind == entry.Cancel && entry.IsLabelID(n, changes[i].ID) {
			args = append(args, i+1, "")
		}
	}
	return call{shard: n, lanes: lanes, args: args}
}

type rawBytes []byte

func (b *rawBytes) MarshalBinary() ([]byte, error) { return *b, nil }

// Tick makes each tick's moves and fills in its results.
func (s *Store) Tick(ctx context.Context, ticks []shard.Tick) {
	var calls []call
	var owners []*shard.Tick
	for i := range ticks {
		t := &ticks[i]
		var lanes []string
		for _, lane := range t.Inspect {
			lanes = append(lanes, lane.String())
		}
		*t = shard.Tick{Shard: t.Shard, Moves: t.Moves}
		for moves := range slices.Chunk(t.Moves, maxTickMoves) {
			args := make([]any, 0, 4*len(moves))
			for _, move := range moves {
				args = append(appendMove(args, move), formatNumbers(move.Frontier, move.Horizon, move.Position)+formatOptional(move.Throttled))
			}
			calls, owners = append(calls, call{shard: t.Shard, lanes: lanes, args: args}), append(owners, t)
		}
	}
	s.run(ctx, tickScript, calls)

	for i, t := range owners {
		c := &calls[i]
		if err := c.refusal(shard.ErrMoved); err != nil {
			t.Err = err
			continue
		}
		// The last call of a tick speaks for all its moves.
		t.Now, t.Earliest, t.Through, t.Lagging = s.observe(c, 1), fireTime(c.reply.int(2)), c.reply.int(6), nil
		t.FirstNote, t.DamagedAt = fireTime(c.reply.int(8)), c.reply.int(9)
		t.Horizon, t.Tombstones, t.Cleared = c.reply.int(3), c.reply.int(4), t.Cleared+c.reply.int(5)
		for i := range c.reply.list(7) {
			lane := c.reply.list(7).list(i)
			t.Lagging = append(t.Lagging, shard.Lagging{Lane: shard.ParseLane(lane.text(0)), Earliest: lane.int(1), FirstArrival: lane.int(2)})
		}
	}
}

func appendMove(args []any, m shard.Move) []any {
	return append(args, m.Source.String(), formatCheckpoint(m.From), formatCheckpoint(m.To))
}

func formatCheckpoint(c shard.Checkpoint) string {
	if !c.Known {
		return ""
	}
	return formatNumbers(c.Offset, c.Arrival) + formatOptional(int64(c.Epoch), c.Newest)
}

// formatOptional leaves out zeros at the end. A checkpoint is compared as text,
// so one that was stored without these numbers has to come out as it was.
func formatOptional(numbers ...int64) string {
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	if len(numbers) == 0 {
		return ""
	}
	return " " + formatNumbers(numbers...)
}

func formatNumbers(numbers ...int64) string {
	text := make([]byte, 0, 64)
	for _, n := range numbers {
		text = append(strconv.AppendInt(text, n, 10), ' ')
	}
	return string(text[:len(text)-1])
}

// refusal returns the call's error, or why if the script declined.
func (c *call) refusal(why error) error {
	if c.err == nil && !c.reply.bool(0) {
		return why
	}
	return c.err
}

func fireTime(scoreOrNone int64) int64 {
	if scoreOrNone < 0 {
		return shard.Never
	}
	return scoreOrNone
}
