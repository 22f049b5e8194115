package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CreateTopic makes a topic with the cluster's default replication. A topic
// that exists already is no error. A partition count of -1 is the default one.
func (c *Client) CreateTopic(ctx context.Context, name string, partitions int, configs map[string]string) error {
	topic := kafka.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}
	for key, value := range configs {
		topic.ConfigEntries = append(topic.ConfigEntries, kafka.ConfigEntry{ConfigName: key, ConfigValue: value})
	}
	// Every broker is tried, since under ZooKeeper only the controller creates topics.
	_, err := askAny(ctx, c, func(ctx context.Context, addr string) (struct{}, error) {
		res, err := c.At(addr).CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
		if err == nil && !errors.Is(res.Errors[name], kafka.TopicAlreadyExists) {
			err = res.Errors[name]
		}
		return struct{}{}, err
	})
	if err != nil {
		return fmt.Errorf("create topic %q: %w", name, err)
	}
	return nil
}

// TopicConfig returns a topic's effective values for the given keys.
func (c *Client) TopicConfig(ctx context.Context, name string, keys ...string) (map[string]string, error) {
	return askAny(ctx, c, func(ctx context.Context, addr string) (map[string]string, error) {
		res, err := c.At(addr).DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{
			Resources: []kafka.DescribeConfigRequestResource{{
				ResourceType: kafka.ResourceTypeTopic, ResourceName: name, ConfigNames: keys,
			}},
		})
		if err != nil {
			return nil, fmt.Errorf("describe topic %q: %w", name, err)
		}
		values := make(map[string]string)
		for _, resource := range res.Resources {
			if resource.Error != nil {
				return nil, fmt.Errorf("describe topic %q: %w", name, resource.Error)
			}
			for _, entry := range resource.ConfigEntries {
				values[entry.ConfigName] = entry.ConfigValue
			}
		}
		return values, nil
	})
}

// Special times for Offset and Offsets.
const (
	LogStart int64 = -2
	// LogEnd is the last stable offset: an open transaction holds it back.
	LogEnd int64 = -1
)

// Offsets returns, by partition, the first offset at or after a time in Unix
// milliseconds (-1 where there is none), or LogStart or LogEnd.
func (c *Client) Offsets(ctx context.Context, topic Topic, at int64) ([]int64, error) {
	byLeader := make(map[string][]int32)
	for partition := range int32(len(topic.Leaders)) {
		leader, err := topic.Leader(partition)
		if err != nil {
			return nil, fmt.Errorf("offsets of %s/%d: %w", topic.Name, partition, err)
		}
		byLeader[leader.Addr] = append(byLeader[leader.Addr], partition)
	}
	offsets := make([]int64, len(topic.Leaders))
	for addr, partitions := range byLeader {
		found, err := c.listOffsets(ctx, addr, topic.Name, partitions, at)
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			offsets[partition] = found[partition]
		}
	}
	return offsets, nil
}

// Offset is Offsets for one partition, asked of its leader at addr.
func (c *Client) Offset(ctx context.Context, addr, topic string, partition int32, at int64) (int64, error) {
	found, err := c.listOffsets(ctx, addr, topic, []int32{partition}, at)
	return found[partition], err
}

func (c *Client) listOffsets(ctx context.Context, addr, topic string, partitions []int32, at int64) (map[int32]int64, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.Version, req.IsolationLevel = 6, readCommitted
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for _, partition := range partitions {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: at})
	}
	var res kmsg.ListOffsetsResponse
	buf, err := c.call(ctx, addr, req, &res)
	if err != nil {
		return nil, fmt.Errorf("offsets of %s: %w", topic, err)
	}
	defer releaseBuffer(buf)

	found := make(map[int32]int64, len(partitions))
	for _, t := range res.Topics {
		for _, p := range t.Partitions {
			if err := codeError(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("offsets of %s/%d: %w", topic, p.Partition, err)
			}
			found[p.Partition] = p.Offset
		}
	}
	if len(found) != len(partitions) {
		return nil, fmt.Errorf("offsets of %s: %w", topic, errPartitionLeftOut)
	}
	return found, nil
}
