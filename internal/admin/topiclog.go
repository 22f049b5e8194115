package admin

import (
	"context"
	"slices"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// topicLog is a topic with the offsets that it holds, by partition.
type topicLog struct {
	kafkaio.Topic
	starts, ends []int64
}

func (a *Admin) readLog(ctx context.Context, name string) (log topicLog, err error) {
	if log.Topic, err = a.kafka.Topic(ctx, name); err != nil {
		return log, err
	}
	if log.starts, err = a.kafka.Offsets(ctx, log.Topic, kafkaio.LogStart); err != nil {
		return log, err
	}
	log.ends, err = a.kafka.Offsets(ctx, log.Topic, kafkaio.LogEnd)
	return log, err
}

func (l *topicLog) holds(partition int32, offset int64) bool {
	return partition >= 0 && int(partition) < len(l.ends) && l.starts[partition] <= offset && offset < l.ends[partition]
}

// stored returns the offset that a shard's checkpoints give for a partition.
func (l *topicLog) stored(checkpoints map[entry.Source]shard.Checkpoint, partition int) int64 {
	return shard.CheckpointOf(checkpoints, entry.TagsOf(l.Name, l.ID), partition).Offset
}

func (a *Admin) requestTopics() []string {
	return slices.Concat(a.settings.RequestTopics, a.settings.ETF1Topics)
}
