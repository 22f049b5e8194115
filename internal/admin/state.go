package admin

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/shard"
)

// State is the one-word answer to "are we late, and why?".
type State string

// The states, from the gravest. The first that applies is given.
const (
	TopicUnusable    State = "topic-unusable"
	KafkaUnreachable State = "kafka-unreachable"
	Stopped          State = "stopped"
	OtherRedis       State = "other-redis"
	RedisFull        State = "redis-full"
	Rebuilding       State = "rebuilding"
	Unguarded        State = "unguarded"
	Throttled        State = "throttled"
	WaitingForIntake State = "waiting-for-intake"
	Late             State = "late"
	Delivering       State = "delivering"
)

// lateAfter is long enough that a rebalance or a burst does not change the state.
const lateAfter = 3 * time.Second

func (a *Admin) judge(s *Stats, shards []shard.Status, kafkaErr error) (State, string) {
	behind := time.Duration(s.Now-s.ReadThrough) * time.Millisecond
	overdue := time.Duration(s.OldestOverdue) * time.Millisecond
	switch {
	case errors.Is(kafkaErr, kafka.UnknownTopicOrPartition), errors.Is(kafkaErr, kafka.TopicAuthorizationFailed):
		return TopicUnusable, fmt.Sprintf("Kafka answers, but one of the bridge's own topics is missing or forbidden: %v. "+
			"A running bridge creates a missing one if it may; bridge doctor gives the fix.", kafkaErr)
	case kafkaErr != nil:
		return KafkaUnreachable, fmt.Sprintf("Kafka gave no figures, and deliveries may be waiting for it: %v.", kafkaErr)
	case len(s.Kafka.Instances) == 0 && !s.Kafka.rebalancing:
		return Stopped, fmt.Sprintf("The consumer group %q has no members, so nothing is stored or delivered. Start bridge run.", a.settings.Group)
	case s.Kafka.elsewhere != "":
		return OtherRedis, fmt.Sprintf("The instances use another Redis or namespace, or have not reached this one since it lost its data: %s.", s.Kafka.elsewhere)
	// A closed shard delivers nothing, so a Redis that is full too is only part of that.
	case s.Rebuild == nil && slices.ContainsFunc(shards, func(s shard.Status) bool { return s.Full }):
		return RedisFull, "Redis is at its memory limit, so new schedules wait in Kafka. Due messages go out and cancels take effect, and both free memory. Raise maxmemory."
	case s.Rebuild != nil || s.Kafka.Lost > 0:
		return Rebuilding, explainRebuild(s)
	case behind > lateAfter && s.unguarded:
		return Unguarded, "Intake is making no progress, and delivery has stopped waiting for it. A cancel that is still unread may come too late."
	case s.ReadThrough == 0:
		return WaitingForIntake, "Delivery starts once every request partition has been read to its end."
	case behind > lateAfter && a.settings.CancelGuard > 0:
		return WaitingForIntake, fmt.Sprintf("Intake is %s behind. Delivery waits for it, so that cancels take effect, unless it makes no progress for %s.",
			behind.Round(time.Second), spell(a.settings.CancelGuard))
	case overdue > lateAfter && s.Retrying > 0:
		return Late, fmt.Sprintf("The oldest message is %s overdue. Kafka did not take %d, which are being retried%s.", overdue.Round(time.Second), s.Retrying, nameFailing(s.failing))
	case overdue > lateAfter:
		return Late, fmt.Sprintf("The oldest message is %s overdue: more fell due than could be delivered at once.", overdue.Round(time.Second))
	case s.OnPolicy > 0:
		return Delivering, fmt.Sprintf("Messages are going out on time, except %d that wait for a pause or a limit; see bridge targets.", s.OnPolicy)
	}
	return Delivering, "Messages are going out on time."
}

func nameFailing(failing []Target) string {
	if len(failing) == 0 {
		return "; bridge targets says why"
	}
	return fmt.Sprintf(", such as those for %s: %s", failing[0].Target, failing[0].LastError)
}
