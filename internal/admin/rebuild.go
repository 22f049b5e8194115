package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// briefPatience is short, since reads must also work without Kafka.
const briefPatience = time.Second

var (
	errBeingRebuilt = refuse(CodeUnavailable, "Redis has lost data and is being rebuilt from Kafka, so it cannot tell yet what is pending; "+
		"that takes a running bridge, and bridge stats shows the progress")
	errNeverFilled = refuse(CodeUnavailable, "Redis has not caught up with Kafka, which does not answer, so it may be being rebuilt and cannot tell what is pending")
)

// Rebuild is the first stage of a rebuild, in which shards are closed until they have their snapshots.
// Intake.Lost is the second.
type Rebuild struct {
	ClosedShards int `json:"closed_shards"`
	// LoadingShards are those among them that have chosen a snapshot, and EntriesLeft what they have yet to load.
	LoadingShards int   `json:"loading_shards"`
	EntriesLeft   int64 `json:"entries_left"`
	WaitsForRoom  bool  `json:"waits_for_room"`
}

// rebuildOf returns nil if no shard is closed.
func rebuildOf(shards []shard.Status) *Rebuild {
	if !shard.AnyRebuilding(shards) {
		return nil
	}
	r := new(Rebuild)
	for _, s := range shards {
		if s.Rebuild == nil {
			continue
		}
		if r.ClosedShards++; s.Rebuild.Loading {
			r.LoadingShards++
			r.EntriesLeft += s.Rebuild.Total - s.Rebuild.Loaded
			r.WaitsForRoom = r.WaitsForRoom || s.Rebuild.Blocked
		}
	}
	return r
}

// explainRebuild returns "" if there is none.
func explainRebuild(s *Stats) string {
	var progress, advice string
	switch r := s.Rebuild; {
	case r != nil && r.LoadingShards == 0:
		progress = fmt.Sprintf("%d of %d shards wait for their snapshots", r.ClosedShards, entry.Shards)
		advice = " If this lasts, the bridge's log says why."
	case r != nil:
		progress = fmt.Sprintf("%d of %d shards are closed, and the %d that are loading snapshots have %d entries to go",
			r.ClosedShards, entry.Shards, r.LoadingShards, r.EntriesLeft)
		if r.WaitsForRoom {
			advice = " Loading waits for room in Redis. Raise maxmemory."
		}
	case s.Kafka != nil && s.Kafka.Lost > 0:
		progress = fmt.Sprintf("%d requests are to be read again", s.Kafka.Lost)
	default:
		return ""
	}
	return fmt.Sprintf("Redis lost data and is being rebuilt from Kafka: %s. The counts are low until then.%s", progress, advice)
}

// onceStored returns an offset that Redis is known to have reached. The commit's own falls
// back while a rebuild reads the log again, and that of the mark in its metadata does not.
func (l *topicLog) onceStored(commit kafkaio.Commit) int64 {
	var mark struct {
		Topic string `json:"topic"`
		entry.Done
	}
	ofThisLog := func(tag entry.TopicTag) bool { return tag.String() == mark.Topic }
	if json.Unmarshal([]byte(commit.Metadata), &mark) != nil || !slices.ContainsFunc(entry.TagsOf(l.Name, l.ID), ofThisLog) {
		return commit.Offset
	}
	return max(commit.Offset, mark.Offset)
}

// checkWhole fails if the given shards, or any if none is given, lack what they once held. It asks Kafka
// only about shards that are not read to the present, as none is between a loss and the end of its rebuild.
func (a *Admin) checkWhole(ctx context.Context, numbers ...int) error {
	shards, err := a.store.Status(ctx, numbers...)
	switch {
	case err != nil:
		return err
	case shard.AnyRebuilding(shards):
		return errBeingRebuilt
	case !slices.ContainsFunc(shards, func(s shard.Status) bool { return s.Now-s.Frontier > lateAfter.Milliseconds() }):
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, briefPatience)
	defer cancel()
	view, kafkaErr := a.viewKafka(brief)
	// Redis comes last, as in Stats.
	switch shards, err = a.store.Status(ctx, numbers...); {
	case err != nil:
		return err
	case shard.AnyRebuilding(shards), kafkaErr == nil && slices.ContainsFunc(shards, view.lostBy):
		return errBeingRebuilt
	case kafkaErr != nil && slices.ContainsFunc(shards, func(s shard.Status) bool { return s.Frontier == 0 }):
		return errNeverFilled
	}
	return nil
}

// lostBy also counts offsets that the log no longer holds, since a snapshot may.
func (v *kafkaView) lostBy(s shard.Status) bool {
	for _, log := range v.requests {
		for partition := range log.ends {
			if log.stored(s.Checkpoints, partition) < v.reached(&log, partition) {
				return true
			}
		}
	}
	return false
}

// reached returns an offset of a request partition that every shard has once got to.
func (v *kafkaView) reached(log *topicLog, partition int) int64 {
	commit := v.committed[kafkaio.TopicPartition{Topic: log.Name, Partition: int32(partition)}]
	return min(log.onceStored(commit), log.ends[partition])
}
