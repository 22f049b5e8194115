package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/snapshot"
)

// Snapshots says how much of what Redis holds only the request topics could bring back.
type Snapshots struct {
	ShardsWithout int `json:"shards_without"`
	// OldestAge is the greatest age of any shard's last snapshot. A shard that does not change needs no new one.
	OldestAge int64 `json:"oldest_age_ms"`
	// OldestUnsaved is the age of the oldest change that no snapshot has.
	OldestUnsaved int64 `json:"oldest_unsaved_ms"`
	// Retention is the shortest of any request topic, or 0 if none is known to have one.
	Retention int64 `json:"retention_ms,omitempty"`
}

// SnapshotsOf sums up the shards, and leaves Retention at 0.
func SnapshotsOf(shards []shard.Status) (s Snapshots) {
	for _, status := range shards {
		if status.Saved.At == 0 {
			s.ShardsWithout++
		} else {
			s.OldestAge = max(s.OldestAge, status.Now-status.Saved.At)
		}
		s.OldestUnsaved = max(s.OldestUnsaved, status.Unsaved().Milliseconds())
	}
	return s
}

// Unsaved is OldestUnsaved as a duration.
func (s Snapshots) Unsaved() time.Duration { return time.Duration(s.OldestUnsaved) * time.Millisecond }

// Lag reports whether a change has gone without a snapshot for half of a retention, where a quarter is the rule.
func (s Snapshots) Lag(retention time.Duration) bool {
	return retention > 0 && s.Unsaved() > retention/2
}

func (a *Admin) addRetention(ctx context.Context, s *Stats) {
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	var shortest time.Duration
	var topic string
	for _, name := range a.requestTopics() {
		config, _ := a.kafka.TopicConfig(ctx, name, snapshot.RetentionSettings...) // the right is optional, and the doctor names it
		if retention := snapshot.RetentionOf(config); retention > 0 && (shortest == 0 || retention < shortest) {
			shortest, topic = retention, name
		}
	}
	if s.Snapshots.Retention = shortest.Milliseconds(); s.Snapshots.Lag(shortest) {
		s.Warnings = append(s.Warnings, fmt.Sprintf("A change of %s ago is in no snapshot, and %s keeps requests for %s. Past that, Kafka cannot bring it back. "+
			"See DelayBridgeSnapshotsBehind in docs/operations.md.", spell(s.Snapshots.Unsaved().Round(time.Second)), topic, spell(shortest)))
	}
}
