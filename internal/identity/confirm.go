package identity

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

const (
	// confirmPatience bounds how long an unproven member holds shards that nobody works on.
	confirmPatience     = 3 * longestInterval
	confirmPollInterval = 20 * time.Millisecond
)

// ErrUnproven tells a member to leave the group, and to call AwaitGroup before it joins again.
var ErrUnproven = errors.New("no older member of the group has shown up in this Redis")

// Confirm returns nil if a member that has just joined may work. Two newcomers may have passed
// Enter at once, and one that was dropped from the group may find it taken. The most senior
// member waits for no other. ctx must end with the generation.
func (in *Instance) Confirm(ctx context.Context, alone bool) error {
	select {
	case in.renewNow <- struct{}{}: // spares younger members the wait for the next renewal
	default:
	}
	if !alone {
		if err := in.confirmElders(ctx); err != nil {
			return err
		}
	}
	if in.Member().Since != 0 {
		return nil
	}

	if !backoff.Sleep(ctx, time.Until(in.probationEnds)) {
		return ctx.Err()
	}
	return in.persist(ctx, false, func(*check) error {
		now, err := in.renew(ctx)
		if err != nil {
			return err
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.since = now
		return nil
	})
}

func (in *Instance) confirmElders(ctx context.Context) error {
	var elders []Member
	err := in.persist(ctx, false, func(*check) error {
		g, err := describeGroup(ctx, in.kafka, in.settings.Group)
		if err != nil {
			return waitForKafka(err)
		}
		// On a broker that shows no subscriptions, this member is among the anonymous.
		var found bool
		if elders, found = g.elders(in.id); !found && g.anonymous == 0 {
			return waitForOthers("the group %q is rebalancing", g.name)
		}
		return nil
	})
	if err != nil {
		return err
	}

	patient, cancel := context.WithTimeout(ctx, confirmPatience)
	defer cancel()
	for len(elders) > 0 && !slices.ContainsFunc(elders, in.sawAdvance) {
		if !backoff.Sleep(patient, confirmPollInterval) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return ErrUnproven
		}
		if r, err := parseRecord(in.store.Deployment(patient)); err == nil { // Run reports outages
			in.note(r)
		}
	}
	return nil
}

// AwaitGroup waits, outside the group, until there is proof that this instance may join it. A
// refusal is a bad setting.
func (in *Instance) AwaitGroup(ctx context.Context) error {
	return in.persist(ctx, false, func(c *check) error {
		r, err := c.read(ctx)
		if err != nil {
			return err
		}
		return c.checkGroup(ctx, r)
	})
}
