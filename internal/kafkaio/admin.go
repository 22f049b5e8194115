package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// wantedReplicas lets one broker go under the usual min.insync.replicas of 2.
	wantedReplicas = 3
	// clusterDefault stands for default.replication.factor.
	clusterDefault = -1
)

// CreateTopic makes a topic with the cluster's default replication. A topic
// that exists already is no error. A partition count of -1 is the default one.
func (c *Client) CreateTopic(ctx context.Context, name string, partitions int, configs map[string]string) error {
	_, err := c.create(ctx, name, partitions, clusterDefault, configs, false)
	return err
}

// RefusesConfig reports whether the cluster will not create a topic as it was asked for. Hosted ones say so in any of these ways.
func RefusesConfig(err error) bool {
	return errors.Is(err, kafka.PolicyViolation) || errors.Is(err, kafka.InvalidConfiguration) || errors.Is(err, kafka.InvalidRequest)
}

// CreateReplicatedTopic is CreateTopic with up to three replicas, or with the cluster's default if
// that is more. It tries each number, since a count of brokers would leave out one that is restarting.
// It reports false for a topic that was there already, which a slow broker may say of this call's own.
func (c *Client) CreateReplicatedTopic(ctx context.Context, name string, partitions int, configs map[string]string) (created bool, err error) {
	// A dry run tells the default with no right on the cluster, and fails while there are too few brokers for it.
	dry, err := c.create(ctx, name, partitions, clusterDefault, configs, true)
	if dry.existed || err != nil && !errors.Is(err, kafka.PolicyViolation) {
		return false, err
	}
	for replicas := int16(wantedReplicas); replicas > max(dry.replicas, 1); replicas-- {
		made, err := c.create(ctx, name, partitions, replicas, configs, false)
		if !errors.Is(err, kafka.InvalidReplicationFactor) && !errors.Is(err, kafka.PolicyViolation) {
			return err == nil && !made.existed, err
		}
	}
	made, err := c.create(ctx, name, partitions, clusterDefault, configs, false)
	return err == nil && !made.existed, err
}

// creation is a broker's answer to create.
type creation struct {
	replicas int16 // if it says
	existed  bool
}

func (c *Client) create(ctx context.Context, name string, partitions int, replicas int16, configs map[string]string, validateOnly bool) (creation, error) {
	// Every broker is tried, since under ZooKeeper only the controller creates topics.
	created, err := askAny(ctx, c, func(ctx context.Context, addr string) (creation, error) {
		cluster, _, err := c.metadata(ctx, addr, nil, false)
		if err != nil {
			return creation{}, err
		}
		topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: replicas}
		if c.broker(addr).lacks(kmsg.CreateTopics, 4) {
			// Such a broker has no way to ask for its defaults.
			topic.NumPartitions, topic.ReplicationFactor = int32(max(partitions, 1)), int16(min(len(cluster.Brokers), wantedReplicas))
		}
		for key, value := range configs {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
		}
		var res kmsg.CreateTopicsResponse
		if err := c.call(ctx, addr, &kmsg.CreateTopicsRequest{
			Version: 5, Topics: []kmsg.CreateTopicsRequestTopic{topic}, TimeoutMillis: milliseconds(requestTimeout / 2), ValidateOnly: validateOnly,
		}, &res); err != nil || len(res.Topics) != 1 {
			return creation{}, cmp.Or(err, errLeftOut)
		}
		answer := res.Topics[0]
		if err = codeError(answer.ErrorCode); err == nil || errors.Is(err, kafka.TopicAlreadyExists) {
			return creation{answer.ReplicationFactor, err != nil}, nil
		}
		if answer.ErrorMessage != nil {
			err = fmt.Errorf("%w: %s", err, *answer.ErrorMessage)
		}
		return creation{}, err
	})
	if err != nil {
		return creation{}, fmt.Errorf("create topic %q: %w", name, err)
	}
	return created, nil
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
