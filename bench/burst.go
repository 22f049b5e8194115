//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/bench"
)

// repeatBurst gives each run a new bridge, and measure a load whose delay is set.
func (t *trial) repeatBurst(ctx context.Context, load bench.Load, s setup, measure func(*rig.Bridge, bench.Load) (bench.Report, error)) error {
	load.Count = t.shrunk(load.Count)
	if err := t.estimateBridgeIntake(ctx, load, s); err != nil {
		return err
	}
	return t.repeat(func() error {
		return t.withLead(kindOf(load, s), load, func(load bench.Load) (time.Duration, error) {
			var report bench.Report
			err := t.withMeasuredBridge(ctx, s, func(bridge *rig.Bridge) (err error) {
				report, err = measure(bridge, load)
				return err
			})
			return report.Intake, err
		})
	})
}

// measureBurst runs a burst and records what every burst has.
func (t *trial) measureBurst(ctx context.Context, bridge *rig.Bridge, load bench.Load) (*meter, bench.Report, error) {
	m := t.meterBridge(bridge, "")
	report, err := m.run(ctx, bridge, load, m.observer(ctx, burstProfiles))
	if err == nil {
		err = t.addBurst(m, report)
	}
	return m, report, err
}

// addBurst is the one place where the bridge's bursts and Asynq's become figures.
func (t *trial) addBurst(m *meter, report bench.Report) error {
	if err := t.checkBurst(report); err != nil {
		return err
	}
	t.addRates("", m, report)
	t.Add(results.PendingBytes, "bytes", m.memory(bench.Stored)/float64(report.Load.Count))
	return nil
}

func (t *trial) addRates(prefix string, m *meter, report bench.Report) (intake, drain results.Cost) {
	report.Drain += m.tail
	t.Add(prefix+"intake rate", "a second", report.IntakeRate())
	t.Add(prefix+"drain rate", "a second", report.DrainRate())
	t.Add(prefix+results.WholeLifeRate, "a second", report.WholeLifeRate())
	return t.addPhase(prefix+"intake", m, bench.Began, bench.Stored, report.Load.Count),
		t.addPhase(prefix+"drain", m, bench.Due, bench.Drained, report.Load.Count)
}

func burst(load bench.Load) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		return t.repeatBurst(ctx, load, setup{}, func(bridge *rig.Bridge, load bench.Load) (bench.Report, error) {
			_, report, err := t.measureBurst(ctx, bridge, load)
			return report, err
		})
	}
}

func cluster(ctx context.Context, t *trial) error {
	load := bench.Load{Count: 200_000, Size: valueBytes}
	return t.repeatBurst(ctx, load, setup{redisNodes: 3}, func(bridge *rig.Bridge, load bench.Load) (bench.Report, error) {
		m, report, err := t.measureBurst(ctx, bridge, load)
		if err != nil {
			return report, err
		}
		began, stored, drained := m.samples[bench.Began].redis, m.samples[bench.Stored].redis, m.samples[bench.Drained].redis
		for node := range began.CPU {
			t.Add(fmt.Sprintf("node %d: share of Redis's CPU", node+1), "%",
				100*float64(drained.CPU[node]-began.CPU[node])/float64(sum(drained.CPU)-sum(began.CPU)))
			t.Add(fmt.Sprintf("node %d: share of the pending bytes", node+1), "%",
				100*float64(stored.Memory[node]-began.Memory[node])/m.memory(bench.Stored))
		}
		return report, nil
	})
}
