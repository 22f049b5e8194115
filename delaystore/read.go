package delaystore

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	maxRouteNames = 50_000
	maxPunctual   = 32
)

// reading is a Read on its way through the rounds.
type reading struct {
	*shard.Read
	lanes []string
	// forced has the script make do with lanes, which it has named itself.
	forced bool
}

// Read fills in each read's results. It removes nothing.
func (s *Store) Read(ctx context.Context, reads []*shard.Read) {
	left := make([]*reading, len(reads))
	for i, r := range reads {
		left[i] = &reading{Read: r, lanes: s.lastDue[r.Shard].get()}
	}
	// A script must be given the keys of its lanes, and only it knows which are due. Mostly they are the last ones.
	s.runRead(ctx, left, false)
	s.runRead(ctx, slices.DeleteFunc(slices.Clone(left), func(r *reading) bool { return !r.forced }), false)
	left = slices.DeleteFunc(left, func(r *reading) bool { return len(r.Items) == 0 })
	// Passing entries through Lua doubles their cost, so that is for when the plain way leaves a doubt.
	s.runRead(ctx, s.fetchEntries(ctx, left), true)
}

func (s *Store) runRead(ctx context.Context, reads []*reading, withEntries bool) {
	calls := make([]call, len(reads))
	for i, r := range reads {
		args := []any{r.Owner, r.Finishes, r.Since, r.Unguarded, r.Ahead, shard.BatchLimit, r.MaxBytes, r.Turn, r.forced, withEntries, len(r.Busy)}
		for _, lane := range r.Busy {
			args = append(args, lane.String())
		}
		for _, name := range r.lanes {
			lane := shard.ParseLane(name)
			skip := r.Skip[lane]
			limit := shard.BatchLimit
			if r.Limit != nil {
				limit = r.Limit(lane)
			}
			args = append(args, name, limit, len(skip))
			for n := range skip {
				args = append(args, (*string)(&skip[n]))
			}
		}
		calls[i] = call{shard: r.Shard, lanes: r.lanes, args: args}
	}
	s.run(ctx, readScript, calls)

	for i, r := range reads {
		c := &calls[i]
		r.Items, r.Unread = nil, nil
		if r.Err = c.refusal(shard.ErrFenced); r.Err != nil {
			continue
		}
		r.Now, r.Allowed, r.Finishes = s.observe(c, 1), c.reply.int(2), c.reply.int(12)
		r.Sweeping, r.Ensured = c.reply.bool(13), c.reply.bool(14)
		r.Next, r.NextExpiry, r.Large = fireTime(c.reply.int(3)), fireTime(c.reply.int(4)), int(c.reply.int(7))
		if due := c.reply.list(5).texts(); c.reply.bool(6) {
			first := s.punctual.Keys()
			r.lanes, r.forced = append(first, slices.DeleteFunc(due, func(lane string) bool { return slices.Contains(first, lane) })...), true
			s.lastDue[r.Shard].set(nil)
		} else if len(due) > 0 {
			r.lanes, r.forced = due, true
			s.lastDue[r.Shard].set(due)
		}
		r.listItems(c.reply.list(8), c.reply.list(9))
		if withEntries {
			for ref, name := range c.reply.list(11).pairs() {
				if name != "" {
					s.routeNames.Add(ref, name)
				}
			}
			s.decodeItems(r.Read, c.reply.list(10))
		}
	}
}

func (r *reading) listItems(lanes, members reply) {
	r.Items, r.Unread = make([]shard.Item, len(members)), make(map[shard.Lane]int64, len(lanes))
	n := 0
	for i := range lanes {
		served := lanes.list(i)
		lane := shard.ParseLane(served.text(0))
		var trouble *shard.Trouble
		if served.text(1) != "" {
			trouble = new(parseTrouble(served.text(1)))
		}
		for end := n + int(served.int(2)); n < end; n++ {
			r.Items[n].Lane, r.Items[n].Trouble, r.Items[n].Member = lane, trouble, entry.Member(members.text(n))
		}
		r.Unread[lane] = fireTime(served.int(3))
	}
}

// fetchEntries gets the items' entries a moment after their members, and
// returns the reads in which any may have changed meanwhile or cannot be decoded.
func (s *Store) fetchEntries(ctx context.Context, reads []*reading) (doubtful []*reading) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pipe, commands := s.client.Pipeline(), make([]*redis.Cmd, len(reads))
	for i, r := range reads {
		ids, args := make([]string, len(r.Items)), append(make([]any, 0, 2+len(r.Items)), "hmget", s.keys[r.Shard].entries())
		for n := range ids {
			ids[n] = r.Items[n].Member.ID()
			args = append(args, &ids[n])
		}
		commands[i] = pipe.Do(ctx, args...)
	}
	_, _ = pipe.Exec(ctx) // each command has its own result
	for i, r := range reads {
		if entries, err := commands[i].Slice(); err != nil || !s.decodeItems(r.Read, entries) {
			doubtful = append(doubtful, r)
		}
	}
	return doubtful
}

// decodeItems reports whether every item is whole, and within the time that was read.
func (s *Store) decodeItems(r *shard.Read, entries reply) (sound bool) {
	sound = true
	var ref, name string
	for i := range r.Items {
		item := &r.Items[i]
		item.Data = entries.text(i)
		if item.Stray = !item.Member.Indexes(item.Data); !item.Stray {
			if entry.RouteRef(item.Data) != ref {
				ref = entry.RouteRef(item.Data)
				name, _ = s.routeNames.Get(ref)
			}
			item.Damage = item.Decode(item.Member.ID(), item.Data, name)
		}
		// A former owner's late finish may have moved a loop on.
		sound = sound && !item.Stray && item.Damage == nil && (item.Loop == nil || item.FireAt() <= min(r.Now+r.Ahead, r.Allowed))
	}
	return sound
}
