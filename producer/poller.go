// Package producer delivers what is due: a poller decides when, and a courier
// publishes to Kafka and decides what a failure means.
//
// It is a part of the bridge, not a library: a Poller is made from the bridge's
// internal types.
package producer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// drainTimeout is longer than a publish can take, and shorter than the group
// waits for a member.
const drainTimeout = 20 * time.Second

var errNoTenure = errors.New("waiting for shards from the consumer group")

// Poller delivers the shards that this instance owns.
type Poller struct {
	bridge  *instance.Instance
	courier *courier

	// arrivals holds, by shard, the earliest fire time stored since the last read.
	arrivals [entry.Shards]atomic.Int64
	// wakeAt is when the poller means to wake, in Unix milliseconds.
	wakeAt  atomic.Int64
	wake    chan struct{}
	trouble atomic.Pointer[error]
}

// NewPoller returns a poller that owns nothing yet.
func NewPoller(in *instance.Instance) *Poller {
	p := &Poller{bridge: in, courier: newCourier(in), wake: make(chan struct{}, 1)}
	p.trouble.Store(&errNoTenure)
	return p
}

// Arrived wakes the poller if a schedule that was just stored fires before it would wake.
func (p *Poller) Arrived(n int, fireAt int64) {
	for known := p.arrivals[n].Load(); fireAt < known && !p.arrivals[n].CompareAndSwap(known, fireAt); {
		known = p.arrivals[n].Load()
	}
	if fireAt < p.wakeAt.Load() {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

// Run delivers until ctx ends, and then until what is in flight is finished:
// stopping between a publish and its finish would make a duplicate.
func (p *Poller) Run(ctx context.Context, tenure shard.Tenure) error {
	defer p.trouble.Store(&errNoTenure)
	inFlight, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	t := newTerm(p, tenure)
	err := t.run(ctx, inFlight)
	giveUp := time.AfterFunc(drainTimeout, abandon)
	defer giveUp.Stop()
	t.drain()
	return err
}

// Ready says why due messages are not going out, or returns nil.
func (p *Poller) Ready() error {
	if err := p.trouble.Load(); err != nil {
		return *err
	}
	return p.courier.health()
}
