package shard

import (
	"context"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// Assignment is what the consumer group gives delivery for one generation.
type Assignment struct {
	Shards  []int
	Watched []Watched
	// Topics has the names of the watched topics.
	Topics map[entry.TopicTag]string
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
	// Marks returns the committed marks of all request partitions.
	Marks(ctx context.Context) (map[entry.Source]entry.Marks, error)
}
