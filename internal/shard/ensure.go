package shard

import "github.com/delaybridge/delaybridge/internal/entry"

// Inquiry asks a shard what it holds for some ids. It fails with ErrMoved unless each checkpoint is at its move's From.
type Inquiry struct {
	Shard int
	Moves []Move
	IDs   []string
}

// Holding is as much of what a shard holds for an id as an ensure is judged by. The zero value stands for nothing.
type Holding struct {
	// The version of the request.
	Source          entry.Source
	Offset, Arrival int64
	// Definition is nil if the schedule was stopped or is forgotten.
	Definition *entry.Definition
	Pending    bool
}

// Ignored is the verdict on an ensure that leaves its id as it is.
type Ignored struct {
	// Shield, unless it is nil, is the tombstone by which the ensure outranks other partitions' requests from before At.
	Shield []byte
	At     int64
}
