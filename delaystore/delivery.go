package delaystore

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Claim takes shards for delivery, fencing their former owners. It calls
// confirm between reading the owners and replacing them, so an instance that is
// paused at any point cannot take a shard back from its successor. It returns
// the leases that it got, even beside an error.
func (s *Store) Claim(ctx context.Context, shards []int, watched []shard.Watched, confirm func(context.Context) error) ([]shard.Lease, error) {
	before, err := s.Status(ctx, shards...)
	if err == nil {
		err = confirm(ctx)
	}
	if err != nil {
		return nil, err
	}

	sources := make([]string, len(watched))
	for i, w := range watched {
		if sources[i] = w.Source.String(); w.Takeover {
			sources[i] += takeoverMark
		}
	}
	owner := rand.Text()
	calls := make([]call, len(shards))
	for i, n := range shards {
		calls[i] = call{shard: n, args: []any{before[i].Owner, owner, strings.Join(sources, " ")}}
	}
	s.run(ctx, claimScript, calls)

	var leases []shard.Lease
	for i := range calls {
		if refused := calls[i].refusal(shard.ErrFenced); refused != nil {
			err = refused
			continue
		}
		leases = append(leases, shard.Lease{Shard: shards[i], Owner: owner, Finishes: calls[i].reply.int(1)})
	}
	return leases, err
}

// Read fills in each read's results. It removes nothing.
func (s *Store) Read(ctx context.Context, reads []shard.Read) {
	calls := make([]call, len(reads))
	for i := range reads {
		r := &reads[i]
		args := append(make([]any, 0, 7+len(r.InFlight)), r.Owner, r.Finishes, r.Unguarded, r.MaxCount, r.MaxBytes, r.AllowLarge, r.Ahead)
		for _, member := range r.InFlight {
			args = append(args, string(member))
		}
		calls[i] = call{shard: r.Shard, args: args}
	}
	s.run(ctx, readScript, calls)

	for i := range reads {
		r, c := &reads[i], &calls[i]
		if r.Err = c.refusal(shard.ErrFenced); r.Err != nil {
			continue
		}
		r.Now, r.Allowed, r.Full = s.observe(c, 1), c.reply.int(2), c.reply.bool(3)
		r.Next, r.TooLarge = fireTime(c.reply.int(4)), c.reply.bool(5)
		if members := c.reply.list(6); len(members) > 0 {
			r.Items = decodeItems(members, c.reply.list(7), c.reply.list(8).pairs())
		}
	}
}

func decodeItems(members, entries reply, routeNames map[string]string) []shard.Item {
	items := make([]shard.Item, len(members))
	for i := range items {
		item := &items[i]
		item.Member, item.Data = entry.Member(members.text(i)), entries.text(i)
		if item.Stray = !item.Member.Indexes(item.Data); !item.Stray {
			item.Damage = item.Decode(item.Member.ID(), item.Data, routeNames[entry.RouteRef(item.Data)])
		}
	}
	return items
}

// Finish removes or reschedules each item, unless it was replaced or cancelled meanwhile.
func (s *Store) Finish(ctx context.Context, finishes []shard.Finish) {
	calls := make([]call, len(finishes))
	for i, f := range finishes {
		calls[i] = call{shard: f.Shard, args: finishArgs(f.Items)}
	}
	s.run(ctx, finishScript, calls)
	for i := range finishes {
		finishes[i].Err, finishes[i].Finishes = calls[i].err, calls[i].reply.int(0)
	}
}

func finishArgs(items []*shard.Item) []any {
	var strays, again []any
	done := make([]any, 0, len(items))
	routes := make(map[string]int)
	var latestNamed int64
	for _, item := range items {
		member := (*string)(&item.Member)
		switch {
		case item.Stray:
			strays = append(strays, member)
		case item.Again == 0:
			done = append(done, member)
			routes[entry.RouteRef(item.Data)]++
			if !item.Opaque {
				latestNamed = max(latestNamed, item.Timestamp)
			}
		case item.Damage != nil:
			// Its progress cannot be rewritten, so only its score moves.
			head := item.Data[:1+entry.StampBytes]
			again = append(again, member, head, head, item.Again, "")
		case item.FailingSince != 0:
			again = append(again, member, item.Prefix(), item.NewPrefix(), item.Again, item.FireAt())
		default:
			again = append(again, member, item.Prefix(), item.NewPrefix(), item.Again, "")
		}
	}

	args := make([]any, 0, 5+2*len(routes)+len(done)+len(strays)+len(again))
	args = append(args, finishedMargin.Milliseconds(), latestNamed, len(routes), len(done), len(strays))
	for ref, count := range routes {
		args = append(args, ref, count)
	}
	return append(append(append(args, done...), strays...), again...)
}
