//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

// busyPair puts the heaviest loads on two instances, neither of which may take the other for dead.
func busyPair(ctx context.Context, t *trial) error {
	shrink := time.Duration(t.shrink)
	loads := []loadgen.Load{
		{Count: t.shrunk(million), Size: valueBytes, Delay: time.Second, Spread: 5 * time.Second / shrink},
		{Count: t.shrunk(million), Size: valueBytes, Delay: 15 * time.Second / shrink},
		{Count: t.shrunk(20_000), Size: largeValueBytes},
		{Count: t.shrunk(20_000 * steadySeconds), Rate: 20_000, Size: valueBytes, Delay: steadyDelay},
	}
	return t.repeat(func() error {
		return t.withBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
			peer, err := bridge.StartPeer(ctx)
			if err != nil {
				return err
			}
			defer peer.Stop()
			count := func(text string) int { return bridge.Logged(text) + peer.Logged(text) }
			if err := bridge.AwaitReady(ctx); err != nil {
				return err
			}
			joins := count(joined)

			loading, stop := context.WithCancel(ctx)
			var watching errgroup.Group
			watching.Go(func() error { return t.watchSilence(loading, bridge) })
			for _, load := range loads {
				err = errors.Join(err, passed(bridge.Run(ctx, load, loadgen.Observer{})))
			}
			stop()
			err = errors.Join(err, watching.Wait())
			t.Add(results.FalseTakeovers, "takeovers", float64(count(tookOver)))
			t.Add("times that an instance rejoined", "joins", float64(count(joined)-joins))
			return err
		})
	})
}

// watchSilence records the margin: how old an instance's last sign of life has been.
func (t *trial) watchSilence(ctx context.Context, bridge *rig.Bridge) error {
	var longest int64
	for backoff.Sleep(ctx, 50*time.Millisecond) {
		deployment, err := bridge.Store.Deployment(context.WithoutCancel(ctx))
		if err != nil {
			return err
		}
		for _, presence := range deployment.Instances {
			var details struct{ Unheard int64 }
			if err := json.Unmarshal([]byte(presence.Details), &details); err != nil {
				return err
			}
			longest = max(longest, deployment.Now-presence.Seen+details.Unheard)
		}
	}
	t.Add("longest silence of either instance", "ms", float64(longest))
	return nil
}
