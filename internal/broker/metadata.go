package broker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicID tells a topic from an earlier one of the same name.
type TopicID = [16]byte

// Topic is a broker's view of a topic.
type Topic struct {
	Name    string
	ID      TopicID
	Err     error    // a kafka.Error when the topic is missing or forbidden
	Leaders []Leader // by partition
}

// Leader is the broker that serves a partition. Addr is empty when none does.
type Leader struct {
	Addr  string
	Epoch int32
}

// ErrNoLeader means that a partition has no leader at the moment.
var ErrNoLeader = errors.New("the partition has no leader")

// Topics asks a broker, never a cache, about the named topics. It creates none.
func (c *Client) Topics(ctx context.Context, names ...string) (map[string]Topic, error) {
	return askAny(ctx, c, func(ctx context.Context, addr string) (map[string]Topic, error) {
		return c.topicsAt(ctx, addr, names)
	})
}

// Topic is Topics for one topic that has to exist.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	topics, err := c.Topics(ctx, name)
	if err == nil {
		err = topics[name].Err
	}
	if err != nil {
		return Topic{}, fmt.Errorf("topic %q: %w", name, err)
	}
	return topics[name], nil
}

func (c *Client) topicsAt(ctx context.Context, addr string, names []string) (map[string]Topic, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Version = 12
	req.Topics = make([]kmsg.MetadataRequestTopic, len(names))
	topics := make(map[string]Topic, len(names))
	for i, name := range names {
		req.Topics[i].Topic = &name
		topics[name] = Topic{Name: name, Err: kafka.LeaderNotAvailable}
	}
	var res kmsg.MetadataResponse
	buf, err := c.call(ctx, addr, req, &res)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("the connection was closed (is it Kafka 3.1 or later, and do the TLS and SASL settings match its listener?): %w", err)
	}
	if err != nil {
		return nil, err
	}
	defer releaseBuffer(buf)
	if len(res.Brokers) == 0 {
		// A broker that is starting knows no topics either; believing it would
		// make every target look missing.
		return nil, kafka.BrokerNotAvailable
	}

	addrs := make(map[int32]string, len(res.Brokers))
	known := make([]string, len(res.Brokers))
	for i, b := range res.Brokers {
		known[i] = hostPort(b.Host, int(b.Port))
		addrs[b.NodeID] = known[i]
	}
	c.mu.Lock()
	c.known = known
	c.mu.Unlock()

	for _, t := range res.Topics {
		if t.Topic == nil {
			continue
		}
		topic := Topic{Name: *t.Topic, ID: t.TopicID, Err: codeError(t.ErrorCode), Leaders: make([]Leader, len(t.Partitions))}
		for _, p := range t.Partitions {
			if p.Partition >= 0 && int(p.Partition) < len(topic.Leaders) {
				topic.Leaders[p.Partition] = Leader{Addr: addrs[p.Leader], Epoch: p.LeaderEpoch}
			}
		}
		if topic.Err == nil && len(topic.Leaders) == 0 {
			topic.Err = kafka.LeaderNotAvailable
		}
		topics[topic.Name] = topic
	}
	return topics, nil
}

// Leader returns the leader of a partition, or why there is none.
func (t Topic) Leader(partition int32) (Leader, error) {
	switch {
	case t.Err != nil:
		return Leader{}, t.Err
	case partition < 0 || int(partition) >= len(t.Leaders):
		return Leader{}, fmt.Errorf("it has %d partitions, so no partition %d: %w", len(t.Leaders), partition, kafka.UnknownTopicOrPartition)
	case t.Leaders[partition].Addr == "":
		return Leader{}, ErrNoLeader
	}
	return t.Leaders[partition], nil
}
