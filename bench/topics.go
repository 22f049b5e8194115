//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var brokerTime = map[string]string{"message.timestamp.type": "LogAppendTime"}

// createTopics makes targets of one partition. It returns their names even if it fails, for deleteTopics.
func createTopics(ctx context.Context, bridge *rig.Bridge, count int, config map[string]string) (topics []string, err error) {
	var creating errgroup.Group
	creating.SetLimit(16)
	for n := range count {
		topic := fmt.Sprint(bridge.Target, "-", n)
		topics = append(topics, topic)
		creating.Go(func() error { return bridge.Kafka.CreateTopic(ctx, topic, 1, config) })
	}
	return topics, creating.Wait()
}

func deleteTopics(ctx context.Context, bridge *rig.Bridge, topics []string) (err error) {
	for some := range slices.Chunk(topics, 500) {
		err = errors.Join(err, bridge.DeleteTopics(ctx, some...))
	}
	return err
}

func readTopic(ctx context.Context, bridge *rig.Bridge, name string, visit func(*kafkaio.Record)) error {
	topic, err := bridge.Kafka.Topic(ctx, name)
	for partition := 0; err == nil && partition < len(topic.Leaders); partition++ {
		_, err = bridge.Kafka.ReadRange(ctx, topic, int32(partition), 0, shard.Never, func(r *kafkaio.Record) bool {
			visit(r)
			return true
		})
	}
	return err
}
