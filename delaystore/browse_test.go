package delaystore

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// crowd is a store full of entries, and the same entries in the order that Browse must give.
type crowd struct {
	*Store
	t       *testing.T
	entries []shard.Listed
}

// newCrowd puts most entries in one millisecond, and a third on one shard.
func newCrowd(t *testing.T, size int) *crowd {
	t.Parallel()
	c := &crowd{Store: New(kit.New(t, kit.WithoutTopics()).Settings()), t: t}
	t.Cleanup(func() { c.Close() })
	random := rand.New(rand.NewPCG(1, 2))
	var entries []entry.Entry
	for n := range size {
		e := entry.Entry{
			ID:     []string{"{one}", "a\xff", "Z/"}[random.IntN(3)] + fmt.Sprint(n),
			Target: []string{"orders", "orders", "orders-eu", ""}[random.IntN(4)],
			Offset: int64(n), Arrival: longAgo + random.Int64N(300), Progress: entry.Progress{Due: longAgo + 1000, Run: 1},
		}
		if n%4 == 0 {
			e.Due += random.Int64N(100) - 50
		}
		if n%1000 == 0 {
			e.Value = make([]byte, 2*browseBytes)
			_, _ = rand.NewChaCha8([32]byte{}).Read(e.Value)
		}
		entries = append(entries, e)
	}
	c.entries = c.put(entries)
	slices.SortFunc(c.entries, func(a, b shard.Listed) int { return a.Compare(b.Place) })
	return c
}

func (c *crowd) put(entries []entry.Entry) (stored []shard.Listed) {
	c.t.Helper()
	var writes []shard.Write
	for _, e := range entries {
		e.Timestamp, e.Partition, e.RequestTopic = e.Arrival, delay.AnyPartition, "requests"
		route := entry.NewRoute(e.Target, e.RequestTopic)
		change := shard.Change{ID: e.ID, Kind: e.Kind, At: e.Due, Route: &route, Data: e.Append(nil, route)}
		writes = append(writes, shard.Write{Shard: entry.ShardOf(e.ID), Changes: []shard.Change{change}})
		stored = append(stored, shard.Listed{Place: shard.Place{At: e.Due, Member: entry.MemberOf(e.ID, string(change.Data))}, Stored: entry.Stored{Entry: e}})
	}
	for batch := range slices.Chunk(writes, 200) {
		c.Write(c.t.Context(), batch)
		for _, w := range batch {
			if w.Err != nil {
				c.t.Fatal(w.Err)
			}
		}
	}
	return stored
}

// browseAll pages to the end, and calls between with each page.
func (c *crowd) browseAll(q shard.Query, between func(shard.Page)) (ids []string) {
	c.t.Helper()
	for more := true; more; {
		page, err := c.Browse(c.t.Context(), q)
		if err != nil {
			c.t.Fatal(err)
		}
		if len(page.Entries) > q.Limit || page.Scanned > browseRounds*entry.Shards*browseMembers {
			c.t.Fatalf("a page has %d entries, from %d scanned", len(page.Entries), page.Scanned)
		}
		for _, e := range page.Entries {
			ids = append(ids, e.ID)
		}
		between(page)
		q.After, more = page.Last, page.More
	}
	return ids
}

func (c *crowd) matching(q shard.Query) (ids []string) {
	for _, e := range c.entries {
		if e.At >= q.From && e.At < q.Before && strings.HasPrefix(e.ID, q.IDPrefix) && (!q.ByTarget || e.Target == q.Target) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

func TestBrowseAgreesWithASortedList(t *testing.T) {
	c := newCrowd(t, 3000)
	for name, q := range map[string]shard.Query{
		"everything":               {Before: shard.Never, Limit: 170},
		"one millisecond":          {From: longAgo + 1000, Before: longAgo + 1001, Limit: 500},
		"a target, not its prefix": {Before: shard.Never, ByTarget: true, Target: "orders", Limit: 200},
		"dead letters":             {Before: shard.Never, ByTarget: true, Limit: 200},
		"a binary prefix":          {Before: shard.Never, IDPrefix: "a\xff", Limit: 300},
		"a rare prefix":            {Before: shard.Never, IDPrefix: "{one}29", Limit: 3},
	} {
		if got, want := c.browseAll(q, func(shard.Page) {}), c.matching(q); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %d ids, want %d, or their order differs", name, len(got), len(want))
		}
	}

	page, err := c.Browse(t.Context(), shard.Query{Before: shard.Never, ByTarget: true, Target: "absent", Limit: 1})
	if err != nil || page.More || page.Scanned > 0 {
		t.Errorf("a target with nothing pending gave %+v, %v; want an end with no scan", page, err)
	}
}

func TestBrowseGoesOnFromAnEntryThatIsGone(t *testing.T) {
	c := newCrowd(t, 600)
	q, offset := shard.Query{Before: shard.Never, Limit: 50}, int64(600)
	got := c.browseAll(q, func(page shard.Page) {
		if offset++; page.More {
			c.put([]entry.Entry{{Kind: entry.Cancel, ID: page.Last.Member.ID(), Offset: offset, Arrival: longAgo + 500}})
		}
	})
	if want := c.matching(q); !slices.Equal(got, want) {
		t.Errorf("got %d ids, want %d, or their order differs", len(got), len(want))
	}
}

func TestCensusAgreesWithASortedList(t *testing.T) {
	c := newCrowd(t, 2500)
	census, err := c.Census(t.Context(), longAgo+1000)
	if err != nil {
		t.Fatal(err)
	}
	if want := len(c.matching(shard.Query{Before: longAgo + 1000})); census.All.Pending != 2500 || census.Before[0] != int64(want) || census.All.Earliest != c.entries[0].At {
		t.Errorf("got %+v, want %d before the busy millisecond", census, want)
	}
	for _, target := range []string{"orders", "orders-eu", ""} {
		if want := len(c.matching(shard.Query{Before: shard.Never, ByTarget: true, Target: target})); census.ByTarget[target].Pending != int64(want) {
			t.Errorf("%q has %d, want %d", target, census.ByTarget[target].Pending, want)
		}
	}
}

func TestForbiddenAsksAboutEveryCommandOfTheScripts(t *testing.T) {
	asked, _ := luaFiles.ReadFile("lua/forbidden.lua")
	names, _ := fs.Glob(luaFiles, "lua/*.lua")
	command := regexp.MustCompile(`(?:call|each)\('([A-Z]+)'`)
	found := 0
	for _, name := range names {
		source, _ := luaFiles.ReadFile(name)
		for _, match := range command.FindAllStringSubmatch(string(source), -1) {
			// The bridge runs without INFO.
			if found++; match[1] != "INFO" && !strings.Contains(string(asked), "{'"+match[1]+"'") {
				t.Errorf("%s uses %s, which forbidden.lua does not ask about", name, match[1])
			}
		}
	}
	if found == 0 {
		t.Error("no command was found in the scripts")
	}
}
