//go:build linux

package main

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

func endToEnd(ctx context.Context, t *trial) error {
	load := loadgen.Load{Count: t.shrunk(million), Size: valueBytes, Delay: time.Second, Spread: 5 * time.Second / time.Duration(t.shrink)}
	return t.repeat(func() error {
		return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
			m := t.meterBridge(bridge, "")
			report, err := m.run(ctx, bridge, load, m.observer(ctx, wholeProfile))
			if err != nil {
				return err
			}
			t.Add("delivered", "messages", float64(report.Tally.Delivered))
			t.Add("rate from the first send to the last arrival", "a second", float64(report.Tally.Delivered)/(load.Delay+report.Drain).Seconds())
			t.addPhase("whole life", m, loadgen.Began, loadgen.Drained, load.Count)
			return t.check(report.Tally)
		})
	})
}
