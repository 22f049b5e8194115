//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

// repeatBurst gives each run a new bridge, and measure a load whose delay is set.
func (t *trial) repeatBurst(ctx context.Context, load loadgen.Load, s setup, measure func(*rig.Bridge, loadgen.Load) (loadgen.Report, error)) error {
	load.Count = t.shrunk(load.Count)
	if err := t.estimateBridgeIntake(ctx, load, s); err != nil {
		return err
	}
	return t.repeat(func() error {
		return t.withLead(kindOf(load, s), load, func(load loadgen.Load) (time.Duration, error) {
			var report loadgen.Report
			err := t.withMeasuredBridge(ctx, s, func(bridge *rig.Bridge) (err error) {
				awaitFirstSnapshots(ctx, bridge)
				report, err = measure(bridge, load)
				return err
			})
			return report.Intake, err
		})
	})
}

// measureBurst runs a burst and records what every burst has.
func (t *trial) measureBurst(ctx context.Context, bridge *rig.Bridge, load loadgen.Load) (*meter, loadgen.Report, error) {
	m := t.meterBridge(bridge, "")
	report, err := m.run(ctx, bridge, load, m.observer(ctx, burstProfiles))
	if err == nil {
		err = t.addBurst(m, report)
	}
	return m, report, err
}

// addBurst is the one place where the bridge's bursts and Asynq's become figures.
func (t *trial) addBurst(m *meter, report loadgen.Report) error {
	if err := t.checkBurst(report); err != nil {
		return err
	}
	t.addRates("", m, report)
	t.Add(results.PendingBytes, "bytes", m.memory(loadgen.Stored)/float64(report.Load.Count))
	return nil
}

func (t *trial) addRates(prefix string, m *meter, report loadgen.Report) (intake, drain results.Cost) {
	report.Drain += m.tail
	t.Add(prefix+"intake rate", "a second", report.IntakeRate())
	t.Add(prefix+"drain rate", "a second", report.DrainRate())
	t.Add(prefix+results.WholeLifeRate, "a second", report.WholeLifeRate())
	return t.addPhase(prefix+"intake", m, loadgen.Began, loadgen.Stored, report.Load.Count),
		t.addPhase(prefix+"drain", m, loadgen.Due, loadgen.Drained, report.Load.Count)
}

func burst(load loadgen.Load, s setup) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		return t.repeatBurst(ctx, load, s, func(bridge *rig.Bridge, load loadgen.Load) (loadgen.Report, error) {
			_, report, err := t.measureBurst(ctx, bridge, load)
			return report, err
		})
	}
}

func cluster(ctx context.Context, t *trial) error {
	load := loadgen.Load{Count: 200_000, Size: valueBytes}
	return t.repeatBurst(ctx, load, setup{redisNodes: 3}, func(bridge *rig.Bridge, load loadgen.Load) (loadgen.Report, error) {
		m, report, err := t.measureBurst(ctx, bridge, load)
		if err != nil {
			return report, err
		}
		began, stored, drained := m.samples[loadgen.Began].redis, m.samples[loadgen.Stored].redis, m.samples[loadgen.Drained].redis
		for node := range began.CPU {
			t.Add(fmt.Sprintf("node %d: share of Redis's CPU", node+1), "%",
				100*float64(drained.CPU[node]-began.CPU[node])/float64(sum(drained.CPU)-sum(began.CPU)))
			t.Add(fmt.Sprintf("node %d: share of the pending bytes", node+1), "%",
				100*float64(stored.Memory[node]-began.Memory[node])/m.memory(loadgen.Stored))
		}
		return report, nil
	})
}
