//go:build linux

package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const fillStep = 500_000

// scale fills one Redis once, and takes all its probes at each level on the way. The snapshots use the same fill.
func scale(ctx context.Context, t *trial) error {
	probe := loadgen.Load{Count: t.shrunk(200_000), Size: valueBytes}
	if err := t.estimateBridgeIntake(ctx, probe, setup{}); err != nil {
		return err
	}
	return t.withMeasuredBridge(ctx, setup{redisArgs: slowlogArgs(2 * time.Millisecond)}, func(bridge *rig.Bridge) error {
		filled, intake := 0, time.Duration(0)
		for _, level := range []struct {
			label, costFigure, spreadFigure string
			pending                         int
		}{{"few", results.FewCost, results.FewSpreadCost, million}, {"many", results.ManyCost, results.ManySpreadCost, 10 * million}} {
			prefix := level.label + " pending: "
			var lastStep *meter
			for ; filled < level.pending; filled += fillStep {
				var err error
				if lastStep, err = t.fillOneStep(ctx, bridge); err != nil {
					return err
				}
				intake += lastStep.samples[loadgen.Stored].at.Sub(lastStep.samples[loadgen.Began].at)
				log.Printf("  %d pending", t.shrunk(filled+fillStep))
			}
			// A probe's messages sit together at the head of the sorted sets, where caches help.
			// The fill's go all over them, so its cost is given as well.
			t.Add(level.spreadFigure, "µs", t.addPhase(prefix+"last step of the fill", lastStep, loadgen.Began, loadgen.Stored, t.shrunk(fillStep)).Redis)
			t.Add(prefix+"Redis memory", "MB", float64(sum(lastStep.samples[loadgen.Stored].redis.Memory))/megabyte)

			err := t.repeat(func() error {
				return t.withLead(kindOf(probe, setup{}), probe, func(load loadgen.Load) (time.Duration, error) {
					m := t.meterBridge(bridge, "-"+level.label)
					report, err := m.run(ctx, bridge, load, m.observer(ctx, burstProfiles))
					if err == nil {
						err = t.checkBurst(report)
					}
					if err == nil {
						intake, drain := t.addRates(prefix, m, report)
						t.Add(level.costFigure, "µs", intake.Bridge+intake.Redis+drain.Bridge+drain.Redis)
					}
					return report.Intake, err
				})
			})
			if err != nil {
				return err
			}
		}
		return t.snapshotAndRestore(ctx, bridge, filled/fillStep*t.shrunk(fillStep), intake)
	})
}

func (t *trial) fillOneStep(ctx context.Context, bridge *rig.Bridge) (*meter, error) {
	m := t.meterBridge(bridge, "")
	observer := m.observer(ctx, nil)
	observer.Reach(loadgen.Began)
	err := bridge.Fill(ctx, loadgen.Load{Count: t.shrunk(fillStep), Size: valueBytes, Delay: farOff, Spread: farOff})
	observer.Reach(loadgen.Stored)
	return m, errors.Join(err, m.err)
}
