package shard

import (
	"cmp"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// Place is a point in the order of all pending entries. With no Member, it is just before those at At.
type Place struct {
	At     int64 // the fire time, or the next attempt of an entry that was put back
	Member entry.Member
}

// Compare orders places as a sorted set does.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.At, other.At), strings.Compare(string(p.Member), string(other.Member)))
}

// Query asks for pending entries, in order.
type Query struct {
	After    Place
	Before   int64 // or Never
	IDPrefix string
	// Target limits the answer to one target, if ByTarget. The empty one is the dead-letter topic.
	Target   string
	ByTarget bool
	Limit    int
}

// Listed is a pending entry without its key, headers and value.
type Listed struct {
	Place
	entry.Stored
}

// Page answers a Query. It may be short, even empty, and still have More.
type Page struct {
	Now     int64
	Entries []Listed
	Scanned int
	More    bool
	Last    Place // where to go on from
}

// Found is what a shard holds for one id, and how far it had been written at that moment.
type Found struct {
	Now         int64
	Entry       *entry.Stored // a schedule, a tombstone or nil
	At          int64         // as in Place
	Checkpoints map[entry.Source]Checkpoint
}

// Census counts the pending entries of all shards.
type Census struct {
	// Before holds, for each time asked about, how many are placed before it.
	Before   []int64
	Total    int64
	Earliest int64 // or Never
	ByTarget map[string]int64
	// Partial means that there were too many targets to count them all.
	Partial bool
}

// Oldest is the pending entry whose request arrived first.
type Oldest struct {
	Member entry.Member // empty if nothing is pending
	// Sampled means that too much is pending to look at it all.
	Sampled bool
}
