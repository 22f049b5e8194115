//go:build linux

package main

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

// warmUp takes Kafka through large batches and through many small requests, so that the JVM has
// compiled both paths before anything is timed.
func warmUp(ctx context.Context, t *trial) error {
	return t.withBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
		for _, load := range []loadgen.Load{
			{Count: t.shrunk(200_000), Size: valueBytes},
			{Count: t.shrunk(40_000), Size: valueBytes, Unbatched: true},
			{Count: t.shrunk(75_000), Size: valueBytes, Rate: 5_000, Delay: hopDelay},
		} {
			if err := passed(bridge.Run(ctx, load, loadgen.Observer{})); err != nil {
				return err
			}
		}
		return t.awaitQuietKafka(ctx)
	})
}

// awaitQuietKafka lets the JVM's compiler work off its queue.
func (t *trial) awaitQuietKafka(ctx context.Context) error {
	const window, quiet, limit = 500 * time.Millisecond, 50 * time.Millisecond, 20 * time.Second
	var before time.Duration
	for giveUp := time.Now().Add(limit / time.Duration(t.shrink)); time.Now().Before(giveUp); {
		now, err := rig.CPUTime(t.kafka.PID)
		if err != nil || now-before < quiet || !backoff.Sleep(ctx, window) {
			return err
		}
		before = now
	}
	return nil
}
