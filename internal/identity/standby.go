package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// stillFor is longer than a working instance leaves its shards alone.
const stillFor = 1200 * time.Millisecond

var errStandingBy = &waitError{others, errors.New("standing by until the last instance of an earlier release has left the group")}

// earlierRelease is what an instance knows of members with an earlier format, which would exit
// if it joined them or upgraded a shard. They may have no presence, so their work stands for it.
type earlierRelease struct {
	// met means that the group had such members when it was last seen at rest.
	met bool
	// here means that the outdated shards of this namespace have been seen to move.
	here bool
	// gone means that the last look found outdated shards at rest, and nobody in the group.
	gone     bool
	progress int64
	// movedAt and goneAt are by Redis's clock. goneAt is when the group was first found without them.
	movedAt, goneAt int64
}

// observe reports whether any shard is outdated, and whether any is in use in this release's format.
func (e *earlierRelease) observe(shards []shard.Status, now int64) (outdated, current bool) {
	var progress, frontier int64
	for _, s := range shards {
		if !s.Outdated {
			current = current || s.Owner != ""
			continue
		}
		// The frontier alone stands still in a backlog, and behind one stuck partition.
		outdated, frontier, progress = true, max(frontier, s.Frontier), progress+s.Pending
		for source, times := range s.Times {
			progress += times.Frontier + s.Checkpoints[source].Offset
		}
	}
	if e.progress == 0 {
		e.movedAt = min(frontier, now)
	} else if outdated && !current && progress != e.progress {
		e.here, e.movedAt = true, now
	}
	e.progress = progress
	return outdated, current
}

// besideEarlier returns nil if no earlier release is at work in the group, and errStandingBy if
// one is at work in this very namespace.
func (c *check) besideEarlier(ctx context.Context, g group, r record) error {
	shards, err := c.store.Status(ctx)
	if err != nil {
		return waitForRedis(err)
	}
	e := &c.earlier
	outdated, current := e.observe(shards, r.Now)

	switch e.gone = false; {
	case g.rebalancing:
		if e.goneAt = 0; e.met && e.here && !current {
			return errStandingBy
		}
		return nil
	case g.earlier > 0, g.hidden > 0 && !current && (outdated || e.met):
		if e.met, e.goneAt = true, 0; e.here && !current {
			return errStandingBy
		}
		return c.awaitSignOfEarlier(ctx, g)
	case g.empty() && outdated && !current:
		// A member that the group has dropped works on until it notices, and then joins again. One
		// that cannot reach the group has had its chance after a session.
		if e.goneAt == 0 {
			e.goneAt = r.Now
		}
		if r.Now-e.movedAt < stillFor.Milliseconds() && r.Now-e.goneAt < c.settings.SessionTimeout.Milliseconds() {
			if e.met && e.here {
				return errStandingBy
			}
			return waitForOthers("an earlier release was at work in %s a moment ago", placeOf(c.settings))
		}
		e.gone = true
	}
	e.met, e.here = false, false
	return nil
}

func (c *check) awaitSignOfEarlier(ctx context.Context, g group) error {
	// Only bridges share a group with a bridge, so these commits are theirs.
	if err := c.ownGroup.observe(ctx, c.kafka, group{name: g.name}); err != nil {
		return waitForKafka(err)
	}
	sides := fmt.Sprintf("the group %q has instances of an earlier release, and this instance uses %s", g.name, placeOf(c.settings))
	if c.ownGroup.worked >= max(c.settings.SessionTimeout, leastWork) {
		return settings.Invalid("BRIDGE_REDIS_URL", fmt.Sprintf(
			"%s. They have been working for %s with no sign of it here, so they have another Redis or another BRIDGE_NAMESPACE. %s",
			sides, c.ownGroup.worked, toMoveRedis))
	}
	return waitForOthers("%s, where there is no sign of them. They may be dead, cut off from Redis, or in another namespace or Redis", sides)
}

// StandBy waits outside the group for as long as the earlier release that Enter found is in it.
// A refusal is a bad setting.
func (in *Instance) StandBy(ctx context.Context) error {
	if !in.earlier.met {
		return nil
	}
	in.log.Info("standing by until the last instance of an earlier release has left the group")
	err := in.AwaitGroup(ctx)
	if err == nil {
		in.log.Info("the earlier release has left the group; taking over")
	}
	return err
}

// EarlierReleaseIsGone reports whether its shards may be upgraded before this instance has joined the group.
func (in *Instance) EarlierReleaseIsGone() bool { return in.earlier.gone }

// MakeWay is StandBy for a member that has left the group on meeting an earlier release in it.
func (in *Instance) MakeWay(ctx context.Context) error {
	in.earlier.met = true
	return in.StandBy(ctx)
}

// StandingBy reports whether all that this instance waits for is an earlier release to leave.
func (in *Instance) StandingBy() bool { return errors.Is(in.Waiting(), errStandingBy) }

// UnfinishedUpgrade names the instances that stand by, in a sentence, or returns "" if none does.
func UnfinishedUpgrade(ctx context.Context, store *delaystore.Store) (string, error) {
	r, err := parseRecord(store.Deployment(ctx))
	standing := slices.DeleteFunc(r.running, func(p presence) bool { return !p.StandingBy })
	if len(standing) == 0 {
		return "", err
	}
	return fmt.Sprintf("An upgrade is unfinished: instances of an earlier release do all the work. Standing by until the last of them has stopped: %s.", names(standing)), nil
}
