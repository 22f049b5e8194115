package producer

import (
	"errors"
	"fmt"
	"time"
)

const (
	// Brief trouble, such as a rebalance or an election, does not fail readiness.
	heldTooLong    = 5 * time.Second
	stalledTooLong = 10 * time.Second
)

var (
	errNoShards  = errors.New("waiting for shards from the consumer group")
	errUnclaimed = errors.New("taking shards for delivery")
	// ErrHeld is the one reason for not being ready that a throttle can excuse.
	ErrHeld  = errors.New("delivery waits for intake to catch up, so that no cancel is missed")
	errStuck = errors.New("delivery is stuck waiting for Redis")

	// neverFree is the heldSince of a shard that has not yet been free to deliver.
	neverFree = time.Unix(1, 0)
)

// health is what the scheduler shows to probes and metrics.
type health struct {
	problem error // why due messages are not going out
	held    bool
}

// outage is a run of failed sends that no success has ended.
type outage struct {
	since, last time.Time
	err         error
}

func (o *outage) note(err error, now time.Time) {
	if !o.lasts(now) {
		o.since = now
	}
	o.last, o.err = now, err
}

// prolong is for a send that stays unanswered, behind which nothing else is tried.
func (o *outage) prolong(now time.Time) { o.last = now }

// lasts is false once nothing has been tried for a while: what failed was cancelled.
func (o *outage) lasts(now time.Time) bool {
	return o.err != nil && now.Sub(o.last) < longestHold+stalledTooLong
}

func (s *scheduler) health() (h health) {
	now := s.now.local
	if failing := now.Sub(s.outage.since); s.outage.lasts(now) && failing > stalledTooLong {
		h.problem = fmt.Errorf("no publish has succeeded for %s: %w", failing.Round(time.Second), s.outage.err)
	}
	for _, sh := range s.shards {
		h.held = h.held || !sh.heldSince.IsZero()
		switch {
		case sh.lease.Owner == "" && sh.journal.err != nil:
			h.problem = sh.journal.err
		case sh.lease.Owner == "", sh.replaying():
			h.problem = errUnclaimed
		case sh.err != nil:
			h.problem = sh.err
		case sh.polling && now.Sub(sh.polledAt) > stalledTooLong:
			h.problem = errStuck
		case !sh.heldSince.IsZero() && now.Sub(sh.heldSince) > heldTooLong:
			h.problem = ErrHeld
		}
	}
	return h
}
