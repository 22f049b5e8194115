package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Group is a coordinator's view of a consumer group.
type Group struct {
	// Rebalancing means that the members' UserData and Partitions are withheld.
	Rebalancing bool
	Members     []GroupMember
	Rights      Rights
}

// GroupMember is one member of a Group. UserData is that of its subscription.
type GroupMember struct {
	ID, Host   string
	UserData   []byte
	Partitions []TopicPartition
	// Hidden means that the broker gave no subscription at all.
	Hidden bool
}

// DescribeGroup gives a group that does not exist as one with no members. kafka-go's own call
// fails on the subscriptions of newer clients.
func (c *Client) DescribeGroup(ctx context.Context, name string) (Group, error) {
	addr, err := c.Coordinator(ctx, name)
	if err != nil {
		return Group{}, err
	}
	var res kmsg.DescribeGroupsResponse
	err = c.call(ctx, addr, &kmsg.DescribeGroupsRequest{Version: needs[kmsg.DescribeGroups].max, Groups: []string{name}, IncludeAuthorizedOperations: true}, &res)
	if err != nil {
		return Group{}, fmt.Errorf("describe group %q: %w", name, err)
	}
	group := Group{Rights: rightsUnknown}
	for _, described := range res.Groups {
		if err := codeError(described.ErrorCode); err != nil && !errors.Is(err, kafka.GroupIdNotFound) {
			return Group{}, fmt.Errorf("describe group %q: %w", name, err)
		} else if err == nil {
			group.Rights = Rights(described.AuthorizedOperations)
		}
		group.Rebalancing = len(described.Members) > 0 && strings.Contains(described.State, "Rebalance")
		for _, member := range described.Members {
			group.Members = append(group.Members, memberOf(member))
		}
	}
	return group, nil
}

func memberOf(described kmsg.DescribeGroupsResponseGroupMember) GroupMember {
	var subscription kmsg.ConsumerMemberMetadata
	var assignment kmsg.ConsumerMemberAssignment
	// A member that is no consumer has neither.
	_, _ = subscription.ReadFrom(described.ProtocolMetadata), assignment.ReadFrom(described.MemberAssignment)
	member := GroupMember{
		ID: described.MemberID, Host: strings.TrimPrefix(described.ClientHost, "/"),
		UserData: subscription.UserData, Hidden: len(described.ProtocolMetadata) == 0,
	}
	for _, topic := range assignment.Topics {
		for _, partition := range topic.Partitions {
			member.Partitions = append(member.Partitions, TopicPartition{topic.Topic, partition})
		}
	}
	return member
}

// Heartbeat asks the coordinator at addr whether a member's generation still
// stands. kafka-go's own call reads the error code from the wrong field of the
// reply, and so reports success to a member that the group has dropped.
func (c *Client) Heartbeat(ctx context.Context, addr, group string, generation int, memberID string) error {
	req := &kmsg.HeartbeatRequest{Version: needs[kmsg.Heartbeat].max, Group: group, Generation: int32(generation), MemberID: memberID}
	var res kmsg.HeartbeatResponse
	if err := c.call(ctx, addr, req, &res); err != nil {
		return err
	}
	return memberError(res.ErrorCode)
}

// RemoveMember has the coordinator at addr drop any member of a group, which needs only the group's
// Read. It fails with kafka.UnknownMemberId if there is no such member.
func (c *Client) RemoveMember(ctx context.Context, addr, group, memberID string) error {
	req := &kmsg.LeaveGroupRequest{
		Version: needs[kmsg.LeaveGroup].max, Group: group,
		MemberID: memberID, Members: []kmsg.LeaveGroupRequestMember{{MemberID: memberID}}, // before and from version 3
	}
	var res kmsg.LeaveGroupResponse
	if err := c.call(ctx, addr, req, &res); err != nil {
		return err
	}
	if res.ErrorCode == 0 && len(res.Members) > 0 {
		return memberError(res.Members[0].ErrorCode)
	}
	return memberError(res.ErrorCode)
}

// memberError makes an unknown member of an unknown group, as Kafka does and some other brokers do not.
func memberError(code int16) error {
	if kafka.Error(code) == kafka.GroupIdNotFound {
		return kafka.UnknownMemberId
	}
	return codeError(code)
}

// Commit is a group's place in one partition.
type Commit struct {
	Offset   int64
	Metadata string
}

// Commits returns what a group has committed, on every topic that this client may describe.
func (c *Client) Commits(ctx context.Context, group string) (map[TopicPartition]Commit, error) {
	addr, err := c.Coordinator(ctx, group)
	if err != nil {
		return nil, err
	}
	res, err := c.At(addr).OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: group})
	if err == nil && !errors.Is(res.Error, kafka.GroupIdNotFound) {
		err = res.Error
	}
	if err != nil {
		return nil, fmt.Errorf("read the offsets of group %q: %w", group, err)
	}
	commits := make(map[TopicPartition]Commit)
	for topic, partitions := range res.Topics {
		for _, p := range partitions {
			commits[TopicPartition{topic, int32(p.Partition)}] = Commit{p.CommittedOffset, p.Metadata}
		}
	}
	return commits, nil
}
