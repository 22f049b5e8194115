package consumer

import (
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"
)

// errEarlierRelease means that the group has a member with an earlier format. It would exit on an
// assignment in this one, perhaps with deliveries in flight, so it is the newer that gives way.
var errEarlierRelease = errors.New("an instance of an earlier release is in the group")

// join returns the next generation in which every member has this release's format.
func (c *Consumer) join(ctx context.Context) (*generation, error) {
	for {
		gen, err := c.member.join(ctx)
		if !errors.Is(err, errEarlierRelease) {
			return gen, err
		}
		c.log.Warn("leaving the consumer group", zap.Error(err))
		c.member.leave(ctx)
		if err := c.member.identity.MakeWay(ctx); err != nil {
			return nil, err
		}
	}
}

// upgradeEarly puts to use the time for which a broker keeps an empty group waiting.
func (c *Consumer) upgradeEarly(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var upgrading sync.WaitGroup
	if c.member.identity.EarlierReleaseIsGone() {
		upgrading.Go(func() { _ = c.store.Upgrade(ctx) }) // whoever takes a shard does what is left
	}
	return func() { cancel(); upgrading.Wait() }
}
