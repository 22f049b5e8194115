package shard

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
)

var (
	// ErrRebuilding means that the shard has lost data, and is closed until its owner has rebuilt it.
	ErrRebuilding = errors.New("data that Redis has lost is being rebuilt")
	// ErrScanBroken means that a scan may have missed entries.
	ErrScanBroken = errors.New("the Redis server restarted or failed over during the scan")
)

// Raw is a schedule or a tombstone as a shard holds it.
type Raw struct {
	ID, Data string
	Route    string // the name of a schedule's route; empty if Redis has lost it
}

// Pin holds a shard's tombstones in place while a snapshot scans it.
type Pin struct {
	Shard        int
	Owner, Token string

	// The rest is the shard as it was when it was pinned.
	At          int64
	Horizon     int64
	Checkpoints map[entry.Source]Checkpoint
	Journal     JournalPosition
}

// Saved is what a shard knows of its snapshots.
type Saved struct {
	// ID is that of the newest snapshot that was taken of the shard or weighed for its rebuild.
	ID string
	// At is when the one that it has used began, or 0.
	At int64
}

// Rebuild is how far a closed shard has got.
type Rebuild struct {
	// Loading means that the shard has its snapshot's checkpoints, and lacks only some of its entries.
	Loading       bool
	Loaded, Total int64
	// Blocked means that loading waits for room in Redis.
	Blocked bool
}

// AnyRebuilding reports whether any of the shards is closed for a rebuild.
func AnyRebuilding(statuses []Status) bool {
	return slices.ContainsFunc(statuses, func(s Status) bool { return s.Rebuild != nil })
}

// Unsaved returns the age of the oldest change that no snapshot has.
func (s *Status) Unsaved() time.Duration {
	since := cmp.Or(s.UnsavedSince, s.Now)
	for _, w := range s.Watched {
		// What a full Redis has not taken is in no snapshot either.
		if s.Full {
			since = min(since, cmp.Or(s.Times[w.Source].Frontier, s.Now))
		}
	}
	return time.Duration(max(0, s.Now-since)) * time.Millisecond
}
