//go:build linux

package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const (
	trickleCount    = 50
	trickleInterval = 100 * time.Millisecond
)

// slowlogArgs keep far more entries than a run makes.
func slowlogArgs(from time.Duration) []string {
	return []string{"--slowlog-log-slower-than", strconv.FormatInt(from.Microseconds(), 10), "--slowlog-max-len", "1000000"}
}

func herd(ctx context.Context, t *trial) error {
	s := setup{redisArgs: slowlogArgs(200 * time.Microsecond)}
	return t.repeatBurst(ctx, loadgen.Load{Count: million, Size: valueBytes}, s, func(bridge *rig.Bridge, load loadgen.Load) (loadgen.Report, error) {
		m := t.meterBridge(bridge, "")
		metering := m.observer(ctx, burstProfiles)
		var duringIntake time.Duration
		var side *trickle
		report, err := m.run(ctx, bridge, load, loadgen.Observer{OnStage: func(stage loadgen.Stage) {
			metering.Reach(stage)
			switch stage {
			case loadgen.Stored:
				var err error
				duringIntake, err = bridge.Redis.LongestScript(ctx)
				m.fail(err)
			case loadgen.Due:
				side = startTrickle(ctx, bridge)
			case loadgen.Drained:
				side.stop()
			}
		}})
		if side != nil {
			side.stop()
			err = errors.Join(err, side.err)
		}
		if err == nil {
			err = t.checkBurst(report)
		}
		if err != nil {
			return report, err
		}
		duringDrain, err := bridge.Redis.LongestScript(ctx)
		t.Add(results.LongestScript, "ms", results.Milliseconds(max(duringIntake, duringDrain)))
		t.Add("longest script during intake", "ms", results.Milliseconds(duringIntake))
		t.Add("longest script during the drain", "ms", results.Milliseconds(duringDrain))
		t.Add("stored during the drain", "requests", float64(side.stored))
		t.Add(results.LongestIntake, "ms", results.Milliseconds(side.longest))
		t.addRates("", m, report)
		return report, err
	})
}

// trickle sends a few requests at a time, and times each lot from its sending until Redis has it.
// Its fields may be read after stop.
type trickle struct {
	stop    func()
	stored  int
	longest time.Duration
	err     error
}

func startTrickle(ctx context.Context, bridge *rig.Bridge) *trickle {
	running, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	tr := &trickle{stop: func() { cancel(); <-stopped }}
	go func() {
		defer close(stopped)
		for more := true; more && tr.err == nil; more = backoff.Sleep(running, trickleInterval) {
			// A lot is waited for even after stop, or one that starved would go unseen.
			began := time.Now()
			tr.err = bridge.Fill(ctx, loadgen.Load{Count: trickleCount, Size: valueBytes, Delay: farOff})
			tr.longest = max(tr.longest, time.Since(began))
			if running.Err() == nil {
				tr.stored += trickleCount
			}
		}
	}()
	return tr
}
