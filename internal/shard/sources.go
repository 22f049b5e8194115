package shard

import (
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// ThrottleLasts is how long after its end a throttle still counts, so that the
// gaps in which a quota lets work through do not change the state.
const ThrottleLasts = 5 * time.Second

// CheckpointOf returns a partition's checkpoint under the first of its topic's tags that has one.
func CheckpointOf(checkpoints map[entry.Source]Checkpoint, tags []entry.TopicTag, partition int) Checkpoint {
	for _, tag := range tags {
		if found := checkpoints[entry.Source{Topic: tag, Partition: uint16(partition)}]; found.Known {
			return found
		}
	}
	return Checkpoint{}
}

// TagInUse returns the first of a topic's tags that any shard has heard of.
func TagInUse(statuses []Status, tags []entry.TopicTag) (tag entry.TopicTag, found bool) {
	for _, tag := range tags {
		for _, s := range statuses {
			for source := range s.Checkpoints {
				found = found || source.Topic == tag
			}
			if found || slices.ContainsFunc(s.Watched, func(w Watched) bool { return w.Source.Topic == tag }) {
				return tag, true
			}
		}
	}
	return tag, false
}

// BehindUnthrottled reports whether a partition is behind for another reason than a quota.
func BehindUnthrottled(statuses []Status) bool {
	return slices.ContainsFunc(statuses, func(s Status) bool {
		return slices.ContainsFunc(s.Watched, func(w Watched) bool {
			times := s.Times[w.Source]
			return max(times.Frontier, times.Throttled) < s.Now-ThrottleLasts.Milliseconds()
		})
	})
}
