package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Steering changes a target's policy. What it leaves out stays as it is.
type Steering struct {
	Paused *bool `json:"paused"`
	Rate   Limit `json:"rate"`
}

// Limit tells a rate of null, which is no limit, from one that was left out.
type Limit struct {
	Given bool
	Rate  *float64
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *Limit) UnmarshalJSON(text []byte) error {
	if l.Given = true; json.Unmarshal(text, &l.Rate) != nil {
		return errors.New("rate must be a number of deliveries a second, or null for no limit")
	}
	return nil
}

// Steered is a target after a change of its policy.
type Steered struct {
	Target
	Warnings []string `json:"warnings"`
}

// Steer pauses, resumes or limits a target. Every instance obeys within a second. It is safe to repeat.
func (a *Admin) Steer(ctx context.Context, target string, change Steering) (Steered, error) {
	if err := change.check(); err != nil {
		return Steered{}, err
	}
	readThrough, err := a.readThrough(ctx)
	if err != nil {
		return Steered{}, err
	}
	backlog, err := a.store.Backlog(ctx, target)
	if err == nil {
		err = a.checkSteerable(ctx, target, backlog)
	}
	if err != nil {
		return Steered{}, err
	}
	policies, err := a.steer(ctx, func(present shard.Policies) shard.Policies {
		return shard.Policies{target: change.applyTo(present[target], a.store.Now().UnixMilli())}
	})
	if err != nil {
		return Steered{}, err
	}
	steered := Steered{describeTarget(target, backlog, policies[target], readThrough), []string{}}
	if _, err := a.kafka.Topic(ctx, target); errors.Is(err, kafka.UnknownTopicOrPartition) && backlog.Pending == 0 && policies[target].Restricts() {
		steered.Warnings = append(steered.Warnings, fmt.Sprintf("Kafka has no topic %s, and nothing is pending for it. Check the name.", target))
	}
	return steered, nil
}

func (s Steering) check() error {
	switch rate := s.Rate.Rate; {
	case s.Paused == nil && !s.Rate.Given:
		return refuse(CodeBadRequest, "give paused, rate or both")
	case rate != nil && !shard.IsRate(*rate):
		return refuse(CodeBadRequest, "the rate must be from %v to %d deliveries a second; pause the target to stop it, or remove its limit to free it", shard.LeastRate, shard.HighestRate)
	}
	return nil
}

// checkSteerable passes a target that the settings have come to deny, if there is still something to do about it.
func (a *Admin) checkSteerable(ctx context.Context, target string, backlog shard.Backlog) error {
	request, err := delay.Message{Target: target}.After(0)
	if err != nil {
		return err
	}
	parsed, denial := Check(a.settings, request, a.store.Now())
	if parsed.Target != target {
		return refuse(CodeBadRequest, "%.64q has spaces around it", target)
	}
	if denial == nil || backlog.Pending > 0 {
		return nil
	}
	if policies, err := a.policies(ctx); err != nil || policies[target].Restricts() {
		return err
	}
	return denial
}

// applyTo gives each change a later time than the last, whatever the clock says.
func (s Steering) applyTo(p shard.Policy, now int64) shard.Policy {
	if s.Paused != nil && *s.Paused != p.Paused {
		p.Paused, p.PausedAt = *s.Paused, max(now, p.PausedAt+1)
	}
	var rate float64
	if s.Rate.Rate != nil {
		rate = *s.Rate.Rate
	}
	if s.Rate.Given && rate != p.Rate {
		p.Rate, p.RateAt = rate, max(now, p.RateAt+1)
	}
	return p
}

func (a *Admin) steer(ctx context.Context, change func(shard.Policies) shard.Policies) (shard.Policies, error) {
	if err := a.steering.enter(ctx); err != nil {
		return nil, err
	}
	defer a.steering.leave()
	policies, err := a.steerer.Steer(ctx, change)
	return policies, explainStateTopic(err)
}

func (a *Admin) policies(ctx context.Context) (shard.Policies, error) {
	if err := a.steering.enter(ctx); err != nil {
		return nil, err
	}
	defer a.steering.leave()
	return a.steerer.Policies(ctx)
}
