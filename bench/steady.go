//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const (
	steadySeconds = 10
	// steadyDelay is short, so that intake competes with delivery for most of the run, yet long
	// enough that finishing leaves no tombstone, as with nearly all real delays.
	steadyDelay = 2 * time.Second
	// hopDelay lets the consumer start before the first record is due.
	hopDelay = 100 * time.Millisecond
)

func steady(rate int, wait time.Duration, s setup, openHop hopOpener) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		load := loadgen.Load{Count: t.shrunk(rate * steadySeconds), Rate: rate, Size: valueBytes, Delay: wait}
		hopLoad := load
		hopLoad.Delay = hopDelay
		return t.withMeasuredBridge(ctx, s, func(bridge *rig.Bridge) error {
			baseline, closeHop, err := openHop(ctx, bridge.Deployment)
			if err != nil {
				return err
			}
			defer closeHop()
			// Both open their connections first, as they would have in a steady state.
			opening := loadgen.Load{Count: 1 + load.Count/20, Rate: rate, Size: valueBytes, Delay: hopDelay}
			if err := errors.Join(passed(bridge.Run(ctx, opening, loadgen.Observer{})), passed(runHop(ctx, bridge.Deployment, opening, baseline, loadgen.Observer{}))); err != nil {
				return err
			}
			// They take turns, so that a slow spell of the machine falls on both.
			return t.repeat(func() error {
				m := t.meterBridge(bridge, "")
				report, err := m.run(ctx, bridge, load, m.observer(ctx, wholeProfile))
				if err != nil {
					return err
				}
				t.addLateness("bridge", results.BridgeP99, results.BridgeCurve, m, report)
				if err := t.check(report.Tally); err != nil {
					return err
				}

				m = t.meterBridge(bridge, "")
				report, err = runHop(ctx, bridge.Deployment, hopLoad, baseline, m.observer(ctx, nil))
				if err := errors.Join(passed(report, err), m.err); err != nil {
					return err
				}
				t.addLateness("hop", results.HopP99, results.HopCurve, m, report)
				return nil
			})
		})
	}
}

func (t *trial) addLateness(subject, p99Figure, curve string, m *meter, report loadgen.Report) {
	at := func(percent float64) float64 { return results.Milliseconds(report.Lateness.Percentile(percent)) }
	t.Add(subject+" lateness p50", "ms", at(50))
	t.Add(p99Figure, "ms", at(99))
	t.Add(subject+" lateness p99.9", "ms", at(99.9))
	t.Add(subject+" lateness at most", "ms", at(100))
	t.AddCurve(curve, report.Lateness.Percentile)
	t.addPhase(subject, m, loadgen.Began, loadgen.Drained, report.Load.Count)
}

// passed is the error of a run, or else of its check.
func passed(report loadgen.Report, err error) error {
	if err != nil {
		return err
	}
	return report.Tally.Err()
}
