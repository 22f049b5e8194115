package consumer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/identity"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/statetopic"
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
	kafka    *kafkaio.Client
	store    *delaystore.Store
	state    *statetopic.Topic
	settings settings.Settings
	identity *identity.Instance
	log      logging.Logger

	id       string
	joins    int
	activity atomic.Pointer[activity]

	mu          sync.Mutex
	coordinator string
}

// ask runs one call on the coordinator, which it looks for anew after a failure.
func (m *member) ask(ctx context.Context, timeout time.Duration, call func(context.Context, *kafka.Client) error) error {
	if time.Since(m.kafka.Throttle(kafkaio.ThrottleRequest).Until) < timeout {
		timeout += throttledGreeting
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	m.mu.Lock()
	addr := m.coordinator
	m.mu.Unlock()

	var err error
	if addr == "" {
		if addr, err = m.kafka.Coordinator(ctx, m.settings.Group); err != nil {
			return err
		}
	}
	if err = call(ctx, m.kafka.At(addr)); err != nil && !endsGeneration(err) {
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

func (m *member) setID(id string) {
	m.id = id
	m.identity.SetMember(id)
}

func (m *member) join(ctx context.Context) (*generation, error) {
	ctx, done := m.begin(ctx, nil)
	defer done()
	defer m.identity.Joining()()
	for {
		gen, err := m.joinOnce(ctx)
		switch {
		case err == nil:
			return gen, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, kafka.UnknownMemberId):
			m.setID("")
		case errors.Is(err, kafka.InvalidSessionTimeout):
			return nil, settings.Invalid("BRIDGE_SESSION_TIMEOUT", "the broker refuses it; keep it between group.min.session.timeout.ms and group.max.session.timeout.ms")
		case errors.Is(err, kafka.InconsistentGroupProtocol):
			return nil, fmt.Errorf("group %q has members that are not bridges; stop them or change BRIDGE_GROUP: %w", m.settings.Group, err)
		case !errors.Is(err, kafka.MemberIDRequired) && !endsGeneration(err):
			return nil, err
		}
	}
}

// showPresence comes before each JoinGroup, so that the group never waits for a member that the
// others cannot remove, nor deals work to one that cannot do it.
func (m *member) showPresence(ctx context.Context) error {
	if err := m.beat(ctx); err != nil {
		return err
	}
	err := m.identity.Renew(ctx)
	if err != nil && ctx.Err() == nil {
		m.leave(ctx)
	}
	return err
}

func (m *member) joinOnce(ctx context.Context) (*generation, error) {
	if err := m.showPresence(ctx); err != nil {
		return nil, err
	}
	m.joins++
	interests, err := json.Marshal(subscription{Format: entry.Format, ETF1: m.settings.ETF1Topics, Join: m.joins, Instance: m.identity.Member()})
	if err != nil {
		return nil, err
	}
	topics := slices.Concat(m.settings.RequestTopics, m.settings.ETF1Topics)

	var joined *kafka.JoinGroupResponse
	err = m.ask(ctx, rebalanceTimeout+5*time.Second, func(ctx context.Context, coordinator *kafka.Client) (err error) {
		joined, err = coordinator.JoinGroup(ctx, &kafka.JoinGroupRequest{
			GroupID: m.settings.Group, MemberID: m.id, ProtocolType: protocolType,
			SessionTimeout: m.settings.SessionTimeout, RebalanceTimeout: rebalanceTimeout,
			Protocols: []kafka.GroupProtocol{{Name: protocolName, Metadata: kafka.GroupProtocolSubscription{Topics: topics, UserData: interests}}},
		})
		if err != nil {
			return err
		}
		if joined.MemberID != "" {
			m.setID(joined.MemberID)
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
	err = m.ask(ctx, m.settings.SessionTimeout+5*time.Second, func(ctx context.Context, coordinator *kafka.Client) error {
		synced, err := coordinator.SyncGroup(ctx, &kafka.SyncGroupRequest{
			GroupID: m.settings.Group, GenerationID: gen.id, MemberID: m.id,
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
	if gen.share.Format < entry.Format {
		return nil, errEarlierRelease
	}
	gen.touch()
	return gen, nil
}

// leave hands the partitions on at once, and not after the session timeout.
func (m *member) leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	if err := m.remove(context.WithoutCancel(ctx), farewellTimeout, m.id); err != nil && !errors.Is(err, kafka.UnknownMemberId) {
		m.log.Complain("could not leave the consumer group; the others take over once they miss this instance")(err)
		return // a new id would leave the group waiting for this one
	}
	m.setID("")
}

func (m *member) remove(ctx context.Context, timeout time.Duration, memberID string) error {
	return m.ask(ctx, timeout, func(ctx context.Context, coordinator *kafka.Client) error {
		return m.kafka.RemoveMember(ctx, coordinator.Addr.String(), m.settings.Group, memberID)
	})
}
