//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/bench"
)

func idle(ctx context.Context, t *trial) error {
	window := max(8*time.Second/time.Duration(t.shrink), time.Second)
	return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
		if err := bridge.Fill(ctx, bench.Load{Count: t.shrunk(10_000), Size: valueBytes, Delay: farOff, Spread: farOff}); err != nil {
			return err
		}
		backoff.Sleep(ctx, time.Second)                // for the offsets to be committed
		defer backoff.Sleep(ctx, 300*time.Millisecond) // for a profile to be written
		return t.repeat(func() error {
			m := t.meterBridge(bridge, "")
			observer := m.observer(ctx, wholeProfile)
			observer.Reach(bench.Began)
			backoff.Sleep(ctx, window)
			observer.Reach(bench.Drained)

			before, after := m.samples[bench.Began], m.samples[bench.Drained]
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
