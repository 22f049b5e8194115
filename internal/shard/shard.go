// Package shard holds the values that pass between the store and its two users,
// intake and delivery. Times are Unix milliseconds by Redis's clock.
package shard

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// BatchLimit is the most entries that one script handles. It keeps a script,
// during which Redis serves nobody else, to a few milliseconds.
const BatchLimit = 500

// BatchBytes keeps one script, and the buffer that Redis holds for it, small.
const BatchBytes = 256 << 10

// FinishedMargin is how far past a finished request every partition must be read before
// its id is forgotten. It allows for skew between the brokers' clocks and Redis's.
const FinishedMargin = time.Second

// Never stands for the fire time of an entry that does not exist.
const Never int64 = 1 << 53

var (
	// ErrFull means that Redis is at its maxmemory.
	ErrFull = errors.New("no memory is left in Redis")
	// ErrMoved means that a checkpoint was not the one expected: Redis lost
	// data, a reply was lost, or a former owner of the partition wrote late.
	ErrMoved = errors.New("a checkpoint in Redis is not where it was left")
	// ErrOutdated means that the shard has yet to be upgraded.
	ErrOutdated = errors.New("the data in Redis is being upgraded to this release's format")
	// ErrFenced means that the shard has another owner or was rolled back.
	ErrFenced = errors.New("the shard is not as its owner left it")
)

// IsClosed reports whether an error means that the shard is being upgraded or rebuilt.
func IsClosed(err error) bool { return errors.Is(err, ErrOutdated) || errors.Is(err, ErrRebuilding) }

// Checkpoint says that a shard holds all its requests from below Offset of one partition.
type Checkpoint struct {
	Offset  int64
	Arrival int64 // of the last record below Offset
	// Epoch is one more than that record's leader epoch, or 0 if it is not known.
	Epoch int32
	// Newest is the latest timestamp below Offset. Only a topic that is known by name has it.
	Newest int64
	Known  bool // false for a shard that has seen nothing of the partition
}

