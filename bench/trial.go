//go:build linux

package main

import (
	"context"
	"errors"
	"log"
	"maps"
	"slices"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const megabyte = 1e6

// trial is one scenario being measured.
type trial struct {
	*lab
	*results.Scenario
	name string
}

// setup is how a scenario's servers differ from the default.
type setup struct {
	redisNodes int
	redisArgs  []string
	vars       map[string]string
}

func (t *trial) shrunk(count int) int { return max(count/t.shrink, 1) }

func (t *trial) repeat(run func() error) error {
	for n := range t.runs {
		log.Printf("  run %d of %d", n+1, t.runs)
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

// withBridge gives use a new bridge on an empty Redis.
func (t *trial) withBridge(ctx context.Context, s setup, use func(*rig.Bridge) error) error {
	redis, err := t.openRedis(ctx, s)
	if err != nil {
		return err
	}
	defer redis.Close()
	vars := maps.Clone(t.vars)
	maps.Copy(vars, s.vars)
	bridge, err := t.workspace.StartBridge(ctx, t.binary, t.kafka, redis, vars)
	if err != nil {
		return err
	}
	atStart := bridge.Complaints() // such as that Redis saves nothing
	err = use(bridge)
	for _, line := range slices.DeleteFunc(bridge.Complaints(), func(line string) bool { return slices.Contains(atStart, line) }) {
		log.Printf("  the bridge says %s", line)
	}
	return errors.Join(err, bridge.Close(ctx))
}

// withMeasuredBridge is withBridge, and records the bridge's peak memory.
func (t *trial) withMeasuredBridge(ctx context.Context, s setup, use func(*rig.Bridge) error) error {
	return t.withBridge(ctx, s, func(bridge *rig.Bridge) error {
		err := use(bridge)
		peak, peakErr := bridge.PeakMemory()
		if peakErr == nil {
			t.Add(results.PeakMemory, "MB", float64(peak)/megabyte)
		}
		return errors.Join(err, peakErr)
	})
}

// check records whether a run kept its promises, and fails if not.
func (t *trial) check(tally loadgen.Tally) error {
	t.Add(results.Faults, "messages", float64(tally.Lost+tally.Duplicated+tally.Early+tally.Altered+tally.CancelledDelivered))
	return tally.Err()
}
