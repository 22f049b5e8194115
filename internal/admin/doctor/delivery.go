package doctor

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const targetCheck = "target"

// checkDelivery looks at what the running bridges are doing, and at where they will deliver.
func (e *exam) checkDelivery(ctx context.Context) {
	e.checkIdentity(ctx)
	stats, err := e.admin.Stats(ctx)
	switch {
	case err != nil:
		e.skip("delivery", "%v", err)
		return
	case stats.State == admin.Delivering:
		e.pass("delivery", "on time; instances: %d, pending: %d", len(stats.Kafka.Instances), stats.Pending)
	default:
		e.warn("delivery", "See "+string(stats.State)+" under States in docs/operations.md.", "%s", stats.Explanation)
	}

	if stats.DamagedAt != 0 {
		e.warn("store", "Find what else writes to the namespace. This warning goes after a day.",
			"at %s, keys were found deleted, evicted or changed by something else; the bridge rebuilds such a shard from Kafka by itself", stats.DamagedAt)
	}

	var usable []kafkaio.Topic
	for _, target := range stats.Targets {
		if e.dev || target.Pending == 0 || target.Target == e.settings.DeadLetterTopic {
			continue
		}
		if topic, ok := e.checkTopic(ctx, targetCheck, target.Target, kmsg.ACLOperationWrite); ok {
			usable = append(usable, topic)
		}
	}
	if len(usable) > 0 {
		e.pass(targetCheck, "topics with pending messages that exist and may be written: %d", len(usable))
	}
	e.checkTargetReplicas(ctx, usable)
}
