package consumer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// subscription is a member's user data when it joins.
type subscription struct {
	Format int      `json:"format"`
	ETF1   []string `json:"etf1,omitempty"`
	// Join differs each time, which makes any member's rejoining a rebalance.
	Join int `json:"join"`
	// Instance is read by package identity, from the group's description.
	Instance identity.Member `json:"instance"`
}

// share is the user data of an assignment. It holds the leader's view of all
// request topics, so that the members agree even while their settings differ.
type share struct {
	Format  int          `json:"format"`
	Members int          `json:"members"`
	Shards  []int        `json:"shards"`
	Topics  []dealtTopic `json:"topics"`
}

type dealtTopic struct {
	Name       string          `json:"name"`
	ID         kafkaio.TopicID `json:"id"`
	Partitions int             `json:"partitions"`
	ETF1       bool            `json:"etf1,omitempty"`
	// Tag is that of ID if it is absent.
	Tag entry.TopicTag `json:"tag,omitzero"`
}

func (t dealtTopic) tag() entry.TopicTag { return cmp.Or(t.Tag, entry.TagOf(t.ID)) }
func (t dealtTopic) byName() bool        { return t.Tag == entry.TagOfName(t.Name) }

func (t dealtTopic) source(partition int) entry.Source {
	return entry.Source{Topic: t.tag(), Partition: uint16(partition)}
}

// is reports false only if the ids show that now is another topic of the same name.
func (t dealtTopic) is(now kafkaio.Topic) bool {
	return now.ID == kafkaio.TopicID{} || entry.TagOf(now.ID) == t.tag() || t.byName()
}

// deal is the leader's part. It also returns every topic that a member asked for.
func (m *member) deal(ctx context.Context, members []kafka.JoinGroupResponseMember) ([]kafka.SyncGroupRequestAssignment, []string, error) {
	var names, etf1 []string
	for _, each := range members {
		var sub subscription
		if err := json.Unmarshal(each.Metadata.UserData, &sub); err != nil {
			return nil, nil, fmt.Errorf("read the subscription of member %q: %w", each.ID, err)
		}
		if sub.Format < entry.Format {
			return nil, nil, errEarlierRelease
		}
		names, etf1 = append(names, each.Metadata.Topics...), append(etf1, sub.ETF1...)
	}
	slices.Sort(names)
	names = slices.Compact(names)

	found, err := m.kafka.Topics(ctx, names...)
	if err != nil {
		return nil, nil, err
	}
	commits, err := m.kafka.Commits(ctx, m.settings.Group)
	if err != nil {
		return nil, nil, err
	}
	var topics []dealtTopic
	for _, name := range names {
		switch topic := found[name]; {
		case errors.Is(topic.Err, kafka.UnknownTopicOrPartition):
			// The others go on without it, and the leader watches for its return.
		case topic.Err != nil:
			return nil, nil, fmt.Errorf("request topic %q: %w", name, topic.Err)
		case len(topic.Leaders) > entry.MaxPartitions:
			return nil, nil, settings.Invalid("BRIDGE_REQUEST_TOPICS", fmt.Sprintf("%q has over %d partitions; use a smaller topic", name, entry.MaxPartitions))
		default:
			tag, err := m.tagFor(ctx, topic, commits)
			if err != nil {
				return nil, nil, fmt.Errorf("request topic %q: %w", name, err)
			}
			topics = append(topics, dealtTopic{name, topic.ID, len(topic.Leaders), slices.Contains(etf1, name), tag})
		}
	}
	assignments, err := assign(members, topics)
	return assignments, names, err
}

// assign deals partitions, to the members that asked for them, and shards in turn.
func assign(members []kafka.JoinGroupResponseMember, topics []dealtTopic) ([]kafka.SyncGroupRequestAssignment, error) {
	slices.SortFunc(members, func(a, b kafka.JoinGroupResponseMember) int { return strings.Compare(a.ID, b.ID) })
	assignments := make([]kafka.SyncGroupRequestAssignment, len(members))
	for i, each := range members {
		own := share{Format: entry.Format, Members: len(members), Topics: topics}
		for n := i; n < entry.Shards; n += len(members) {
			own.Shards = append(own.Shards, n)
		}
		data, err := json.Marshal(own)
		if err != nil {
			return nil, err
		}
		assignments[i].MemberID = each.ID
		assignments[i].Assignment = kafka.GroupProtocolAssignment{AssignedPartitions: make(map[string][]int), UserData: data}
	}

	turn := 0
	for _, topic := range topics {
		for partition := 0; partition < topic.Partitions; turn = (turn + 1) % len(members) {
			if slices.Contains(members[turn].Metadata.Topics, topic.Name) {
				owned := assignments[turn].Assignment.AssignedPartitions
				owned[topic.Name] = append(owned[topic.Name], partition)
				partition++
			}
		}
	}
	return assignments, nil
}
