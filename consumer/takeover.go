package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/identity"
)

var errCutOff = errors.New("the group's coordinator answers another instance and not this one")

// watchMembers takes silent members out of the group, which would wait a whole session for them.
// The ordinary rebalance then deals their work. It runs beside joins, which they would hold up.
func (c *Consumer) watchMembers(ctx context.Context) {
	for {
		verdict, ok := c.member.identity.AwaitVerdict(ctx)
		if !ok {
			return
		}
		// Stopping first means that nothing is under way here when another has the shards.
		if now := c.member.activity.Load(); verdict.CutOff && now != nil {
			now.end(errCutOff)
		}
		for _, silent := range verdict.Silent {
			if err := c.takeOver(ctx, silent); err != nil {
				if ctx.Err() == nil {
					c.log.Complain("cannot remove a silent instance from the consumer group")(err)
				}
				break // the rest wait for a fresh verdict
			}
		}
	}
}

func (c *Consumer) takeOver(ctx context.Context, silent identity.Silent) error {
	switch err := c.member.remove(ctx, heartbeatTimeout, silent.Member); {
	case errors.Is(err, kafka.UnknownMemberId):
		// It has left, or another has removed it.
	case err != nil:
		return err
	default:
		lost := "it is dead, frozen or cut off from Redis"
		if silent.Renewing {
			lost = "it is cut off from the group's coordinator"
		}
		c.log.Warn("taking over from a silent instance", zap.String("silent_instance", silent.Instance), zap.String("host", silent.Host),
			zap.Stringer("silent_for", silent.For.Round(time.Millisecond)), zap.String("reason", lost))
		c.metrics.Takeovers.Inc()
		_ = c.member.beat(ctx) // only to hear of the rebalance an interval sooner
	}
	c.member.identity.Removed(silent)
	return nil
}
