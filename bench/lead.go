//go:build linux

package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

// A burst's due time is fixed before it is sent. Too soon, and intake and drain overlap; too late,
// and the run idles. So it is set from how long the last such intake took.
const (
	leadMargin   = 1.3
	leadSlack    = 500 * time.Millisecond
	leadAttempts = 4
	// The first estimate comes from storing this fraction of the burst.
	estimateShare = 10
	// farOff is the delay of messages that are to stay pending.
	farOff = 24 * time.Hour
)

var errOverlapped = errors.New("messages fell due before all requests were stored")

// loadKind is what decides the speed of intake.
type loadKind struct {
	size, redisNodes                        int
	compressible, unbatched, cancels, asynq bool
}

func kindOf(load loadgen.Load, s setup) loadKind {
	return loadKind{size: load.Size, redisNodes: s.redisNodes, compressible: load.Compressible, unbatched: load.Unbatched, cancels: load.Cancel > 0}
}

// estimateIntake times fill on a part of the load, unless this kind has been timed before.
func (t *trial) estimateIntake(kind loadKind, load loadgen.Load, fill func(loadgen.Load) (time.Duration, error)) error {
	if t.intakeCosts[kind] > 0 {
		return nil
	}
	load.Count, load.Delay = 1+load.Count/estimateShare, farOff
	took, err := fill(load)
	t.intakeCosts[kind] = took / time.Duration(load.Count)
	return err
}

func (t *trial) estimateBridgeIntake(ctx context.Context, load loadgen.Load, s setup) error {
	return t.estimateIntake(kindOf(load, s), load, func(part loadgen.Load) (took time.Duration, err error) {
		err = t.withBridge(ctx, s, func(bridge *rig.Bridge) error {
			began := time.Now()
			err := bridge.Fill(ctx, part)
			took = time.Since(began)
			return err
		})
		return took, err
	})
}

// withLead gives attempt the load with its delay set, and again with a longer one for as long as it
// fails with errOverlapped.
func (t *trial) withLead(kind loadKind, load loadgen.Load, attempt func(loadgen.Load) (intake time.Duration, err error)) (err error) {
	requests := float64(load.Count) * (1 + load.Cancel)
	for repeats := range leadAttempts {
		load.Delay = time.Duration(float64(t.intakeCosts[kind])*requests*leadMargin) + leadSlack
		if load.Cancel > 0 {
			load.Delay += time.Second // the notice that a cancel needs
		}
		var intake time.Duration
		intake, err = attempt(load)
		if intake > 0 {
			t.intakeCosts[kind] = time.Duration(float64(intake) / requests)
		}
		if !errors.Is(err, errOverlapped) {
			if repeats > 0 {
				t.Add("attempts discarded for slow intake", "before a run", float64(repeats))
			}
			return err
		}
		log.Printf("  intake took %s of a delay of %s; trying again", intake.Round(time.Millisecond), load.Delay.Round(time.Millisecond))
	}
	return err
}

// checkBurst is check for a run whose intake and drain must be apart.
func (t *trial) checkBurst(report loadgen.Report) error {
	if report.Tally.Err() == nil && (report.Overlapped || report.Tally.LateCancels > 0) {
		return errOverlapped
	}
	return t.check(report.Tally)
}