// MarshalJSON gives the numbers of a checkpoint that is Known, as a snapshot's manifest has them.
func (c Checkpoint) MarshalJSON() ([]byte, error) {
	return json.Marshal([...]int64{c.Offset, c.Arrival, int64(c.Epoch), c.Newest})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (c *Checkpoint) UnmarshalJSON(text []byte) error {
	var numbers [4]int64
	err := json.Unmarshal(text, &numbers)
	*c = Checkpoint{numbers[0], numbers[1], int32(numbers[2]), numbers[3], true}
	return err
}

// Move takes a checkpoint from where it is expected to a new place.
type Move struct {
	Source   entry.Source
	From, To Checkpoint
	Times    // recorded by a tick only
}

// Times say how far a partition is read.
type Times struct {
	// Frontier is a time by which everything that was readable is stored.
	Frontier int64
	// Horizon is a record timestamp below which nothing more is expected.
	Horizon int64
	// Position is where intake is. It shows progress even to a shard whose own
	// checkpoint is further on, as it is while another shard is rebuilt.
	Position int64
	// Throttled is when a quota last kept the partition from being read, which is a sign of life too.
	Throttled int64
}

// Change is an encoded schedule or tombstone.
type Change struct {
	ID    string
	Data  []byte
	Kind  entry.Kind
	Route *entry.Route // of a schedule
	// At is a schedule's fire time, or a tombstone's request timestamp.
	At int64
	// ExpiresAt is 0 unless a schedule has delay-expire-after.
	ExpiresAt int64
	// Window is nil unless the request has delay-unique-for.
	Window *Window
	// Ignored is nil unless the request is an ensure that stores no more than its window and its shield.
	Ignored *Ignored
	// Quiet means that a mark covers any note that the request gave rise to.
	Quiet bool
	// Labelled is set for a schedule with labels, and Ensure for a request that says so.
	Labelled, Ensure bool
	// FollowsEnsure means that reading ahead may have passed an ensure for the id.
	FollowsEnsure bool
}

// ArrivalSlack is how far, in milliseconds, an arrival may be ahead of Redis's time. An instance's idea of that time may trail
// the broker's, and fresh records of two partitions would otherwise be ordered by that error.
const ArrivalSlack = 1000

// ChangeOf returns the change that stores an entry, without its Data. Changes for one route should share its pointer.
func ChangeOf(e *entry.Entry, route func(target, requestTopic string) *entry.Route) Change {
	if e.Kind != entry.Schedule {
		return Change{ID: e.ID, Kind: e.Kind, At: e.KeptUntil()}
	}
	return Change{ID: e.ID, Kind: e.Kind, At: e.FireAt(), ExpiresAt: e.ExpiresAt(), Labelled: e.Labels != "", Route: route(e.Target, e.RequestTopic)}
}

// Write is at most BatchLimit changes to one shard, stored atomically with its moves.
type Write struct {
	Shard   int
	Moves   []Move
	Changes []Change
	// Notes has a note stored for each request that needs an event.
	Notes bool
	// LostAt is when intake last found that the shard had lost requests, or 0. A shard that has gone back to before that is disowned again.
	LostAt int64

	Err   error
	Noted bool // any was
}

// Swept is the result of one step of removing what a cancel-all has stopped.
type Swept struct {
	More bool
	// Unnoted is how many were stopped while Redis had no room for their notes.
	Unnoted int
	// Absent has those of the members asked about that are not pending now.
	Absent []string
}

// Tick is a round of moves on one shard, and what the shard said to it.
type Tick struct {
	Shard int
	Moves []Move
	// Inspect names the lanes whose overdue entries to look at: those that the last tick found lagging.
	Inspect []Lane

	Err error
	Now int64
	// Through is a fire time by which all is finished, except in the Lagging lanes.
	Through    int64
	Lagging    []Lagging
	Earliest   int64 // the first fire time that is unfinished, or Never
	FirstNote  int64 // the same in the notes' main lane
	Horizon    int64 // the lowest of all partitions
	Tombstones int64
	Cleared    int64
	DamagedAt  int64 // as in Status
}

// NotesThrough returns a time such that the notes which were stored by then have gone, bar those of cancels that found nothing.
func (t *Tick) NotesThrough() int64 {
	through := t.FirstNote - 1
	for _, lane := range t.Lagging {
		if lane.Target == entry.NotesTarget {
			through = min(through, lane.Earliest-1)
		}
	}
	return through
}

// Lagging is a lane that has unfinished entries which fired by the tick's Through.
type Lagging struct {
	Lane
	Earliest int64
	// FirstArrival is the earliest arrival among them, or 0 if they were not looked at.
	FirstArrival int64
}

// Watched is a partition that delivery waits for.
type Watched struct {
	Source entry.Source
	// Takeover holds all delivery, whatever the guard says, until it is read to its end.
	Takeover bool
}

// Status describes one shard.
type Status struct {
	Now        int64
	Full       bool
	Pending    int64
	Tombstones int64
	// Sweeping means that some of what is pending may have been stopped by a cancel-all.
	Sweeping bool
	// DamagedAt is when the shard's keys were last found not to hold what was put in them, or 0.
	DamagedAt int64
	// Rebuild is nil unless the shard is closed for one.
	Rebuild *Rebuild
	Saved   Saved
	// UnsavedSince is the time of the oldest change that no snapshot has, or 0.
	UnsavedSince int64
	// Outdated means that the shard is still in format 1, which delivery upgrades when it takes it.
	Outdated bool
	// UpgradedAt holds the checkpoints' offsets from when the shard was last in format 1.
	UpgradedAt map[entry.Source]int64
	Owner      string
	// Released means that the owner has stopped with all its work recorded, except what fires by Unsure.
	Released bool
	Unsure   int64
	// LostAt is when the shard last lost requests, or 0.
	LostAt int64
	// Journal is where the next owner has to read the journal from, and Journaled how many names that has gained since the last snapshot.
	Journal   JournalPosition
	Journaled int64
	// Frontier is the lowest of the watched partitions: 0 until each has been
	// read to its end once, and negative during a takeover.
	Frontier    int64
	Watched     []Watched
	Checkpoints map[entry.Source]Checkpoint
	Times       map[entry.Source]Times
}
