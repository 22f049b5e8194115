package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// Intake is what Kafka says of the bridge, beside how far Redis has been written.
type Intake struct {
	// Lag counts offsets that Kafka holds and Redis does not reflect yet.
	Lag int64 `json:"lag"`
	// Lost is the part of Lag that was stored once, so that Redis must have lost it.
	Lost        int64          `json:"to_rebuild"`
	DeadLetters int64          `json:"dead_letters"`
	Partitions  []PartitionLag `json:"partitions"`
	Instances   []Instance     `json:"instances"`
	rebalancing bool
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

type topicPartition struct {
	topic     string
	partition int
}

type kafkaView struct {
	requests    []topicLog
	deadLetters topicLog
	committed   map[topicPartition]int64
	group       kafka.DescribeGroupsResponseGroup
}

func (o *Operator) viewKafka(ctx context.Context) (view kafkaView, err error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	if view.deadLetters, err = o.readLog(ctx, o.settings.DeadLetterTopic); err != nil {
		return view, err
	}
	for _, name := range o.requestTopics() {
		log, err := o.readLog(ctx, name)
		if err != nil {
			return view, err
		}
		view.requests = append(view.requests, log)
	}
	coordinator, err := o.kafka.Coordinator(ctx, o.settings.Group)
	if err != nil {
		return view, err
	}
	if err := view.readGroup(ctx, o.kafka.At(coordinator), o.settings.Group); err != nil {
		return view, fmt.Errorf("describe group %q: %w", o.settings.Group, err)
	}
	return view, nil
}

func (v *kafkaView) readGroup(ctx context.Context, coordinator *kafka.Client, group string) error {
	described, err := coordinator.DescribeGroups(ctx, &kafka.DescribeGroupsRequest{GroupIDs: []string{group}})
	if err != nil {
		return err
	}
	for _, v.group = range described.Groups {
		if v.group.Error != nil && !errors.Is(v.group.Error, kafka.GroupIdNotFound) {
			return v.group.Error
		}
	}

	request := kafka.OffsetFetchRequest{GroupID: group, Topics: make(map[string][]int)}
	for _, log := range v.requests {
		for partition := range log.ends {
			request.Topics[log.Name] = append(request.Topics[log.Name], partition)
		}
	}
	fetched, err := coordinator.OffsetFetch(ctx, &request)
	if err != nil {
		return err
	}
	v.committed = make(map[topicPartition]int64)
	for topic, partitions := range fetched.Topics {
		for _, p := range partitions {
			v.committed[topicPartition{topic, p.Partition}] = p.CommittedOffset
		}
	}
	if errors.Is(fetched.Error, kafka.GroupIdNotFound) {
		return nil
	}
	return fetched.Error
}

func (v *kafkaView) intake(shards []shard.Status) *Intake {
	intake := &Intake{Instances: []Instance{}, rebalancing: strings.Contains(v.group.GroupState, "Rebalance")}
	for partition, end := range v.deadLetters.ends {
		intake.DeadLetters += end - v.deadLetters.starts[partition]
	}

	lags := make(map[topicPartition]int64)
	for _, log := range v.requests {
		for partition, end := range log.ends {
			tp := topicPartition{log.Name, partition}
			slowest, stored := end, log.starts[partition]
			for _, s := range shards {
				checkpoint := max(s.Checkpoints[log.source(partition)].Offset, log.starts[partition])
				slowest, stored = min(slowest, checkpoint), max(stored, checkpoint)
			}
			// A shard that no request has gone to trails the others by a moment, but never the commit.
			if lost := min(v.committed[tp], end) - slowest; lost > 0 {
				intake.Lost, stored = intake.Lost+lost, slowest
			}
			lags[tp] = max(end-stored, 0)
			intake.Lag += lags[tp]
			intake.Partitions = append(intake.Partitions, PartitionLag{log.Name, partition, end, lags[tp]})
		}
	}

	for _, member := range v.group.Members {
		instance := Instance{ID: member.MemberID, Host: strings.TrimPrefix(member.ClientHost, "/")}
		for _, assigned := range member.MemberAssignments.Topics {
			for _, partition := range assigned.Partitions {
				instance.Partitions++
				instance.Lag += lags[topicPartition{assigned.Topic, partition}]
			}
		}
		intake.Instances = append(intake.Instances, instance)
	}
	slices.SortFunc(intake.Instances, func(a, b Instance) int { return cmp.Compare(a.ID, b.ID) })
	return intake
}
