package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// kafkaPatience is how long an answer from Redis waits for Kafka to confirm it.
const kafkaPatience = 3 * time.Second

// ErrUnconfirmed means that Redis holds some bridge's state, and that Kafka is not there to say whose.
var ErrUnconfirmed = errors.New("there is no word from Kafka")

// WrongStoreError means that Redis does not hold the state of a bridge on this Kafka.
type WrongStoreError struct {
	// OtherKafka means that it holds another cluster's, and not just none or other topics'.
	OtherKafka bool
	reason     string
}

func (e *WrongStoreError) Error() string { return e.reason }

// CheckStore guards a command against reading some other Redis, where every answer would be a
// plausible lie. It returns the group that owns the namespace, if one is recorded, also with
// ErrUnconfirmed. Any other error is a *WrongStoreError or a failure of Redis.
func CheckStore(ctx context.Context, s settings.Settings, kafka *kafkaio.Client, store *delaystore.Store) (group string, err error) {
	r, held, err := readUsed(ctx, s, store)
	if err != nil {
		return "", err
	}
	if r.owner != nil {
		group = r.owner.Group
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	mine, err := describe(ctx, s, kafka)
	if err != nil {
		return group, fmt.Errorf("%w that %s belongs to it: %w", ErrUnconfirmed, placeOf(s), err)
	}

	known := held.filledFrom(mine)
	if r.owner != nil {
		if !r.owner.sameKafka(mine) {
			return "", &WrongStoreError{OtherKafka: true, reason: otherKafka(s, *r.owner, mine)}
		}
		// Topics are recorded as they are found, and an adopted cluster may have none yet.
		known = known || len(r.owner.Topics) == 0 || slices.ContainsFunc(requestTopics(s), func(name string) bool {
			_, recorded := r.owner.Topics[name]
			return recorded
		})
	}
	if !known {
		return "", &WrongStoreError{reason: otherTopics(s, mine)}
	}
	// A user that may not describe the group still gets its answers.
	if g, err := describeGroup(ctx, kafka, cmp.Or(group, s.Group)); err == nil && g.absentFrom(r) {
		return "", &WrongStoreError{reason: worksElsewhere(s, g)}
	}
	return group, nil
}

// WorksElsewhere says, in a clause, that the group's instances do not use this Redis, or returns "".
func WorksElsewhere(ctx context.Context, s settings.Settings, described kafkaio.Group, store *delaystore.Store) (string, error) {
	r, err := parseRecord(store.Deployment(ctx))
	if g := groupOf(s.Group, described); err == nil && g.absentFrom(r) {
		return worksElsewhere(s, g), nil
	}
	return "", err
}

// absentFrom counts a killed member's presence, and its successor's, which may have replaced it.
func (g group) absentFrom(r record) bool {
	return len(g.members) > 0 && len(r.running) == 0 && !slices.ContainsFunc(g.members, func(m Member) bool {
		_, present := r.Instances[m.ID]
		return present
	})
}

func worksElsewhere(s settings.Settings, g group) string {
	return fmt.Sprintf("no member of the group %q is present in %s; the group has %s", g.name, placeOf(s), g.members[0])
}

// readUsed fails with a *WrongStoreError on a namespace that holds nothing.
func readUsed(ctx context.Context, s settings.Settings, store *delaystore.Store) (record, contents, error) {
	r, err := parseRecord(store.Deployment(ctx))
	if err != nil {
		return r, contents{}, err
	}
	held, err := readContents(ctx, store)
	if err == nil && r.owner == nil && len(held.tags) == 0 {
		err = &WrongStoreError{reason: "no bridge has used " + placeOf(s)}
	}
	return r, held, err
}
