package statetopic

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// The targets' policies are kept in the topic, in Redis and in each instance. Instances follow
// Redis's copy, and fill in what either of the others has lost.

// copyPatience is how long the topic is waited for while a copy is at hand.
const copyPatience = 500 * time.Millisecond

// learn takes all the policies of one place, or nil, and returns all that are known.
func (t *Topic) learn(policies shard.Policies) shard.Policies {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.policies, _ = t.policies.Merge(policies)
	return t.policies
}

// SyncPolicies exchanges policies with Redis. The result is nil if neither side knows them.
func (t *Topic) SyncPolicies(ctx context.Context) (shard.Policies, error) {
	policies, err := t.store.SyncPolicies(ctx, t.learn(nil))
	return t.learn(policies), err
}

// LoadPolicies reads the topic too, since Redis may have gone back. It fails rather than take a paused target for a free one.
func (t *Topic) LoadPolicies(ctx context.Context) (shard.Policies, error) {
	copied, err := t.SyncPolicies(ctx)
	if err != nil {
		return nil, err
	}
	patient := ctx
	if copied != nil {
		var cancel context.CancelFunc
		patient, cancel = context.WithTimeout(ctx, copyPatience)
		defer cancel()
	}
	if err = t.read(patient, func(v *view) { t.learn(v.policies) }); err != nil && (copied == nil || errors.Is(err, entry.ErrNewerFormat)) {
		return nil, fmt.Errorf("read the targets' policies from the state topic: %w", err)
	}
	t.learn(shard.Policies{})
	return t.SyncPolicies(ctx)
}

// Steerer changes policies, for an operator. It is for one goroutine at a time.
type Steerer struct{ claimer claimer }

// NewSteerer returns a Steerer that writes through publisher.
func (t *Topic) NewSteerer(publisher *kafkaio.Publisher) *Steerer {
	return &Steerer{claimer{Topic: t, publisher: publisher}}
}

// Policies is LoadPolicies for a process that is no instance, and so must not pass on a topic that it may not read for an empty one.
func (s *Steerer) Policies(ctx context.Context) (shard.Policies, error) {
	policies, err := s.claimer.SyncPolicies(ctx)
	if err == nil && policies == nil {
		if err = s.claimer.Recall(ctx); err == nil {
			err = s.claimer.read(ctx, func(v *view) { s.claimer.learn(v.policies) })
		}
	}
	return s.claimer.learn(nil), err
}

// Steer merges what change makes of the present policies into them, and returns the result. Without
// a state topic, it only lifts restrictions: one that a loss of Redis would end could not be relied on.
func (s *Steerer) Steer(ctx context.Context, change func(shard.Policies) shard.Policies) (shard.Policies, error) {
	c := &s.claimer
	present, err := c.SyncPolicies(ctx)
	if err != nil {
		return nil, err
	}
	openErr := c.open(ctx, "keep a pause or a limit through a loss of Redis")
	if openErr == nil {
		present = c.learn(c.view.policies)
	}
	merged, changed := present.Merge(change(present))
	for target, policy := range changed {
		old := present[target]
		if openErr != nil && (!errors.Is(openErr, ErrOff) || policy.Paused && !old.Paused || policy.Rate > 0 && policy.Rate != old.Rate) {
			return nil, openErr
		}
	}
	if openErr == nil {
		messages, err := c.unwritten(merged)
		if err == nil {
			err = c.publisher.Publish(ctx, messages)
		}
		if err != nil {
			return nil, err
		}
	} else if present == nil {
		return nil, openErr
	}
	c.learn(merged)
	return c.SyncPolicies(ctx)
}

// unwritten returns the records that bring the topic up to the policies.
func (c *claimer) unwritten(policies shard.Policies) (messages []kafkaio.Message, err error) {
	for target, policy := range policies {
		if c.view.policies[target] != policy {
			m, err := message(c.view.topic.Name, policyPrefix+target, policy)
			if err != nil {
				return nil, err
			}
			messages = append(messages, m)
		}
	}
	return messages, nil
}
