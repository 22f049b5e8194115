package producer

import (
	"errors"
	"time"

	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	// Brief trouble, such as a rebalance or an election, does not fail readiness.
	heldTooLong    = 5 * time.Second
	stalledTooLong = 10 * time.Second
)

var (
	errUnclaimed = errors.New("taking shards for delivery")
	errHeld      = errors.New("delivery waits for intake to catch up, so that no cancel is missed")
	errStuck     = errors.New("delivery is stuck waiting for Redis")

	// neverFree is the heldSince of a shard that has not yet been free to deliver.
	neverFree = time.Unix(1, 0)
)

func (t *term) noteHold(s *owned, r *shard.Read) {
	switch s.full = r.Full; {
	case r.Allowed >= r.Now:
		s.heldSince = time.Time{}
	case s.heldSince.IsZero():
		s.heldSince = time.Now()
		fallthrough
	default:
		t.guard.alert()
	}
}

func (t *term) publishHealth() {
	var trouble *error
	held, full := false, false
	for _, s := range t.shards {
		held, full = held || !s.heldSince.IsZero(), full || s.full
		switch {
		case s.lease.Owner == "":
			trouble = &errUnclaimed
		case s.err != nil:
			trouble = new(s.err)
		case !s.busySince.IsZero() && time.Since(s.busySince) > stalledTooLong:
			trouble = &errStuck
		case !s.heldSince.IsZero() && time.Since(s.heldSince) > heldTooLong:
			trouble = &errHeld
		}
	}
	t.poller.trouble.Store(trouble)
	t.Metrics.DeliveryHeld.Set(metrics.Flag(held))
	t.guard.fullGauge.Set(metrics.Flag(full))
}

func (t *term) clearHealth() {
	t.Metrics.Shards.Set(0)
	t.Metrics.DeliveryHeld.Set(0)
	t.guard.fullGauge.Set(0)
	t.guard.stalledGauge.Set(0)
}
