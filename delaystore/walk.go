package delaystore

import (
	"context"
	"math"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// walkBytes bounds the entries that a walk holds at once, unless one alone is larger.
const walkBytes = 4 << 20

// Walk gives each pending entry, whole, in the order of delivery, or why it cannot be decoded. A
// loop that goes on meanwhile may come again. It changes nothing.
func (s *Store) Walk(ctx context.Context, each func(id string, e *entry.Stored, damage error) error) error {
	for page := (shard.Page{More: true}); page.More; {
		var lanes [entry.Shards][]laneInfo
		for n := range lanes {
			var err error
			if lanes[n], err = s.lanes(ctx, n, shard.Never); err != nil {
				return err
			}
		}
		run, err := s.nextRun(ctx, &page, lanes, shard.Never, entry.Shards*browseMembers)
		for err == nil && len(run) > 0 {
			count := 0
			for room := walkBytes; count < len(run) && room > 0; count++ {
				room -= run[count].Member.Size()
			}
			err, run = s.visit(ctx, run[:count], each), run[count:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) visit(ctx context.Context, places []shard.Place, each func(string, *entry.Stored, error) error) error {
	wanted := wantedAt(places)
	found, err := s.lookupAll(ctx, wanted, math.MaxInt32, browseMembers) // wholeEntry would bring the state hash too
	var e entry.Stored
	for i := 0; err == nil && i < len(places); i++ {
		if id, data := wanted[i].ID, found[i].text(0); places[i].Member.Indexes(data) && found[i].text(3) == "" {
			err = each(id, &e, e.Decode(id, data, found[i].text(1)))
		}
	}
	return err
}

// Wanted names something that a shard may hold.
type Wanted struct {
	Shard int
	ID    string
	size  int
}

func wantedAt(places []shard.Place) []Wanted {
	wanted := make([]Wanted, len(places))
	for i, p := range places {
		wanted[i] = Wanted{Shard: entry.ShardOf(p.Member.ID()), ID: p.Member.ID(), size: p.Member.Size()}
	}
	return wanted
}

// Outlines returns what is held for each id without its key, headers and value, or nil where there
// is nothing that can be decoded. It changes nothing.
func (s *Store) Outlines(ctx context.Context, wanted []Wanted) ([]*entry.Stored, error) {
	found, err := s.lookupAll(ctx, wanted, outlineBytes, browseMembers)
	outlines := make([]*entry.Stored, len(found))
	for i, held := range found {
		if held.text(0) == "" {
			continue
		}
		if e := new(entry.Stored); e.DecodeOutline(wanted[i].ID, held.text(0), held.text(1)) == nil {
			outlines[i] = e
		}
	}
	return outlines, err
}

// lookupAll returns the first bytes of each entry, and its route's name.
func (s *Store) lookupAll(ctx context.Context, wanted []Wanted, bytes, perScript int) ([]reply, error) {
	var byShard [entry.Shards][]int
	for i, w := range wanted {
		byShard[w.Shard] = append(byShard[w.Shard], i)
	}
	found := make([]reply, len(wanted))
	for n, left := range byShard {
		for len(left) > 0 {
			args := slices.Grow([]any{bytes}, perScript)
			for i, room := 0, browseBytes; i < min(len(left), perScript) && room > 0; i++ {
				args, room = append(args, wanted[left[i]].ID), room-wanted[left[i]].size
			}
			c := s.runOne(ctx, lookupScript, call{shard: n, args: args})
			if c.err != nil {
				return nil, c.err
			}
			for i, at := range left[:len(args)-1] {
				found[at] = c.reply.list(1).list(i)
			}
			left = left[len(args)-1:]
		}
	}
	return found, nil
}
