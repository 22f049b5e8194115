package consumer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	protocolType = "consumer"
	protocolName = "delaybridge"
	// rebalanceTimeout is longer than any member takes to drain.
	rebalanceTimeout = 30 * time.Second
)

// member speaks the group protocol through kafka-go's Client. Its ConsumerGroup
// cannot carry shards in an assignment, and stops heartbeats while draining.
type member struct {
	*instance.Instance
	id    string
	joins int

	mu          sync.Mutex
	coordinator string
}

// ask runs one call on the coordinator, which it looks for anew after a failure.
func (m *member) ask(ctx context.Context, timeout time.Duration, call func(context.Context, *kafka.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	m.mu.Lock()
	addr := m.coordinator
	m.mu.Unlock()

	var err error
	if addr == "" {
		if addr, err = m.Kafka.Coordinator(ctx, m.Settings.Group); err != nil {
			return err
		}
	}
	if err = call(ctx, m.Kafka.At(addr)); err != nil && !endsGeneration(err) {
		addr = ""
	}
	m.mu.Lock()
	m.coordinator = addr
	m.mu.Unlock()
	return err
}

func endsGeneration(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.UnknownMemberId)
}

func (m *member) join(ctx context.Context) (*generation, error) {
	for {
		gen, err := m.joinOnce(ctx)
		switch {
		case err == nil:
			return gen, nil
		case errors.Is(err, kafka.UnknownMemberId):
			m.id = ""
		case errors.Is(err, kafka.InvalidSessionTimeout):
			return nil, settings.Invalid("BRIDGE_SESSION_TIMEOUT", "the broker refuses it; keep it between group.min.session.timeout.ms and group.max.session.timeout.ms")
		case errors.Is(err, kafka.InconsistentGroupProtocol):
			return nil, fmt.Errorf("group %q has members that are not bridges; stop them or change BRIDGE_GROUP: %w", m.Settings.Group, err)
		case !errors.Is(err, kafka.MemberIDRequired) && !endsGeneration(err):
			return nil, err
		}
	}
}

func (m *member) joinOnce(ctx context.Context) (*generation, error) {
	m.joins++
	interests, err := json.Marshal(subscription{Format: entry.Format, ETF1: m.Settings.ETF1Topics, Join: m.joins})
	if err != nil {
		return nil, err
	}
	topics := slices.Concat(m.Settings.RequestTopics, m.Settings.ETF1Topics)

	var joined *kafka.JoinGroupResponse
	err = m.ask(ctx, rebalanceTimeout+5*time.Second, func(ctx context.Context, coordinator *kafka.Client) (err error) {
		joined, err = coordinator.JoinGroup(ctx, &kafka.JoinGroupRequest{
			GroupID: m.Settings.Group, MemberID: m.id, ProtocolType: protocolType,
			SessionTimeout: m.Settings.SessionTimeout, RebalanceTimeout: rebalanceTimeout,
			Protocols: []kafka.GroupProtocol{{Name: protocolName, Metadata: kafka.GroupProtocolSubscription{Topics: topics, UserData: interests}}},
		})
		if err != nil {
			return err
		}
		if joined.MemberID != "" {
			m.id = joined.MemberID
		}
		return joined.Error
	})
	if err != nil {
		return nil, err
	}

	gen := &generation{member: m, memberID: m.id, id: joined.GenerationID, leads: joined.LeaderID == m.id}
	var assignments []kafka.SyncGroupRequestAssignment
	if gen.leads {
		if assignments, gen.subscribed, err = m.deal(ctx, joined.Members); err != nil {
			return nil, err
		}
	}
	err = m.ask(ctx, m.Settings.SessionTimeout+5*time.Second, func(ctx context.Context, coordinator *kafka.Client) error {
		synced, err := coordinator.SyncGroup(ctx, &kafka.SyncGroupRequest{
			GroupID: m.Settings.Group, GenerationID: gen.id, MemberID: m.id,
			ProtocolType: protocolType, ProtocolName: protocolName, Assignments: assignments,
		})
		if err != nil {
			return err
		}
		if synced.Error != nil {
			return synced.Error
		}
		gen.partitions = synced.Assignment.AssignedPartitions
		return json.Unmarshal(synced.Assignment.UserData, &gen.share)
	})
	if err != nil {
		return nil, err
	}
	if gen.share.Format > entry.Format {
		return nil, fmt.Errorf("the group's assignment has format %d: %w", gen.share.Format, entry.ErrNewerFormat)
	}
	gen.touch()
	return gen, nil
}

// leave hands the partitions on at once, and not after the session timeout.
func (m *member) leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	err := m.ask(context.WithoutCancel(ctx), farewellTimeout, func(ctx context.Context, coordinator *kafka.Client) error {
		_, err := coordinator.LeaveGroup(ctx, &kafka.LeaveGroupRequest{
			GroupID: m.Settings.Group, Members: []kafka.LeaveGroupRequestMember{{ID: m.id}},
		})
		return err
	})
	if err != nil {
		m.Complain("could not leave the consumer group; the others take over after the session timeout")(err)
	}
}
