package consumer

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/identity"
)

// admit returns nil if this member may work in the generation, and otherwise why to join again.
func (c *Consumer) admit(ctx context.Context, gen *generation) error {
	err := c.confirm(ctx, gen)
	if !errors.Is(err, identity.ErrUnproven) {
		return err
	}
	// Waiting inside the group would keep shards and partitions from the members that are right.
	c.log.Warn("leaving the consumer group", zap.Error(err))
	c.member.leave(ctx)
	if refusal := c.member.identity.AwaitGroup(ctx); refusal != nil {
		return refusal
	}
	return errors.New("the group's members are now known to use this Redis, or have gone")
}

func (c *Consumer) confirm(ctx context.Context, gen *generation) error {
	ctx, done := c.member.begin(ctx, gen)
	defer done()
	err := c.member.identity.Confirm(ctx, gen.share.Members == 1)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}
