package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	catchUpPoll = 50 * time.Millisecond
	// catchUpPatience is how long intake may stand still. It outlasts the takeover from a killed instance.
	catchUpPatience = time.Minute
)

// ErrRebuilding means that Redis does not hold all that is pending.
var ErrRebuilding = errors.New("the data in Redis is incomplete until it has been rebuilt from Kafka; " +
	"keep the bridge running, and try again when bridge stats no longer says rebuilding")

// requestLogs returns the request topics with their present ends.
func (a *Admin) requestLogs(ctx context.Context) ([]topicLog, error) {
	view, err := a.viewKafka(ctx)
	return view.requests, err
}

// catchUp waits until every shard has stored the logs to their ends and carried out each cancel-all, and
// returns the shards as they then are. It calls waiting with how many offsets are left.
func (a *Admin) catchUp(ctx context.Context, logs []topicLog, waiting func(unread int64)) ([]shard.Status, error) {
	last, progressAt := shard.Never, time.Now()
	for {
		// Kafka comes first, as in Stats.
		view, err := a.viewKafka(ctx)
		if err != nil {
			return nil, err
		}
		shards, err := a.store.Status(ctx)
		if err != nil {
			return nil, err
		}
		intake, unread := view.intake(shards), unreadOf(logs, shards)
		// A flush leaves no lag behind once retention has emptied the log, but it leaves no frontier either.
		everRead := !slices.ContainsFunc(shards, func(s shard.Status) bool { return s.Frontier <= 0 })
		var sweeping bool
		left := unread
		for _, s := range shards {
			if s.Sweeping {
				sweeping, left = true, left+s.Pending
			}
		}
		switch {
		case intake.Lost > 0 || shard.AnyRebuilding(shards):
			return nil, ErrRebuilding
		case unread == 0 && everRead && !sweeping:
			return shards, nil
		case len(intake.Instances) == 0 && !intake.rebalancing:
			return nil, fmt.Errorf("the request topics are not read to their ends, and the group %q has no members; start bridge run, and try again", a.settings.Group)
		case left != last:
			last, progressAt = left, time.Now()
		case time.Since(progressAt) > catchUpPatience:
			return nil, fmt.Errorf("intake has stood still for %s with %d requests unread; bridge stats says why", spell(catchUpPatience), unread)
		}
		if waiting(unread); !backoff.Sleep(ctx, catchUpPoll) {
			return nil, ctx.Err()
		}
	}
}

func unreadOf(logs []topicLog, shards []shard.Status) (unread int64) {
	for _, log := range logs {
		for partition, end := range log.ends {
			slowest := end
			for _, s := range shards {
				slowest = min(slowest, max(log.stored(s.Checkpoints, partition), log.starts[partition]))
			}
			unread += end - slowest
		}
	}
	return unread
}

// topicTags lists the request topics that the shards have read, by their tags.
func topicTags(shards []shard.Status) []string {
	tags := []string{}
	for _, s := range shards {
		for source := range s.Checkpoints {
			tags = append(tags, source.Topic.String())
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
