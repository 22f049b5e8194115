package operator

import (
	"context"
	"slices"

	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
)

// topicLog is a topic with the offsets that it holds, by partition.
type topicLog struct {
	broker.Topic
	starts, ends []int64
}

func (o *Operator) readLog(ctx context.Context, name string) (log topicLog, err error) {
	if log.Topic, err = o.kafka.Topic(ctx, name); err != nil {
		return log, err
	}
	if log.starts, err = o.kafka.Offsets(ctx, log.Topic, broker.LogStart); err != nil {
		return log, err
	}
	log.ends, err = o.kafka.Offsets(ctx, log.Topic, broker.LogEnd)
	return log, err
}

func (l *topicLog) holds(partition int32, offset int64) bool {
	return partition >= 0 && int(partition) < len(l.ends) && l.starts[partition] <= offset && offset < l.ends[partition]
}

func (l *topicLog) source(partition int) entry.Source {
	return entry.Source{Topic: entry.TagOf(l.ID), Partition: uint16(partition)}
}

func (o *Operator) requestTopics() []string {
	return slices.Concat(o.settings.RequestTopics, o.settings.ETF1Topics)
}
