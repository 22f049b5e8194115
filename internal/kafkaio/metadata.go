package kafkaio

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// fetchByID is the first version of Fetch that names topics by id, and so never
// reads a recreated topic by mistake.
const fetchByID = 13

// TopicID tells a topic from an earlier one of the same name. It is zero where
// the cluster has no topic ids, or cannot fetch by them.
type TopicID = [16]byte

// Topic is a broker's view of a topic.
type Topic struct {
	Name    string
	ID      TopicID
	Err     error    // a kafka.Error when the topic is missing or forbidden
	Leaders []Leader // by partition
	Rights  Rights   // known only to TopicWithRights
	Replication
	inSync []int // by partition
}

// Replication describes a topic by its weakest partitions.
type Replication struct {
	// Replicas and InSync are the fewest that any partition has.
	Replicas, InSync int
	// Brokers counts those that are up in the whole cluster.
	Brokers int
}

// Rights is the set of operations that a broker says this client may do on one resource.
type Rights int32

const rightsUnknown Rights = math.MinInt32

// Lacks is false if the broker did not say.
func (r Rights) Lacks(operation kmsg.ACLOperation) bool {
	return r != rightsUnknown && r&(1<<operation) == 0
}

// Leader is the broker that serves a partition. Addr is empty when none does.
type Leader struct {
	Addr  string
	Epoch int32 // -1 if the broker does not say
}

// ErrNoLeader means that a partition has no leader at the moment.
var ErrNoLeader = errors.New("the partition has no leader")

// Topics asks a broker, never a cache, about the named topics. It creates none.
func (c *Client) Topics(ctx context.Context, names ...string) (map[string]Topic, error) {
	return c.topics(ctx, names, false)
}

// Topic is Topics for one topic that has to exist.
func (c *Client) Topic(ctx context.Context, name string) (Topic, error) {
	return c.topic(ctx, name, false)
}

// TopicWithRights is apart from Topic, since it has the broker go through its ACLs.
func (c *Client) TopicWithRights(ctx context.Context, name string) (Topic, error) {
	return c.topic(ctx, name, true)
}

func (c *Client) topic(ctx context.Context, name string, withRights bool) (Topic, error) {
	topics, err := c.topics(ctx, []string{name}, withRights)
	if err = cmp.Or(err, topics[name].Err); err != nil {
		return Topic{}, fmt.Errorf("topic %q: %w", name, err)
	}
	return topics[name], nil
}

// metadata also learns the brokers' addresses, and returns them by id.
func (c *Client) metadata(ctx context.Context, addr string, names []string, withRights bool) (*kmsg.MetadataResponse, map[int32]string, error) {
	req := &kmsg.MetadataRequest{Version: needs[kmsg.Metadata].max, IncludeTopicAuthorizedOperations: withRights}
	req.Topics = make([]kmsg.MetadataRequestTopic, len(names))
	for i := range names {
		req.Topics[i].Topic = &names[i]
	}
	var res kmsg.MetadataResponse
	switch err := c.call(ctx, addr, req, &res); {
	case c.config.TLS != nil && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.As(err, new(tls.RecordHeaderError))):
		return nil, nil, fmt.Errorf("the connection was closed (is this a plain port, while BRIDGE_KAFKA_TLS is on? do the TLS and SASL settings match its listener?): %w", err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, fmt.Errorf("the connection was closed (do the TLS and SASL settings match its listener?): %w", err)
	case err != nil:
		return nil, nil, err
	case len(res.Brokers) == 0:
		// A broker that is starting knows no topics either; believing it would
		// make every target look missing.
		return nil, nil, kafka.BrokerNotAvailable
	}
	addrs := make(map[int32]string, len(res.Brokers))
	for _, b := range res.Brokers {
		addrs[b.NodeID] = hostPort(b.Host, int(b.Port))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known = slices.Collect(maps.Values(addrs))
	return &res, addrs, nil
}

func (c *Client) topics(ctx context.Context, names []string, withRights bool) (map[string]Topic, error) {
	return askAny(ctx, c, func(ctx context.Context, addr string) (map[string]Topic, error) {
		res, addrs, err := c.metadata(ctx, addr, names, withRights)
		if err != nil {
			return nil, err
		}
		topics := make(map[string]Topic, len(names))
		for _, name := range names {
			topics[name] = Topic{Name: name, Err: kafka.LeaderNotAvailable}
		}
		for _, t := range res.Topics {
			if c.broker(addr).lacks(kmsg.Fetch, fetchByID) {
				t.TopicID = TopicID{}
			}
			if t.Topic != nil {
				topics[*t.Topic] = topicOf(t, addrs)
			}
		}
		return topics, nil
	})
}

func topicOf(t kmsg.MetadataResponseTopic, addrs map[int32]string) Topic {
	topic := Topic{
		Name: *t.Topic, ID: t.TopicID, Err: codeError(t.ErrorCode), Leaders: make([]Leader, len(t.Partitions)), inSync: make([]int, len(t.Partitions)),
		Rights: Rights(t.AuthorizedOperations), Replication: Replication{math.MaxInt, math.MaxInt, len(addrs)},
	}
	for _, p := range t.Partitions {
		if p.Partition >= 0 && int(p.Partition) < len(topic.Leaders) {
			topic.Leaders[p.Partition], topic.inSync[p.Partition] = Leader{Addr: addrs[p.Leader], Epoch: p.LeaderEpoch}, len(p.ISR)
		}
		topic.Replicas, topic.InSync = min(topic.Replicas, len(p.Replicas)), min(topic.InSync, len(p.ISR))
	}
	if topic.Err == nil && len(topic.Leaders) == 0 {
		topic.Err = kafka.LeaderNotAvailable
	}
	return topic
}

// position is where to fetch a partition from.
func (t Topic) position(partition int32, offset int64) Position {
	return Position{TopicPartition: TopicPartition{t.Name, partition}, TopicID: t.ID, LeaderEpoch: t.Leaders[partition].Epoch, Offset: offset}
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

// AwaitTopic gives a topic that has just been created a moment to reach the brokers and get its leaders.
func (c *Client) AwaitTopic(ctx context.Context, name string) {
	for tries := 0; tries < 100 && backoff.Sleep(ctx, 20*time.Millisecond); tries++ {
		if topic, err := c.Topic(ctx, name); err == nil && !slices.ContainsFunc(topic.Leaders, func(l Leader) bool { return l.Addr == "" }) {
			return
		}
	}
}
