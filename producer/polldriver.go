package producer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// policyInterval is how soon a change of policy is seen.
	policyInterval = shard.PolicyDelay / 4
	// policyLife is how long the policies are acted on without another look at them.
	policyLife = shard.PolicyDelay * 3 / 4
)

func (d *driver) followPolicies(ctx context.Context) {
	for seen := shard.Policies(nil); backoff.Sleep(ctx, policyInterval); {
		seen, _ = d.syncPolicies(ctx, seen) // polls report an outage
	}
}

// syncPolicies sends the scheduler the policies, unless it has seen them.
func (d *driver) syncPolicies(ctx context.Context, seen shard.Policies) (shard.Policies, error) {
	began := time.Now()
	policies, err := d.policies.SyncPolicies(ctx)
	if err != nil {
		return seen, err
	}
	if !maps.Equal(policies, seen) {
		d.post(steered{policies})
	}
	d.policiesAt.Store(&began)
	return policies, nil
}

// refreshPolicies keeps the first reads after an outage or a freeze from going out by the policies of before it.
func (d *driver) refreshPolicies(ctx context.Context, reads []*shard.Read) {
	if at := d.policiesAt.Load(); at != nil && time.Since(*at) < policyLife || !slices.ContainsFunc(reads, func(r *shard.Read) bool { return len(r.Items) > 0 }) {
		return
	}
	if _, err := d.syncPolicies(ctx, nil); err != nil {
		for _, r := range reads {
			r.Items, r.Err = nil, cmp.Or(r.Err, err)
		}
	}
}

// poll records what is finished before it reads, or it would read that again.
func (d *driver) poll(ctx context.Context, polls []*poll) polled {
	d.finish(ctx, polls)
	e := polled{polls: polls, readAt: time.Now()}
	e.deadLetters = d.prepare(ctx, polls, d.read(ctx, polls))
	return e
}

// read leaves out the items that must not go, and returns the topics of the rest.
func (d *driver) read(ctx context.Context, polls []*poll) (topics map[string]*kafkaio.Route) {
	var reads []*shard.Read
	for _, p := range polls {
		if p.read.Lease, p.read.Unguarded = p.finish.Lease, d.guard.unguarded(p.read.Shard); p.read.Owner != "" {
			reads = append(reads, &p.read)
		}
	}
	d.store.Read(ctx, reads)
	d.refreshPolicies(ctx, reads)
	for _, p := range polls {
		d.vetDoubts(ctx, p)
		d.dropCancelled(ctx, &p.read)
	}

	topics = make(map[string]*kafkaio.Route)
	for _, r := range reads {
		if r.Err != nil {
			d.guard.restart(r.Shard)
			d.readFailed(r)
		}
		for i := range r.Items {
			topics[d.rules.topicOf(&r.Items[i])] = nil
		}
	}
	return topics
}

// prepare makes the deliveries. Only they show which notes need vouching for, and which lanes need permits.
func (d *driver) prepare(ctx context.Context, polls []*poll, routes map[string]*kafkaio.Route) (deadLetters *kafkaio.Route) {
	if len(routes) > 0 {
		routes[d.rules.deadLetterTopic] = nil
		d.publisher.Resolve(ctx, routes)
	}
	wanted := make([][]*shard.Permits, len(polls))
	for i, p := range polls {
		d.rules.prepare(p, routes)
		d.vouch(ctx, p)
		wanted[i] = p.wantedPermits()
	}
	if d.store.Reserve(ctx, slices.Concat(wanted...)) == nil { // otherwise the limited lanes are held for a moment
		for i, p := range polls {
			p.grant(wanted[i])
		}
	}
	return routes[d.rules.deadLetterTopic]
}

// finish waits out an outage of Redis, since giving up would deliver again what has gone.
func (d *driver) finish(ctx context.Context, polls []*poll) {
	left := make([]*shard.Finish, len(polls))
	for i, p := range polls {
		left[i] = &p.finish
	}
	err := backoff.Until(ctx, func() error {
		d.store.Finish(ctx, left)
		left = slices.DeleteFunc(left, func(f *shard.Finish) bool {
			return f.Err == nil || errors.Is(f.Err, entry.ErrNewerFormat) || shard.IsClosed(f.Err) // the read says so too
		})
		if len(left) > 0 {
			return left[0].Err
		}
		return nil
	}, d.log.Complain("waiting for Redis to record deliveries"))
	if err != nil {
		d.log.Warn("stopped before Redis recorded some deliveries; they will be delivered again")
	}
}

func (d *driver) readFailed(r *shard.Read) {
	if errors.Is(r.Err, shard.ErrFenced) {
		d.log.Sampled.Warn("fenced: a shard has another owner or Redis was rolled back; it is taken again only if the group still gives it to this instance",
			zap.Int("shard", r.Shard))
	} else if !shard.IsClosed(r.Err) && !errors.Is(r.Err, errInDoubt) {
		d.log.Complain("cannot read what is due")(r.Err)
	}
}
