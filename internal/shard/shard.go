// Package shard holds the values that pass between the store and its two users,
// intake and delivery. Times are Unix milliseconds by Redis's clock.
package shard

import (
	"errors"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// BatchLimit is the most entries that one script handles. It keeps a script,
// during which Redis serves nobody else, to a few milliseconds.
const BatchLimit = 500

// Never stands for the fire time of an entry that does not exist.
const Never int64 = 1 << 53

var (
	// ErrFull means that Redis is at its maxmemory.
	ErrFull = errors.New("no memory is left in Redis")
	// ErrMoved means that a checkpoint was not the one expected: Redis lost
	// data, a reply was lost, or a former owner of the partition wrote late.
	ErrMoved = errors.New("a checkpoint in Redis is not where it was left")
	// ErrFenced means that the shard has another owner or was rolled back.
	ErrFenced = errors.New("the shard is not as its owner left it")
)

// Checkpoint says that a shard holds all its requests from below Offset of one partition.
type Checkpoint struct {
	Offset  int64
	Arrival int64 // of the last record below Offset
	Known   bool  // false for a shard that has seen nothing of the partition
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
}

// Change is an encoded schedule or tombstone.
type Change struct {
	ID    string
	Data  []byte
	Kind  entry.Kind
	Route *entry.Route // of a schedule
	// At is a schedule's fire time, or a tombstone's request timestamp.
	At int64
}

// Write is at most BatchLimit changes to one shard, stored atomically with its moves.
type Write struct {
	Shard   int
	Moves   []Move
	Changes []Change
	Err     error
}

// Pressure says how eagerly a tick clears tombstones.
type Pressure int

// The pressures, from the usual one.
const (
	// Expired clears those that have had their full time.
	Expired Pressure = iota
	// Passed marks Redis as full, and clears those that every partition is read past.
	Passed
	// Any marks Redis as full, and clears the oldest whatever they still guard.
	Any
)

// Tick is a round of moves on one shard, and what the shard said to it.
type Tick struct {
	Shard int
	Moves []Move

	Err        error
	Now        int64
	Earliest   int64 // the first fire time that is unfinished, or Never
	Horizon    int64 // the lowest of all partitions
	Tombstones int64
	Cleared    int64
	Overdue    Overdue
}

// Overdue says that whatever fired by Through and is unfinished arrived at
// FirstArrival or later. It is zero if nothing is overdue, or too much to look at.
type Overdue struct{ Through, FirstArrival int64 }

// Watched is a partition that delivery waits for.
type Watched struct {
	Source entry.Source
	// Takeover holds all delivery, whatever the guard says, until it is read to its end.
	Takeover bool
}

// Lease is the right to read a shard for delivery.
type Lease struct {
	Shard    int
	Owner    string
	Finishes int64 // a shard that counts fewer has been rolled back
}

// Read asks for a shard's due entries, and holds the answer.
type Read struct {
	Lease
	// Unguarded is the time up to which delivery no longer waits for intake.
	Unguarded int64
	MaxCount  int
	MaxBytes  int
	// AllowLarge lets the first entry exceed MaxBytes.
	AllowLarge bool
	// Ahead also reads what fires within so many milliseconds. The reader must not send that early.
	Ahead    int64
	InFlight []entry.Member

	Err      error
	Now      int64
	Allowed  int64 // no later fire time may be read until intake moves
	Full     bool
	Next     int64 // the first fire time that was not read, or Never
	TooLarge bool  // nothing was read for want of AllowLarge
	Items    []Item
}

// Item is a due entry and, for a Finish, what became of it.
type Item struct {
	entry.Stored
	Member entry.Member
	Data   string
	// Stray marks a member whose entry is gone.
	Stray bool
	// Damage is why Data could not be decoded.
	Damage error

	// Again is when to read the entry, with its new Progress, again; 0 if it is done.
	Again int64
}

// Finish settles at most BatchLimit items of one shard.
type Finish struct {
	Shard int
	Items []*Item

	Err      error
	Finishes int64
}

// Status describes one shard.
type Status struct {
	Now        int64
	Full       bool
	Pending    int64
	Tombstones int64
	PutBack    int64
	// Overdue is how long the first unfinished entry has been waiting to go, or 0.
	Overdue int64
	Owner   string
	// Frontier is the lowest of the watched partitions: 0 until each has been
	// read to its end once, and negative during a takeover.
	Frontier    int64
	Watched     []Watched
	Checkpoints map[entry.Source]Checkpoint
	Times       map[entry.Source]Times
}
