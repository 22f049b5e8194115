package delaystore

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// These keep one script well under a millisecond, and bound what the reader holds.
const (
	scanEntries = 100
	scanBytes   = 128 << 10
	largeEntry  = 64 << 10
)

var scanScript = loadScript("scan", "labels")

// Scan passes a shard's entries and tombstones to yield, a page at a time and in no order. It meets every
// id that the shard holds from start to end, perhaps twice, or fails. It changes nothing.
func (s *Store) Scan(ctx context.Context, n int, yield func([]shard.Raw) error) error {
	var server string
	for cursor, step := "0", int64(1); ; {
		c := s.runOne(ctx, scanScript, call{shard: n, args: []any{cursor, step, scanEntries, scanBytes, largeEntry}})
		if c.err != nil {
			return c.err
		}
		if server != "" && server != c.reply.text(2) {
			return shard.ErrScanBroken
		}
		cursor, step, server = c.reply.text(0), c.reply.int(1), c.reply.text(2)

		found, cut, routes := c.reply.list(3), c.reply.list(4), c.reply.list(5).pairs()
		page := make([]shard.Raw, 0, len(found)/2)
		for i := range len(found) / 2 {
			raw := shard.Raw{ID: found.text(2 * i), Data: found.text(2*i + 1)}
			raw.Route = routes[entry.RouteRef(raw.Data)]
			if len(cut) == 0 || cut.int(0) != int64(i) {
				page = append(page, raw)
				continue
			}
			cut = cut[1:]
			if err := s.yieldLarge(ctx, n, raw.ID, yield); err != nil {
				return err
			}
		}
		if err := yield(page); err != nil || cursor == "0" {
			return err
		}
	}
}

// ScanNotes passes the notes that wait to be sent to yield, from the latest, since they leave by the other end.
// A Scan may meet a request that was stored while it ran, and miss the note that came with it.
func (s *Store) ScanNotes(ctx context.Context, n int, yield func([]shard.Raw) error) error {
	lane := s.keys[n].named(entry.NotesTarget)
	brief, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	count, err := s.client.ZCard(brief, lane).Result()
	if err != nil {
		return explain(err)
	}
	for rank := int64(0); err == nil && rank < count; rank += scanEntries {
		var page []shard.Raw
		if page, err = s.notesFrom(ctx, n, lane, rank); err == nil {
			err = yield(page)
		}
	}
	return err
}

func (s *Store) notesFrom(ctx context.Context, n int, lane string, rank int64) (page []shard.Raw, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	members, err := s.client.ZRangeArgs(ctx, redis.ZRangeArgs{Key: lane, Start: rank, Stop: rank + scanEntries - 1, Rev: true}).Result()
	if err != nil {
		return nil, explain(err)
	}
	wanted := make([]Wanted, len(members))
	for i, member := range members {
		wanted[i] = Wanted{Shard: n, ID: entry.Member(member).ID()}
	}
	found, err := s.lookupAll(ctx, wanted, largeEntry, scanEntries)
	for i, held := range found {
		if held.text(0) != "" {
			page = append(page, shard.Raw{ID: wanted[i].ID, Data: held.text(0), Route: held.text(1)})
		}
	}
	return page, err
}

// yieldLarge gives an entry a page of its own, as it is by now.
func (s *Store) yieldLarge(ctx context.Context, n int, id string, yield func([]shard.Raw) error) error {
	c := s.runOne(ctx, lookupScript, call{shard: n, args: []any{wholeEntry, id}})
	held := c.reply.list(1).list(0)
	if c.err != nil || held.text(0) == "" {
		return c.err
	}
	return yield([]shard.Raw{{ID: id, Data: held.text(0), Route: held.text(1)}})
}
