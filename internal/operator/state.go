package operator

import (
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// State is the one-word answer to "are we late, and why?".
type State string

// The states, from the gravest. The first that applies is given.
const (
	KafkaUnreachable State = "kafka-unreachable"
	Stopped          State = "stopped"
	RedisFull        State = "redis-full"
	Rebuilding       State = "rebuilding"
	Unguarded        State = "unguarded"
	WaitingForIntake State = "waiting-for-intake"
	Late             State = "late"
	Delivering       State = "delivering"
)

// lateAfter is long enough that a rebalance or a burst does not change the state.
const lateAfter = 3 * time.Second

func (o *Operator) judge(s *Stats, shards []shard.Status, kafkaErr error) (State, string) {
	behind := time.Duration(s.Now-s.ReadThrough) * time.Millisecond
	overdue := time.Duration(s.OldestOverdue) * time.Millisecond
	switch {
	case kafkaErr != nil:
		return KafkaUnreachable, fmt.Sprintf("Kafka gave no figures, and deliveries may be waiting for it: %v.", kafkaErr)
	case len(s.Kafka.Instances) == 0 && !s.Kafka.rebalancing:
		return Stopped, fmt.Sprintf("The consumer group %q has no members, so nothing is stored or delivered. Start bridge run.", o.settings.Group)
	case slices.ContainsFunc(shards, func(s shard.Status) bool { return s.Full }):
		return RedisFull, "Redis is at its memory limit. New requests and cancels wait in Kafka while due messages go out. Raise maxmemory."
	case s.Kafka.Lost > 0:
		return Rebuilding, fmt.Sprintf("Redis lost data and is being rebuilt from Kafka, with %d requests to go. The counts are low until then.", s.Kafka.Lost)
	case behind > lateAfter && o.activity.unguarded():
		return Unguarded, "Intake is making no progress, and delivery has stopped waiting for it. A cancel that is still unread may come too late."
	case s.ReadThrough == 0:
		return WaitingForIntake, "Delivery starts once every request partition has been read to its end."
	case behind > lateAfter && o.settings.CancelGuard > 0:
		return WaitingForIntake, fmt.Sprintf("Intake is %s behind. Delivery waits for it, so that cancels take effect, unless it makes no progress for %s.",
			behind.Round(time.Second), spell(o.settings.CancelGuard))
	case overdue > lateAfter && s.Retrying > 0:
		return Late, fmt.Sprintf("The oldest message is %s overdue. Kafka did not take %d, which are being retried; each shows its last error.", overdue.Round(time.Second), s.Retrying)
	case overdue > lateAfter:
		return Late, fmt.Sprintf("The oldest message is %s overdue: more fell due than could be delivered at once.", overdue.Round(time.Second))
	}
	return Delivering, "Messages are going out on time."
}
