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
	for i := range writes {
		calls[i] = call{shard: writes[i].Shard, args: s.writeArgs(&writes[i])}
	}
	s.run(ctx, writeScript, calls)
	for i := range writes {
		writes[i].Err = calls[i].refusal(shard.ErrMoved)
	}
}

func (s *Store) writeArgs(w *shard.Write) []any {
	var routes []*entry.Route
	for i := range w.Changes {
		if route := w.Changes[i].Route; route != nil && !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	args := make([]any, 0, 3+3*len(w.Moves)+2*len(routes)+3*len(w.Changes))
	args = append(args, len(w.Moves), len(routes), len(w.Changes))
	for _, move := range w.Moves {
		args = appendMove(args, move)
	}
	for _, route := range routes {
		args = append(args, route.Ref, route.Name)
	}
	// Pointers go into an interface without an allocation each.
	for i := range w.Changes {
		args = append(args, &w.Changes[i].ID)
	}
	for i := range w.Changes {
		args = append(args, (*rawBytes)(&w.Changes[i].Data))
	}
	scores := make([]int64, len(w.Changes))
	for i := range w.Changes {
		switch scores[i] = w.Changes[i].At; w.Changes[i].Kind {
		case entry.Cancel:
			scores[i] += s.tombstoneTTL.Milliseconds()
		case entry.Finished:
			scores[i] += finishedMargin.Milliseconds()
		case entry.Schedule:
		}
		args = append(args, &scores[i])
	}
	return args
}

type rawBytes []byte

func (b *rawBytes) MarshalBinary() ([]byte, error) { return *b, nil }

// Tick makes each tick's moves and fills in its results.
func (s *Store) Tick(ctx context.Context, ticks []shard.Tick, pressure shard.Pressure) {
	reach := [...]string{
		shard.Expired: "0",
		shard.Passed:  strconv.FormatInt(max(s.tombstoneTTL.Milliseconds(), 1), 10),
		shard.Any:     "+inf",
	}[pressure]

	var calls []call
	var owners []*shard.Tick
	for i := range ticks {
		t := &ticks[i]
		*t = shard.Tick{Shard: t.Shard, Moves: t.Moves, Earliest: shard.Never, Now: shard.Never}
		for moves := range slices.Chunk(t.Moves, maxTickMoves) {
			args := append(make([]any, 0, 1+4*len(moves)), reach)
			for _, move := range moves {
				args = append(appendMove(args, move), formatNumbers(move.Frontier, move.Horizon, move.Position))
			}
			calls, owners = append(calls, call{shard: t.Shard, args: args}), append(owners, t)
		}
	}
	s.run(ctx, tickScript, calls)

	for i, t := range owners {
		c := &calls[i]
		if err := c.refusal(shard.ErrMoved); err != nil {
			t.Err = err
			continue
		}
		t.Now, t.Earliest = min(t.Now, s.observe(c, 1)), min(t.Earliest, fireTime(c.reply.int(2)))
		t.Horizon, t.Tombstones, t.Cleared = c.reply.int(3), c.reply.int(4), t.Cleared+c.reply.int(5)
		t.Overdue = shard.Overdue{Through: c.reply.int(6), FirstArrival: c.reply.int(7)}
	}
}

func appendMove(args []any, m shard.Move) []any {
	return append(args, m.Source.String(), formatCheckpoint(m.From), formatCheckpoint(m.To))
}

func formatCheckpoint(c shard.Checkpoint) string {
	if !c.Known {
		return ""
	}
	return formatNumbers(c.Offset, c.Arrival)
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
