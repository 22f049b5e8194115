package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	// callTimeout bounds how long a call on a dead connection makes this instance look silent.
	callTimeout = 2 * time.Second
	// refreshInterval is how soon the record has the id of a recreated topic, and a change of cluster is refused.
	refreshInterval = 15 * time.Second
)

// Run keeps the owner and this instance's presence in Redis until ctx ends, and then removes the
// presence. It fails only on a newer format, if the namespace proves to be an older deployment's,
// or if the brokers now lead only to another cluster.
func (in *Instance) Run(ctx context.Context) error {
	defer in.withdraw(ctx)
	var refreshing sync.WaitGroup
	defer refreshing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	moved := make(chan error, 1)
	refreshing.Go(func() {
		for backoff.Sleep(ctx, refreshInterval) {
			// The consumer reports outages.
			if err := RefuseOtherCluster(in.refresh(ctx)); settings.IsInvalid(err) {
				moved <- err
				return
			}
		}
	})

	ticker := time.NewTicker(in.Interval())
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-moved:
			return err
		case <-ticker.C:
		case <-in.renewNow:
		}
		// Cancelling a call would let it land after the withdrawal.
		_, err := in.renew(context.WithoutCancel(ctx))
		if wait, waiting := errors.AsType[*waitError](err); waiting && !IsFinal(err) {
			in.log.Complain("cannot renew this instance's presence in Redis")(wait.cause)
		} else if waiting {
			return wait.cause
		} else if err != nil {
			return err
		}
	}
}

// RefreshTopics has the next renewal record the ids of topics that were created since Enter.
func (in *Instance) RefreshTopics(ctx context.Context) { _ = in.refresh(ctx) }

func (in *Instance) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	now, err := describe(ctx, in.settings, in.kafka)
	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil && now.Cluster == in.mine.Cluster {
		in.mine = now
	}
	return err
}

func (in *Instance) owner() Owner {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.mine
}

// renew returns Redis's time.
func (in *Instance) renew(ctx context.Context) (int64, error) {
	in.announcing.Lock()
	defer in.announcing.Unlock()
	// Instances may list different brokers, so each leaves another's text alone unless it has news.
	mine, owner := in.owner(), in.recorded
	if mine.encode() != in.written {
		owner = mine.encode()
	}
	r, accepted, err := in.announce(ctx, in.recorded, owner, false)
	if err == nil && !accepted {
		r, accepted, err = in.reclaim(ctx, r)
	}
	switch {
	case settings.IsInvalid(err):
		return 0, err
	case err != nil:
		return 0, waitForRedis(err)
	case !accepted:
		return 0, waitForOthers("another instance has just written %s", r.Key)
	}
	in.written = mine.encode()
	in.reportDifferences(r)
	return r.Now, nil
}

// reclaim answers a record that has changed: by another instance of this deployment, by a flush
// or a restore, or by a newcomer that found no sign of this instance. Between two deployments,
// the one with the oldest running instance keeps the namespace.
func (in *Instance) reclaim(ctx context.Context, r record) (_ record, accepted bool, _ error) {
	if r.owner != nil && !r.owner.sameKafka(in.owner()) {
		in.RefreshTopics(ctx) // the other may only know of newer topics
	}
	mine := in.owner()
	foreign := r.owner != nil && !r.owner.sameDeployment(mine)
	if foreign && len(r.running) > 0 && byAge(r.running[0], in.presence()) < 0 {
		variable, advice := "BRIDGE_GROUP", toMoveGroup
		if !r.owner.sameKafka(mine) {
			variable, advice = "BRIDGE_KAFKA_BROKERS", toMoveKafka
		}
		return r, false, settings.Invalid(variable, fmt.Sprintf(
			"%s belongs to the group %q of %s, and this instance has the group %q of %s. Running there for longer: %s. %s",
			placeOf(in.settings), r.owner.Group, r.owner.Kafka(), mine.Group, mine.Kafka(), r.running[0], advice))
	}
	if foreign {
		in.log.Sampled.Warn("Redis named another deployment as the namespace's owner; taking it back",
			zap.String("other_kafka", r.owner.Kafka()), zap.String("other_group", r.owner.Group))
	}
	owner := mine.encode()
	if r.owner != nil && !foreign && owner == in.written {
		owner = r.Owner
	}
	return in.announce(ctx, r.Owner, owner, foreign)
}

// announce needs in.announcing.
func (in *Instance) announce(ctx context.Context, expected, owner string, evict bool) (_ record, accepted bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	heard, sent, mine := in.lastHeard(), time.Now(), in.presence()
	if !heard.IsZero() {
		mine.Unheard = sent.Sub(heard).Milliseconds()
	}
	r, err := parseRecord(in.store.Announce(ctx, delaystore.Announcement{
		Expected: expected, Owner: owner, Evict: evict, Instance: in.id, Details: encode(mine),
	}))
	if err != nil {
		return r, false, err
	}
	in.note(r)
	if accepted = r.Owner == owner; accepted {
		in.recorded = owner
		in.observe(r, sent, heard)
	}
	return r, accepted, nil
}

func (in *Instance) presence() presence {
	in.mu.Lock()
	defer in.mu.Unlock()
	return presence{
		ID: in.id, Host: in.host, Started: in.started, Settings: sharedSettings(in.settings), StandingBy: in.StandingBy(),
		Member: in.memberID, TakeoverAfter: in.settings.TakeoverAfter.Milliseconds(),
	}
}

func (in *Instance) reportDifferences(r record) {
	found := differences(r.running)
	for _, difference := range found {
		if !slices.Contains(in.differences, difference) {
			in.log.Warn("the instances' settings differ", zap.String("difference", difference))
		}
	}
	if len(found) == 0 && len(in.differences) > 0 {
		in.log.Info("the running instances' settings agree again")
	}
	in.differences = found
}

func (in *Instance) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := in.store.Withdraw(ctx, in.id); err != nil {
		in.log.Complain("could not remove this instance's presence from Redis; it stops counting in a moment")(err)
	}
}
