package shard

import (
	"cmp"
	"strings"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// Place is a point in the order of all pending entries. With no Member, it is just before those at At.
type Place struct {
	At     int64 // the fire time
	Member entry.Member
}

// Compare orders places as a sorted set does.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.At, other.At), strings.Compare(string(p.Member), string(other.Member)))
}

// Query asks for pending entries, in order.
type Query struct {
	After    Place
	From     int64
	Before   int64 // or Never
	IDPrefix string
	// Target limits the answer to one target, if ByTarget. The empty one is the dead-letter topic.
	Target   string
	ByTarget bool
	// Label, unless it is empty, limits it to the schedules that have that, in the order of their arrival.
	Label string
	Limit int
}

// Listed is a pending entry without its key, headers and value.
type Listed struct {
	Place
	entry.Stored
	Trouble Trouble // of its lane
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
	Trouble     Trouble       // of its lane
	Checkpoints map[entry.Source]Checkpoint
	// Closed means that the shard is being rebuilt, so that Entry may be missing or out of date.
	Closed bool
}
