//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
	"github.com/delaybridge/delaybridge/internal/shard"
)

const (
	snapshotRate     = 5_000
	snapshotPatience = 20 * time.Minute
)

// snapshotAndRestore takes a bridge whose pending messages were stored in the given time.
func (t *trial) snapshotAndRestore(ctx context.Context, bridge *rig.Bridge, pending int, intake time.Duration) error {
	flow := func(figure string) error {
		opening := loadgen.Load{Count: t.shrunk(snapshotRate), Rate: snapshotRate, Size: valueBytes, Delay: hopDelay}
		return errors.Join(passed(bridge.Run(ctx, opening, loadgen.Observer{})), t.repeat(func() error {
			load := loadgen.Load{Count: t.shrunk(snapshotRate * steadySeconds), Rate: snapshotRate, Size: valueBytes, Delay: steadyDelay}
			report, err := bridge.Run(ctx, load, loadgen.Observer{})
			if err != nil {
				return err
			}
			t.Add(figure, "ms", results.Milliseconds(report.Lateness.Percentile(99)))
			return t.check(report.Tally)
		}))
	}
	longestScript := func(figure string) error {
		longest, err := bridge.Redis.LongestScript(ctx)
		t.Add(figure, "ms", results.Milliseconds(longest))
		return err
	}
	if err := flow(results.QuietP99); err != nil {
		return err
	}

	log.Print("  taking snapshots")
	began := time.Now()
	if err := bridge.Restart(ctx, "BRIDGE_SNAPSHOT_EVERY=2s"); err != nil {
		return err
	}
	if _, err := bridge.Redis.LongestScript(ctx); err != nil {
		return err
	}
	if err := flow(results.SnapshotP99); err != nil {
		return err
	}
	if err := awaitShards(ctx, bridge, func(s shard.Status) bool { return s.Saved.At >= began.UnixMilli() }); err != nil {
		return err
	}
	t.Add("time for a snapshot of every shard", "s", time.Since(began).Seconds())
	if err := errors.Join(longestScript(results.SnapshotScript), bridge.Restart(ctx)); err != nil {
		return err
	}

	log.Print("  restoring")
	pause, err := flushAndRebuild(ctx, bridge, pending)
	if err != nil {
		return err
	}
	t.Add(results.FillRate, "a second", float64(pending)/intake.Seconds())
	t.Add(results.RestoreRate, "a second", float64(pending)/pause.Seconds())
	return longestScript("longest script during the restore")
}

// rebuild measures the pause after a flush at a short and a long length of the log.
func rebuild(short, long int) func(context.Context, *trial) error {
	const pending, step = 1000, 100_000
	// A later flush of the same bridge follows one more step.
	measure := func(ctx context.Context, t *trial, length, flushes int) error {
		return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
			err := bridge.Fill(ctx, loadgen.Load{Count: pending, Size: valueBytes, Delay: farOff})
			for finished := step; err == nil && finished < length+flushes*step; finished += step {
				if err = passed(bridge.Run(ctx, loadgen.Load{Count: t.shrunk(step), Size: valueBytes}, loadgen.Observer{})); err == nil && finished >= length {
					var pause time.Duration
					pause, err = flushAndRebuild(ctx, bridge, pending)
					t.Add(results.PauseAfter(length), "s", pause.Seconds())
				}
			}
			return err
		})
	}
	return func(ctx context.Context, t *trial) error {
		if err := t.repeat(func() error { return measure(ctx, t, short, 1) }); err != nil {
			return err
		}
		return measure(ctx, t, long, t.runs)
	}
}

// flushAndRebuild returns how long it is from the flush until every shard may deliver again.
func flushAndRebuild(ctx context.Context, bridge *rig.Bridge, pending int) (time.Duration, error) {
	if err := bridge.Flush(ctx); err != nil {
		return 0, err
	}
	flushed := time.Now()
	err := awaitShards(ctx, bridge, func(s shard.Status) bool {
		return s.Rebuild == nil && s.Owner != "" && s.Frontier >= flushed.UnixMilli()
	})
	pause := time.Since(flushed)
	if err != nil {
		return 0, err
	}
	// The last moment's work is delivered again.
	census, err := bridge.Store.Census(ctx, time.Now().Add(time.Hour).UnixMilli())
	if err == nil && census.All.Pending-census.Before[0] != int64(pending) {
		err = fmt.Errorf("the rebuild gave %d of %d pending messages", census.All.Pending-census.Before[0], pending)
	}
	return pause, err
}

// awaitFirstSnapshots keeps a new deployment's start out of a burst. It does not insist, since a binary under test may take none.
func awaitFirstSnapshots(ctx context.Context, bridge *rig.Bridge) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = awaitShards(ctx, bridge, func(s shard.Status) bool { return s.Saved.At != 0 })
}

func awaitShards(ctx context.Context, bridge *rig.Bridge, done func(shard.Status) bool) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotPatience)
	defer cancel()
	for began := time.Now(); backoff.Sleep(ctx, max(10*time.Millisecond, time.Since(began)/200)); {
		statuses, err := bridge.Store.Status(ctx)
		if err != nil || !slices.ContainsFunc(statuses, func(s shard.Status) bool { return !done(s) }) {
			return err
		}
	}
	return ctx.Err()
}
