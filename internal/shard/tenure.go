package shard

import (
	"context"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// Tenure is what the consumer group gives delivery for one generation.
type Tenure struct {
	Shards  []int
	Watched []Watched
	// Alone means that no other instance stores requests.
	Alone bool
	Group Group
}

// Group is the consumer group, as one generation of one member sees it.
type Group interface {
	// Confirm asks the coordinator whether the generation still stands.
	Confirm(ctx context.Context) error
	// InTouch reports whether the coordinator has answered lately.
	InTouch() bool
	// Done returns the committed marks of all request partitions.
	Done(ctx context.Context) (map[entry.Source]entry.Done, error)
}
