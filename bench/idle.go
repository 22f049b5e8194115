//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

func idle(ctx context.Context, t *trial) error {
	return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
		if err := bridge.Fill(ctx, loadgen.Load{Count: t.shrunk(10_000), Size: valueBytes, Delay: farOff, Spread: farOff}); err != nil {
			return err
		}
		backoff.Sleep(ctx, time.Second)                // for the offsets to be committed
		defer backoff.Sleep(ctx, 300*time.Millisecond) // for a profile to be written
		return t.repeat(func() error {
			m := t.meterBridge(bridge, "")
			observer := m.observer(ctx, wholeProfile)
			observer.Reach(loadgen.Began)
			backoff.Sleep(ctx, t.idleWindow())
			observer.Reach(loadgen.Drained)

			before, after := m.samples[loadgen.Began], m.samples[loadgen.Drained]
			add := func(figure string, spent time.Duration) {
				t.Add(figure, "% of a core", 100*spent.Seconds()/after.at.Sub(before.at).Seconds())
			}
			bridgeCPU, redisCPU := after.bridge-before.bridge, sum(after.redis.CPU)-sum(before.redis.CPU)
			add(results.IdleCPU, bridgeCPU+redisCPU)
			add("CPU of the bridge", bridgeCPU)
			add("CPU of Redis", redisCPU)
			if t.kafka.PID != 0 {
				add("CPU of Kafka", after.kafka-before.kafka)
			}
			return errors.Join(m.err, ctx.Err())
		})
	})
}

func idleDev(ctx context.Context, t *trial) error {
	dev, err := t.workspace.StartDev(ctx, t.binary)
	if err != nil {
		return err
	}
	defer dev.Close()
	backoff.Sleep(ctx, 2*t.idleWindow()) // for the first snapshots
	return t.repeat(func() error {
		before, err := dev.CPUTime()
		backoff.Sleep(ctx, t.idleWindow())
		after, afterErr := dev.CPUTime()
		t.Add(results.DevCPU, "% of a core", 100*(after-before).Seconds()/t.idleWindow().Seconds())
		return errors.Join(err, afterErr, ctx.Err())
	})
}

func (t *trial) idleWindow() time.Duration {
	return max(8*time.Second/time.Duration(t.shrink), time.Second)
}
