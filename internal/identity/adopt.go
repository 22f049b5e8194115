package identity

import (
	"context"
	"fmt"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Adoption is what Adopt found and did.
type Adoption struct {
	// Place names the namespace in a sentence.
	Place string
	// From is nil if the namespace recorded no owner.
	From *Owner
	To   Owner
	// Moved is false if the namespace was this cluster's already, and nothing was written.
	Moved   bool
	Pending int64
}

// Adopt gives the namespace, with all that is pending in it, to the Kafka cluster and the group of
// the settings. It fails while instances run there, and waits out the presence of any that was just killed.
func Adopt(ctx context.Context, s settings.Settings, kafka *kafkaio.Client, store *delaystore.Store) (Adoption, error) {
	mine, err := describe(ctx, s, kafka)
	if err != nil {
		return Adoption{}, err
	}
	first, heldFirst, err := readUsed(ctx, s, store)
	for r, held := first, heldFirst; err == nil; r, held, err = readUsed(ctx, s, store) {
		adoption := Adoption{Place: placeOf(s), From: r.owner, To: mine, Pending: held.pending}
		if r.owner != nil && r.owner.sameKafka(mine) || r.owner == nil && held.filledFrom(mine) {
			return adoption, nil
		}
		for _, p := range r.running {
			if r.advanced(p.ID, first) {
				return Adoption{}, fmt.Errorf("instances are running in %s: %s; stop them all first", placeOf(s), names(r.running))
			}
		}
		// Instances that record no identity show only in the frontier.
		busy := r.owner == nil && r.recent(held.frontier)
		if busy && held.frontier > heldFirst.frontier {
			return Adoption{}, fmt.Errorf("instances are running in %s; stop them all first", placeOf(s))
		}
		if len(r.running) == 0 && !busy {
			after, err := store.Announce(ctx, delaystore.Announcement{Expected: r.Owner, Owner: mine.encode(), Evict: true})
			if adoption.Moved = after.Owner == mine.encode(); err != nil || adoption.Moved {
				return adoption, err
			}
		}
		if !backoff.Sleep(ctx, pollInterval) {
			return Adoption{}, ctx.Err()
		}
	}
	return Adoption{}, err
}
