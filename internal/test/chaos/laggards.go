//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	// caughtUpWithin is the lateness, in milliseconds, of a target that has caught up.
	caughtUpWithin = 1000
	lookInterval   = time.Second
)

// laggards pauses, limits and fails the further targets, and keeps what the checker needs to know of that.
type laggards struct {
	rig             *rig
	pauses, outages *stretches
	limit           checker.Limit
	keeps           int

	stopLooking context.CancelFunc
	looking     sync.WaitGroup
	caughtUp    [checker.Targets][]int64
}

// rateFor is under twice what the limited target gets with its crowds, so that a backlog reaches it and then drains.
func rateFor(o options) int {
	return max(20, int(float64(o.requests)/o.duration.Seconds())*limitedShare*2/100)
}

func startLaggards(r *rig, o options) *laggards {
	l := &laggards{rig: r, limit: checker.Limit{Rate: rateFor(o)}}
	l.setRate(fmt.Sprint(l.limit.Rate))
	l.limit.From = now() + 1
	l.pauses = startStretches(r.t, rand.New(rand.NewPCG(o.seed, 4)), func(ctx context.Context, paused bool) error {
		return r.steer(ctx, topicOf(r.env, checker.Paused), fmt.Sprintf(`{"paused": %t}`, paused))
	})
	l.outages = startStretches(r.t, rand.New(rand.NewPCG(o.seed, 5)), (&outage{env: r.env}).set)

	ctx, stop := context.WithCancel(r.t.Context())
	l.stopLooking = stop
	l.looking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(lookInterval) {
			l.look(ctx)
		}
	})
	r.t.Cleanup(l.looking.Wait)
	return l
}

func (l *laggards) setRate(rate string) {
	kit.Retry(l.rig.t, "the limit to be "+rate, func(ctx context.Context) error {
		return l.rig.steer(ctx, topicOf(l.rig.env, checker.Limited), `{"rate": `+rate+`}`)
	})
}

// look notes the targets that have caught up. A slow answer is of no known moment.
func (l *laggards) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookInterval)
	defer cancel()
	at := now()
	lateness, err := l.rig.lateness(ctx)
	for target := range checker.Targets {
		if err == nil && lateness[topicOf(l.rig.env, target)] <= caughtUpWithin {
			l.caughtUp[target] = append(l.caughtUp[target], at)
		}
	}
}

// keepOne makes a pause or an outage last, by turns, until the result is called.
func (l *laggards) keepOne() (release func()) {
	if l.keeps++; l.keeps%2 == 1 {
		return l.pauses.keep()
	}
	return l.outages.keep()
}

// finish frees all targets, so that the run can drain, and adds to the history how they were held.
func (l *laggards) finish(h *checker.History) {
	l.stopLooking()
	l.limit.To = now()
	l.setRate("null")
	h.Pauses, h.Outages, h.Limit = l.pauses.finish(), l.outages.finish(), l.limit
	l.looking.Wait()
	h.CaughtUp = l.caughtUp
}
