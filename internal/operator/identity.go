package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// ErrUnconfirmed means that Redis holds some bridge's state, and that Kafka is not there to say whose.
var ErrUnconfirmed = errors.New("there is no word from Kafka")

// WrongStoreError means that Redis does not hold the state of a bridge on this Kafka.
type WrongStoreError struct{ reason string }

func (e *WrongStoreError) Error() string { return e.reason }

// CheckStore guards a command against reading some other Redis, where every answer would be a
// plausible lie. Its error is a *WrongStoreError, ErrUnconfirmed, or a failure of Redis.
func (o *Operator) CheckStore(ctx context.Context) error {
	shards, err := o.store.Status(ctx)
	if err != nil {
		return err
	}
	known := make(map[entry.TopicTag]bool)
	for _, s := range shards {
		for source := range s.Checkpoints {
			known[source.Topic] = true
		}
		for _, watched := range s.Watched {
			known[watched.Source.Topic] = true
		}
	}
	where := fmt.Sprintf("the namespace %q of %s", o.settings.Namespace, o.settings.Redis)
	if len(known) == 0 {
		return &WrongStoreError{"no bridge has used " + where}
	}

	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	topics, err := o.kafka.Topics(ctx, o.requestTopics()...)
	if err != nil {
		return fmt.Errorf("%w that %s belongs to it: %w", ErrUnconfirmed, where, err)
	}
	for _, topic := range topics {
		if known[entry.TagOf(topic.ID)] {
			return nil
		}
	}
	return &WrongStoreError{fmt.Sprintf("%s was filled from other request topics than %q of this Kafka", where, o.requestTopics())}
}
