package delaystore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// punctualWithin is how soon after its time a delivery has to be recorded for its target to count as punctual.
const punctualWithin = 250 * time.Millisecond

// Finish records each finish, or sets its Err; it may then be made again. An
// item that was replaced or cancelled meanwhile is left alone.
func (s *Store) Finish(ctx context.Context, finishes []*shard.Finish) {
	var of [entry.Shards]*shard.Finish
	var transfers, items, expiries []call
	for _, f := range finishes {
		of[f.Shard], f.Err, transfers = f, nil, append(transfers, transferCalls(f)...)
		for some := range slices.Chunk(f.Items, shard.BatchLimit) {
			items = append(items, s.finishCall(f, some))
		}
		if len(f.Items) == 0 && f.Journal != (shard.JournalPosition{}) {
			items = append(items, s.finishCall(f, nil))
		}
		if s.notePunctual(f.Items); f.ExpireBefore != 0 {
			expiries = append(expiries, s.expireCall(f))
		}
	}
	s.run(ctx, transferScript, transfers)
	s.runDeclaring(ctx, finishScript, items)
	for _, c := range slices.Concat(transfers, items) {
		f := of[c.shard]
		if f.Err = cmp.Or(f.Err, c.err); c.reply.bool(0) {
			// If the count has not risen, Redis went back, and the next read must be refused.
			f.Finishes = max(f.Finishes+1, c.reply.int(1))
		}
		for _, name := range c.reply.list(2).texts() {
			f.StillAside = append(f.StillAside, shard.ParseLane(name))
		}
		for _, name := range c.reply.list(3).texts() {
			f.Emptied = append(f.Emptied, shard.ParseLane(name))
		}
	}

	// What is finished and not recorded must not pass for expired.
	expiries = slices.DeleteFunc(expiries, func(c call) bool { return of[c.shard].Err != nil })
	s.runDeclaring(ctx, expireScript, expiries)
	for _, c := range expiries {
		s.expiring[c.shard].setLast(c.lanes) // if it failed, the next read asks for it again
	}
}

func (s *Store) notePunctual(items []*shard.Item) {
	since, last := s.Now().Add(-punctualWithin).UnixMilli(), ""
	for _, item := range items {
		if item.Lane.Target != last && item.Trouble == nil && max(item.Due, item.Arrival) >= since {
			last = item.Lane.Target
			s.punctual.Add(last, struct{}{})
		}
	}
}

// transferCalls sets members aside first, since a lane that is empty keeps neither a hold nor a trouble.
func transferCalls(f *shard.Finish) (calls []call) {
	for transfers := range slices.Chunk(f.Transfers, shard.BatchLimit) {
		c := call{shard: f.Shard, args: []any{f.Owner, f.Finishes, len(transfers)}}
		for _, t := range transfers {
			c.args, c.lanes = append(c.args, string(t.Member), t.From.String(), t.To.String(), t.Again), append(c.lanes, t.From.String(), t.To.String())
		}
		calls = append(calls, call{shard: f.Shard, lanes: unique(c.lanes), args: append(c.args, 0)})
	}
	for lanes := range slices.Chunk(slices.Collect(maps.Keys(f.Holds)), shard.BatchLimit) {
		c := call{shard: f.Shard, args: []any{f.Owner, f.Finishes, 0, len(lanes)}}
		for _, lane := range lanes {
			c.args, c.lanes = append(c.args, lane.String(), f.Holds[lane]), append(c.lanes, lane.String())
		}
		calls = append(calls, c)
	}
	for lanes := range slices.Chunk(slices.Collect(maps.Keys(f.Troubles)), shard.BatchLimit) {
		c := call{shard: f.Shard, args: []any{f.Owner, f.Finishes, 0, 0}}
		for _, lane := range lanes {
			c.args, c.lanes = append(c.args, lane.String(), formatTrouble(f.Troubles[lane])), append(c.lanes, lane.String())
		}
		calls = append(calls, c)
	}
	return calls
}

func (s *Store) expireCall(f *shard.Finish) call {
	args := []any{f.Owner, f.Finishes, f.ExpireBefore, shard.BatchLimit, 4 * shard.BatchBytes}
	for i := range f.InHand {
		args = append(args, (*string)(&f.InHand[i]))
	}
	return call{shard: f.Shard, lanes: s.expiring[f.Shard].get(), args: args}
}

func (s *Store) finishCall(f *shard.Finish, items []*shard.Item) call {
	type group struct {
		lane shard.Lane
		ref  string // empty for strays
	}
	groups := make(map[group][]any)
	var lanes []string
	var loops []any
	var definitions []any
	var latestNamed int64
	var anyLabels bool
	lastOffsets := make(map[entry.Source]int64)
	for _, item := range items {
		g, member := group{lane: item.Lane}, (*string)(&item.Member)
		if !item.Stray && (f.Journaled && item.Damage == nil || item.Opaque && item.Again == 0) {
			lastOffsets[item.Source] = max(lastOffsets[item.Source], item.Offset)
		}
		switch {
		case item.Again != 0:
			lanes, loops = append(lanes, item.Lane.String()), append(loops, item.Lane.Target, member, item.Prefix(), item.NewPrefix(), item.Again, item.ExpiresAt())
			continue
		case !item.Stray:
			if g.ref = entry.RouteRef(item.Data); !item.Opaque {
				latestNamed = max(latestNamed, item.Timestamp)
			}
			anyLabels = anyLabels || item.Labels != ""
			if ended := s.endedOf(item, f.Ensured); ended != nil {
				definitions = append(definitions, member, ended.Append(nil))
			}
		}
		groups[g] = append(groups[g], member)
	}

	journaled := 0
	if f.Journaled {
		journaled = len(items)
	}
	args := append(make([]any, 0, 11+3*len(groups)+len(items)+len(loops)), f.Owner, f.Finishes, f.Journal.String(), journaled, len(definitions)/2)
	args = append(append(args, definitions...), anyLabels)
	args = append(args, latestNamed, len(lastOffsets))
	for source, offset := range lastOffsets {
		args = append(args, source.String(), offset)
	}
	args = append(args, len(groups))
	for g, members := range groups {
		lanes, args = append(lanes, g.lane.String()), append(append(args, g.lane.Target, g.ref, len(members)), members...)
	}
	return call{shard: f.Shard, lanes: unique(lanes), args: append(args, loops...)}
}

// endedOf returns what the tombstone of an item that is done keeps for an ensure, or nil.
func (s *Store) endedOf(item *shard.Item, ensured bool) *entry.Definition {
	definition := item.Ended
	if definition == nil && ensured && !item.Opaque && item.Damage == nil {
		definition = new(item.Definition())
	}
	if definition == nil {
		return nil
	}
	return definition.Ended(item.Loop, max(item.Due, s.Now().Add(shard.FinishedMargin).UnixMilli()))
}
