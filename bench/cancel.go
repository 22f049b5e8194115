//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const tombstonePatience = 2 * time.Minute

func cancelMost(ctx context.Context, t *trial) error {
	load := loadgen.Load{Count: t.shrunk(million), Size: valueBytes, Cancel: 0.95}
	if err := t.estimateBridgeIntake(ctx, load, setup{}); err != nil {
		return err
	}
	return t.repeat(func() error {
		return t.withLead(kindOf(load, setup{}), load, func(load loadgen.Load) (time.Duration, error) {
			// Long enough for every tombstone to be there after the last cancel.
			ttl := (load.Delay / 2).Round(time.Millisecond)
			var report loadgen.Report
			err := t.withMeasuredBridge(ctx, setup{vars: map[string]string{"BRIDGE_TOMBSTONE_TTL": ttl.String()}}, func(bridge *rig.Bridge) (err error) {
				report, err = t.measureCancels(ctx, bridge, load)
				return err
			})
			return report.Intake, err
		})
	})
}

func (t *trial) measureCancels(ctx context.Context, bridge *rig.Bridge, load loadgen.Load) (loadgen.Report, error) {
	m := t.meterBridge(bridge, "")
	metering := m.observer(ctx, burstProfiles)
	var tombstones int64
	report, err := m.run(ctx, bridge, load, loadgen.Observer{OnStage: func(stage loadgen.Stage) {
		metering.Reach(stage)
		if stage == loadgen.Stored {
			var err error
			tombstones, err = bridge.Tombstones(ctx)
			m.fail(err)
		}
	}})
	if err == nil {
		err = t.checkBurst(report)
	}
	if err == nil {
		err = awaitNoTombstones(ctx, bridge)
	}
	if err != nil {
		return report, err
	}
	left := float64(sum(m.sample(ctx).redis.Memory) - sum(m.samples[loadgen.Began].redis.Memory))

	t.Add("delivered", "messages", float64(report.Tally.Delivered))
	t.Add("cancelled", "messages", float64(report.Tally.Cancelled))
	t.Add("cancel rate", "a second", float64(report.Tally.Cancelled)/m.samples[loadgen.Stored].at.Sub(m.samples[loadgen.Scheduled].at).Seconds())
	t.Add("Redis memory before the cancels", "MB", m.memory(loadgen.Scheduled)/megabyte)
	t.Add("Redis memory after the cancels", "MB", m.memory(loadgen.Stored)/megabyte)
	t.Add("tombstones after the cancels", "ids", float64(tombstones))
	t.Add("Redis memory once the rest are delivered and the tombstones cleared", "MB", left/megabyte)
	t.Add(results.MemoryLeft, "%", 100*left/m.memory(loadgen.Scheduled))
	t.addPhase("intake", m, loadgen.Began, loadgen.Scheduled, load.Count)
	t.addPhase("cancels", m, loadgen.Scheduled, loadgen.Stored, report.Tally.Cancelled)
	t.addPhase("drain", m, loadgen.Due, loadgen.Drained, report.Tally.Delivered)
	return report, m.err
}

func awaitNoTombstones(ctx context.Context, bridge *rig.Bridge) error {
	for giveUp := time.Now().Add(tombstonePatience); ; backoff.Sleep(ctx, 100*time.Millisecond) {
		left, err := bridge.Tombstones(ctx)
		if err != nil || left == 0 {
			return err
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("%d tombstones are left %s after the last delivery", left, tombstonePatience)
		}
	}
}
