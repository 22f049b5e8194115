package delaystore

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// These bound one script, during which Redis delivers nothing, and one call of Browse.
const (
	browseMembers = 250
	browseMatches = 64
	browseBytes   = 256 << 10
	browseRounds  = 12
	// outlineBytes holds an entry's head, last error and loop.
	outlineBytes = 4 << 10
)

var (
	browseScript = loadScript("browse")
	lookupScript = loadScript("lookup")
	censusScript = loadScript("census")
)

// Browse pages through the pending entries of all shards, in order. It changes nothing.
func (s *Store) Browse(ctx context.Context, q shard.Query) (shard.Page, error) {
	page := shard.Page{More: true, Last: q.After}
	for round := 0; round < browseRounds && page.More && len(page.Entries) < q.Limit; round++ {
		if err := s.extendPage(ctx, &page, q); err != nil {
			return shard.Page{}, err
		}
	}
	return page, nil
}

// extendPage looks at the next run of each shard. Only what lies before the end of the shortest run
// is certain to be in order, so the rest is left for the next round.
func (s *Store) extendPage(ctx context.Context, page *shard.Page, q shard.Query) error {
	wanted := q.Limit - len(page.Entries)
	members, routePrefix := browseMembers, ""
	if q.ByTarget {
		routePrefix = entry.NewRoute(q.Target, "").Name
	} else if q.IDPrefix == "" {
		members = min(wanted, browseMatches)
	}
	args := []any{
		page.Last.At, string(page.Last.Member), q.Before, members, min(wanted, browseMatches), browseBytes,
		q.IDPrefix, routePrefix, outlineBytes,
	}

	var matches []shard.Listed
	page.More, page.Last = false, shard.Place{At: shard.Never}
	for n := range entry.Shards {
		// One script a round trip: Redis would run a pipeline of them without a pause for deliveries.
		calls := []call{{shard: n, args: args}}
		s.run(ctx, browseScript, calls)
		c := &calls[0]
		if c.err != nil {
			return c.err
		}
		page.Now, page.Scanned = s.observe(c, 0), page.Scanned+int(c.reply.int(1))
		if end := placeAt(c.reply, 2); end.Member != "" && end.Compare(page.Last) < 0 {
			page.More, page.Last = true, end
		}
		matches = appendListed(matches, c.reply.list(4))
	}

	matches = slices.DeleteFunc(matches, func(m shard.Listed) bool { return m.Compare(page.Last) > 0 })
	slices.SortFunc(matches, func(a, b shard.Listed) int { return a.Compare(b.Place) })
	if len(matches) > wanted {
		matches, page.More, page.Last = matches[:wanted], true, matches[wanted-1].Place
	}
	page.Entries = append(page.Entries, matches...)
	return nil
}

// appendListed passes over strays and damaged entries, which delivery clears when they fall due.
func appendListed(listed []shard.Listed, matches reply) []shard.Listed {
	for i := range matches {
		match := matches.list(i)
		item, data := shard.Listed{Place: placeAt(match, 0)}, match.text(2)
		if item.Member.Indexes(data) && item.DecodeOutline(item.Member.ID(), data, match.text(3)) == nil {
			listed = append(listed, item)
		}
	}
	return listed
}

// Lookup returns what is held for an id. It changes nothing.
func (s *Store) Lookup(ctx context.Context, id string) (shard.Found, error) {
	calls := []call{{shard: entry.ShardOf(id), args: []any{id}}}
	s.run(ctx, lookupScript, calls)
	c := &calls[0]
	if c.err != nil {
		return shard.Found{}, c.err
	}
	var status shard.Status
	if err := parseState(&status, c.reply.list(4).pairs()); err != nil {
		return shard.Found{}, fmt.Errorf("%s is damaged: %w", s.keys[c.shard][stateKey], err)
	}
	found := shard.Found{Now: s.observe(c, 0), At: parseScore(c.reply.text(3)), Checkpoints: status.Checkpoints}
	if data := c.reply.text(1); data != "" {
		found.Entry = new(entry.Stored)
		if err := found.Entry.Decode(id, data, c.reply.text(2)); err != nil {
			return shard.Found{}, err
		}
	}
	return found, nil
}

// Census counts the pending entries before each of the times, and by target. It changes nothing.
func (s *Store) Census(ctx context.Context, times []int64) (shard.Census, error) {
	args := make([]any, len(times))
	for i, at := range times {
		args[i] = at
	}
	census := shard.Census{Before: make([]int64, len(times)), Earliest: shard.Never, ByTarget: make(map[string]int64)}
	for n := range entry.Shards {
		calls := []call{{shard: n, args: args}}
		s.run(ctx, censusScript, calls)
		if calls[0].err != nil {
			return shard.Census{}, calls[0].err
		}
		counts := calls[0].reply
		census.Total += counts.int(0)
		census.Earliest = min(census.Earliest, parseScore(counts.text(1)))
		for i := range times {
			census.Before[i] += counts.list(2).int(i)
		}
		routes := counts.list(3)
		for i := range routes {
			if target, _, named := entry.SplitRoute(routes.list(i).text(0)); named {
				census.ByTarget[target] += routes.list(i).int(1)
			}
		}
		census.Partial = census.Partial || counts.bool(4)
	}
	return census, nil
}

// placeAt reads the score at position i of a reply, and the member after it.
func placeAt(r reply, i int) shard.Place {
	return shard.Place{At: parseScore(r.text(i)), Member: entry.Member(r.text(i + 1))}
}

// parseScore returns Never for no score.
func parseScore(text string) int64 {
	score, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return shard.Never
	}
	return int64(score)
}
