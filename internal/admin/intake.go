package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Intake is what Kafka says of the bridge, beside how far Redis has been written.
type Intake struct {
	// Lag counts offsets that can be read in Kafka and that Redis does not reflect yet.
	Lag int64 `json:"lag"`
	// Lost is the part of Lag that was stored once, so that Redis must have lost it.
	Lost        int64          `json:"to_rebuild"`
	DeadLetters int64          `json:"dead_letters"`
	Partitions  []PartitionLag `json:"partitions"`
	Instances   []Instance     `json:"instances"`
	// OpenTransactions hide offsets that Lag does not count.
	OpenTransactions []OpenTransaction `json:"open_transactions,omitempty"`
	rebalancing      bool
	// elsewhere says that the instances do not use this Redis, or is empty.
	elsewhere string
}

// PartitionLag is how far one request partition is read.
type PartitionLag struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	End       int64  `json:"end"`
	Lag       int64  `json:"lag"`
}

// Instance is a member of the consumer group.
type Instance struct {
	ID         string `json:"id"`
	Host       string `json:"host"`
	Partitions int    `json:"partitions"`
	Lag        int64  `json:"lag"`
}

type kafkaView struct {
	requests    []topicLog
	deadLetters topicLog
	committed   map[kafkaio.TopicPartition]kafkaio.Commit
	group       kafkaio.Group
}

func (a *Admin) viewKafka(ctx context.Context) (view kafkaView, err error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	if view.deadLetters, err = a.readLog(ctx, a.settings.DeadLetterTopic); err != nil {
		return view, err
	}
	for _, name := range a.requestTopics() {
		log, err := a.readLog(ctx, name)
		if err != nil {
			return view, err
		}
		view.requests = append(view.requests, log)
	}
	if view.group, err = a.kafka.DescribeGroup(ctx, a.settings.Group); err != nil {
		return view, err
	}
	view.committed, err = a.kafka.Commits(ctx, a.settings.Group)
	return view, err
}

func (v *kafkaView) intake(shards []shard.Status) *Intake {
	intake := &Intake{Instances: []Instance{}, rebalancing: v.group.Rebalancing}
	for partition, end := range v.deadLetters.ends {
		intake.DeadLetters += end - v.deadLetters.starts[partition]
	}

	lags := make(map[kafkaio.TopicPartition]int64)
	for _, log := range v.requests {
		for partition, end := range log.ends {
			tp := kafkaio.TopicPartition{Topic: log.Name, Partition: int32(partition)}
			slowest, stored := end, log.starts[partition]
			for _, s := range shards {
				checkpoint := max(log.stored(s.Checkpoints, partition), log.starts[partition])
				slowest, stored = min(slowest, checkpoint), max(stored, checkpoint)
			}
			// A shard that no request has gone to trails the others by a moment, but never the commit.
			if lost := v.reached(&log, partition) - slowest; lost > 0 {
				intake.Lost, stored = intake.Lost+lost, slowest
			}
			lags[tp] = max(end-stored, 0)
			intake.Lag += lags[tp]
			intake.Partitions = append(intake.Partitions, PartitionLag{log.Name, partition, end, lags[tp]})
		}
	}

	for _, member := range v.group.Members {
		instance := Instance{ID: member.ID, Host: member.Host, Partitions: len(member.Partitions)}
		for _, tp := range member.Partitions {
			instance.Lag += lags[tp]
		}
		intake.Instances = append(intake.Instances, instance)
	}
	slices.SortFunc(intake.Instances, func(a, b Instance) int { return cmp.Compare(a.ID, b.ID) })
	return intake
}
