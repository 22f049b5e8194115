package delaystore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// These bound one script, during which Redis delivers nothing, and one call of Browse.
const (
	browseMembers = 250
	browseMatches = 64
	browseBytes   = 256 << 10
	browseRounds  = 12
	// outlineBytes holds an entry's head and loop.
	outlineBytes = 4 << 10
	wholeEntry   = -1
)

var (
	browseScript = loadScript("browse")
	lookupScript = loadScript("lookup", "labels")
)

// Browse pages through the pending entries of all shards, in order. It changes nothing.
func (s *Store) Browse(ctx context.Context, q shard.Query) (shard.Page, error) {
	var lanes [entry.Shards][]laneInfo
	for n := 0; n < len(lanes) && q.Label == ""; n++ {
		var err error
		if q.ByTarget {
			lanes[n], err = s.lanesOf(ctx, n, q.Target)
			lanes[n] = append(lanes[n], laneInfo{name: format1Pending})
		} else {
			lanes[n], err = s.lanes(ctx, n, q.Before)
		}
		if err != nil {
			return shard.Page{}, err
		}
	}

	page := shard.Page{More: true, Last: q.After}
	if q.After.Member == "" {
		page.Last.At = q.From
	}
	for round := 0; round < browseRounds && page.More && len(page.Entries) < q.Limit; round++ {
		wanted := q.Limit - len(page.Entries)
		length := wanted
		if q.IDPrefix != "" {
			length = entry.Shards * browseMembers
		}
		var run []shard.Place
		var err error
		if q.Label != "" {
			run, err = s.labelRun(ctx, &page, q.Label, min(length, browseMembers))
		} else {
			run, err = s.nextRun(ctx, &page, lanes, q.Before, length)
		}
		if err != nil {
			return shard.Page{}, err
		}
		run = slices.DeleteFunc(run, func(p shard.Place) bool { return !strings.HasPrefix(p.Member.ID(), q.IDPrefix) })
		if len(run) > wanted {
			run, page.More, page.Last = run[:wanted], true, run[wanted-1]
		}
		listed, err := s.outlines(ctx, run)
		if err != nil {
			return shard.Page{}, err
		}
		page.Entries = append(page.Entries, slices.DeleteFunc(listed, func(l shard.Listed) bool {
			return q.ByTarget && l.Target != q.Target || q.Label != "" && (l.FireAt() < q.From || l.FireAt() >= q.Before)
		})...)
	}
	return page, nil
}

// nextRun merges the places that follow the page's last, and moves that past them. Only what
// lies before the end of the shortest run of any lane is certain to be in order.
func (s *Store) nextRun(ctx context.Context, page *shard.Page, lanes [entry.Shards][]laneInfo, before int64, length int) ([]shard.Place, error) {
	var run []shard.Place
	after, limit := page.Last, min(length, browseMembers)
	page.More, page.Last = false, shard.Place{At: before}
	for n, left := range lanes {
		// The first call is made even for no lanes: it checks the format and gives the time.
		for first := n == 0; first || len(left) > 0 && left[0].head <= page.Last.At; first = false {
			c := s.runOne(ctx, browseScript, call{
				shard: n, lanes: namesOf(left[:min(len(left), lanesPerScript)]),
				args: []any{after.At, string(after.Member), min(page.Last.At, before-1), limit},
			})
			if c.err != nil {
				return nil, c.err
			}
			page.Now, left = s.observe(&c, 0), left[len(c.reply.list(1)):]
			for i := range c.reply.list(1) {
				scored := c.reply.list(1).list(i)
				for pair := range slices.Chunk(scored, 2) {
					at, _ := strconv.ParseFloat(pair.text(1), 64) // Redis wrote it
					run = append(run, shard.Place{At: int64(at), Member: entry.Member(pair.text(0))})
				}
				if len(scored) == 2*limit && run[len(run)-1].Compare(page.Last) < 0 {
					page.More, page.Last = true, run[len(run)-1]
				}
			}
			run = slices.DeleteFunc(run, func(p shard.Place) bool { return p.Compare(page.Last) > 0 })
			slices.SortFunc(run, shard.Place.Compare)
			if run = slices.Compact(run); len(run) > length {
				run, page.More, page.Last = run[:length], true, run[length-1]
			}
		}
	}
	page.Scanned += len(run)
	return run, nil
}

// outlines passes over strays and damaged entries, which delivery clears when they fall due.
func (s *Store) outlines(ctx context.Context, places []shard.Place) ([]shard.Listed, error) {
	found, err := s.lookupAll(ctx, wantedAt(places), outlineBytes, browseMatches)
	if err != nil {
		return nil, err
	}
	var listed []shard.Listed
	for i, place := range places {
		held := found[i]
		item := shard.Listed{Place: place, Trouble: parseTrouble(held.text(2))}
		if place.Member.Indexes(held.text(0)) && held.text(3) == "" && item.DecodeOutline(place.Member.ID(), held.text(0), held.text(1)) == nil {
			listed = append(listed, item)
		}
	}
	slices.SortFunc(listed, func(a, b shard.Listed) int { return a.Compare(b.Place) })
	return listed, nil
}

// Lookup returns what is held for an id. It changes nothing.
func (s *Store) Lookup(ctx context.Context, id string) (shard.Found, error) {
	c := s.runOne(ctx, lookupScript, call{shard: entry.ShardOf(id), args: []any{wholeEntry, id}})
	if c.err != nil {
		return shard.Found{}, c.err
	}
	var status shard.Status
	if err := parseState(&status, c.reply.list(2).pairs()); err != nil {
		return shard.Found{}, fmt.Errorf("%s is damaged: %w", s.keys[c.shard].state(), err)
	}
	held := c.reply.list(1).list(0)
	found := shard.Found{Now: s.observe(&c, 0), Trouble: parseTrouble(held.text(2)), Checkpoints: status.Checkpoints, Closed: status.Rebuild != nil}
	// What a cancel-all has stopped is as good as cancelled, even before its sweep.
	if data := cmp.Or(held.text(3), held.text(0)); data != "" {
		found.Entry = new(entry.Stored)
		if err := found.Entry.Decode(id, data, held.text(1)); err != nil {
			return shard.Found{}, err
		}
	}
	return found, nil
}
