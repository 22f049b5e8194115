package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Special times for looking up an offset.
const (
	LogStart int64 = -2
	// LogEnd is the last stable offset: an open transaction holds it back.
	LogEnd int64 = -1
	// highWatermark is the end that no transaction holds back. It cannot share a request with other times.
	highWatermark int64 = math.MinInt64
)

var errLeftOut = errors.New("the broker's reply leaves out a topic or a partition")

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func (tp TopicPartition) String() string { return fmt.Sprintf("%s/%d", tp.Topic, tp.Partition) }

// byTopic makes a request's part for each partition.
func byTopic[V, P any](asked map[TopicPartition]V, part func(int32, V) P) map[string][]P {
	parts := make(map[string][]P)
	for tp, value := range asked {
		parts[tp.Topic] = append(parts[tp.Topic], part(tp.Partition, value))
	}
	return parts
}

// ListOffsets asks the leader at addr for each partition's first offset at or after a time in Unix
// milliseconds (-1 where there is none), or for LogStart or LogEnd. With an error come the partitions that did not fail.
func (c *Client) ListOffsets(ctx context.Context, addr string, times map[TopicPartition]int64) (map[TopicPartition]int64, error) {
	req := &kmsg.ListOffsetsRequest{Version: needs[kmsg.ListOffsets].max, ReplicaID: -1, IsolationLevel: readCommitted}
	for name, parts := range byTopic(times, func(partition int32, at int64) kmsg.ListOffsetsRequestTopicPartition {
		if at == highWatermark {
			req.IsolationLevel, at = readUncommitted, LogEnd
		}
		return kmsg.ListOffsetsRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: at}
	}) {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: parts})
	}
	var res kmsg.ListOffsetsResponse
	if err := c.call(ctx, addr, req, &res); err != nil {
		return nil, fmt.Errorf("list offsets: %w", err)
	}
	found, failure := make(map[TopicPartition]int64), errLeftOut
	for _, t := range res.Topics {
		for _, p := range t.Partitions {
			if tp := (TopicPartition{t.Topic, p.Partition}); p.ErrorCode == 0 {
				found[tp] = p.Offset
			} else {
				failure = fmt.Errorf("%s: %w", tp, codeError(p.ErrorCode))
			}
		}
	}
	if len(found) != len(times) {
		return found, fmt.Errorf("list offsets: %w", failure)
	}
	return found, nil
}

// Offset is ListOffsets for one partition.
func (c *Client) Offset(ctx context.Context, addr, topic string, partition int32, at int64) (int64, error) {
	tp := TopicPartition{topic, partition}
	found, err := c.ListOffsets(ctx, addr, map[TopicPartition]int64{tp: at})
	return found[tp], err
}

// Offsets is ListOffsets for a whole topic, by partition.
func (c *Client) Offsets(ctx context.Context, topic Topic, at int64) ([]int64, error) {
	led, err := byLeader(at, topic)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(topic.Leaders))
	for addr, times := range led {
		found, err := c.ListOffsets(ctx, addr, times)
		if err != nil {
			return nil, err
		}
		for tp := range times {
			offsets[tp.Partition] = found[tp]
		}
	}
	return offsets, nil
}

// byLeader gives each leader's address the times to ask it for. Its error names a partition that has no leader.
func byLeader(at int64, topics ...Topic) (led map[string]map[TopicPartition]int64, failure error) {
	led = make(map[string]map[TopicPartition]int64)
	for _, topic := range topics {
		for partition, leader := range topic.Leaders {
			tp := TopicPartition{topic.Name, int32(partition)}
			if _, err := topic.Leader(tp.Partition); err != nil {
				failure = fmt.Errorf("offsets of %s: %w", tp, err)
			} else if led[leader.Addr] == nil {
				led[leader.Addr] = map[TopicPartition]int64{tp: at}
			} else {
				led[leader.Addr][tp] = at
			}
		}
	}
	return led, failure
}

// EpochEnd is the offset after the last record of a leader epoch. Both are -1 if the leader cannot say.
type EpochEnd struct {
	Epoch  int32
	Offset int64
}

// EpochEnds asks the leader at addr where the given leader epoch of each partition
// ends in its log. Where it never had that epoch, it answers for the one before.
// A broker that cannot be asked answers for no partition.
func (c *Client) EpochEnds(ctx context.Context, addr string, epochs map[TopicPartition]int32) (map[TopicPartition]EpochEnd, error) {
	if offer := c.broker(addr).offered.Load(); offer != nil && !offer.HasEpochs() {
		return nil, nil
	}
	req := &kmsg.OffsetForLeaderEpochRequest{Version: 4, ReplicaID: -1}
	for name, parts := range byTopic(epochs, func(partition, epoch int32) kmsg.OffsetForLeaderEpochRequestTopicPartition {
		return kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: partition, CurrentLeaderEpoch: -1, LeaderEpoch: epoch}
	}) {
		req.Topics = append(req.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: name, Partitions: parts})
	}
	var res kmsg.OffsetForLeaderEpochResponse
	if err := c.call(ctx, addr, req, &res); err != nil {
		return nil, fmt.Errorf("look up leader epochs: %w", err)
	}
	found := make(map[TopicPartition]EpochEnd)
	for _, t := range res.Topics {
		for _, p := range t.Partitions {
			tp := TopicPartition{t.Topic, p.Partition}
			if found[tp] = (EpochEnd{p.LeaderEpoch, p.EndOffset}); p.ErrorCode != 0 {
				return nil, fmt.Errorf("leader epochs of %s: %w", tp, codeError(p.ErrorCode))
			}
		}
	}
	if len(found) != len(epochs) {
		return nil, fmt.Errorf("look up leader epochs: %w", errLeftOut)
	}
	return found, nil
}
