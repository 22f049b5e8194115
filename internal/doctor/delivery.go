package doctor

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/operator"
)

const targetCheck = "target"

// checkDelivery looks at what the running bridges are doing, and at where they will deliver.
func (e *exam) checkDelivery(ctx context.Context) {
	if err := e.operator.CheckStore(ctx); err != nil {
		e.warn("store", "Start the bridge, or give this command the same BRIDGE_REDIS_URL and BRIDGE_NAMESPACE as it has.", "%v", err)
	}
	stats, err := e.operator.Stats(ctx)
	switch {
	case err != nil:
		e.skip("delivery", "%v", err)
		return
	case stats.State == operator.Delivering:
		e.pass("delivery", "on time; instances: %d, pending: %d", len(stats.Kafka.Instances), stats.Pending)
	default:
		e.warn("delivery", "See "+string(stats.State)+" under States in docs/operations.md.", "%s", stats.Explanation)
	}

	usable := 0
	for _, target := range stats.Targets {
		if e.dev || target.Target == e.settings.DeadLetterTopic {
			continue
		}
		if _, ok := e.checkTopic(ctx, targetCheck, target.Target, kmsg.ACLOperationWrite); ok {
			usable++
		}
	}
	if usable > 0 {
		e.pass(targetCheck, "topics with pending messages that exist and may be written: %d", usable)
	}
}
