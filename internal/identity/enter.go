package identity

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
)

// probation holds back the work of an instance that has taken a namespace, for as long as a
// running deployment needs to take it back after a flush. Creating topics and joining go on meanwhile.
const probation = longestInterval + 100*time.Millisecond

// Enter returns nil once the namespace and the group are known to be this deployment's, and has
// written nothing until then. It waits through outages. A refusal is a bad setting.
func (in *Instance) Enter(ctx context.Context) error {
	return in.persist(ctx, true, func(c *check) error {
		r, err := c.read(ctx)
		if err != nil {
			return err
		}
		mine, err := describe(ctx, in.settings, in.kafka)
		if err != nil {
			return waitForKafka(err)
		}
		if err := c.checkQuotes(ctx, r, mine); err != nil {
			return err
		}
		if err := c.checkNamespace(ctx, r, mine); err != nil {
			return err
		}
		if err := c.checkGroup(ctx, r); err != nil && !errors.Is(err, errStandingBy) {
			return err
		}
		return in.claim(ctx, r, mine)
	})
}

func (in *Instance) claim(ctx context.Context, r record, mine Owner) error {
	in.announcing.Lock()
	defer in.announcing.Unlock()
	in.started = r.Now
	foreign := r.owner != nil && !r.owner.sameDeployment(mine)
	_, accepted, err := in.announce(ctx, r.Owner, mine.encode(), foreign)
	if err != nil {
		return waitForRedis(err)
	}
	if !accepted {
		return waitForOthers("another instance has just written %s", r.Key)
	}
	if foreign {
		in.log.Warn("took over the namespace of a deployment that has stopped",
			zap.String("former_kafka", r.owner.Kafka()), zap.String("former_group", r.owner.Group))
	}
	if foreign || r.owner == nil {
		in.probationEnds = time.Now().Add(probation)
	}
	in.mu.Lock()
	in.mine = mine
	in.mu.Unlock()
	in.written = mine.encode()
	in.entered.Store(true)
	return nil
}
