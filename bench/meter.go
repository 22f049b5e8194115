//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const finishPatience = 30 * time.Second

// sample is what every process had used by some moment.
type sample struct {
	at                  time.Time
	bridge, kafka, load time.Duration
	redis               rig.RedisUsage
}

// meter samples at each stage of one run.
type meter struct {
	samples map[loadgen.Stage]sample
	// tail is how long after the last arrival Redis still held delivered messages.
	tail time.Duration
	// err is the first failure, since a stage cannot return one.
	err error

	redis               *rig.Redis
	bridgePID, kafkaPID int // 0 for a process that takes no part or is not known
	profile             func(phase string) error
	// finished reports whether every delivered message has been removed from Redis.
	finished func(context.Context) (bool, error)
}

func newMeter(redis *rig.Redis, finished func(context.Context) (bool, error)) *meter {
	return &meter{redis: redis, finished: finished, samples: map[loadgen.Stage]sample{}}
}

// meterBridge names its profiles after the scenario and the label.
func (t *trial) meterBridge(bridge *rig.Bridge, label string) *meter {
	m := newMeter(bridge.Redis, bridge.Finished)
	m.bridgePID, m.kafkaPID = bridge.PID(), t.kafka.PID
	if t.profile {
		m.profile = func(phase string) error {
			if phase == "" {
				return bridge.Profile("")
			}
			return bridge.Profile(filepath.Join(t.profileDir(), t.name+label+phase))
		}
	}
	return m
}

// The profile that starts at each stage, or "" where one only ends. A burst's drain is profiled
// from before the due time, since changing profiles takes a moment.
var (
	burstProfiles = map[loadgen.Stage]string{loadgen.Began: "-intake", loadgen.Scheduled: "-cancels", loadgen.Stored: "-drain", loadgen.Drained: ""}
	wholeProfile  = map[loadgen.Stage]string{loadgen.Began: "-whole", loadgen.Drained: ""}
)

func (m *meter) observer(ctx context.Context, profiles map[loadgen.Stage]string) loadgen.Observer {
	return loadgen.Observer{OnStage: func(stage loadgen.Stage) {
		if _, fellDue := m.samples[loadgen.Due]; fellDue && stage == loadgen.Drained {
			m.awaitFinished(ctx)
		}
		m.samples[stage] = m.sample(ctx)
		if phase, changes := profiles[stage]; changes && m.profile != nil {
			m.fail(m.profile(phase))
		}
	}}
}

// awaitFinished keeps the work that follows the last delivery inside the drain. The bridge, with its
// large batches, would otherwise leave out more of it than Asynq.
func (m *meter) awaitFinished(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, finishPatience)
	defer cancel()
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		if finished, err := m.finished(ctx); finished || err != nil {
			m.tail = time.Since(began)
			m.fail(err)
			return
		}
	}
}

func (m *meter) fail(err error) { m.err = cmp.Or(m.err, err) }

func (m *meter) sample(ctx context.Context) sample {
	cpu := func(pid int) time.Duration {
		if pid == 0 {
			return 0
		}
		spent, err := rig.CPUTime(pid)
		m.fail(err)
		return spent
	}
	usage, err := m.redis.Usage(ctx)
	m.fail(err)
	return sample{at: time.Now(), bridge: cpu(m.bridgePID), kafka: cpu(m.kafkaPID), load: cpu(os.Getpid()), redis: usage}
}

// run is bridge.Run under the meter.
func (m *meter) run(ctx context.Context, bridge *rig.Bridge, load loadgen.Load, observer loadgen.Observer) (loadgen.Report, error) {
	report, err := bridge.Run(ctx, load, observer)
	return report, errors.Join(err, m.err)
}

// memory is how much more Redis held at a stage than at the beginning, in bytes.
func (m *meter) memory(stage loadgen.Stage) float64 {
	return float64(sum(m.samples[stage].redis.Memory) - sum(m.samples[loadgen.Began].redis.Memory))
}

// addPhase records, and returns, what each of count messages cost between two stages.
func (t *trial) addPhase(name string, m *meter, from, to loadgen.Stage, count int) results.Cost {
	before, after := m.samples[from], m.samples[to]
	each := func(spent time.Duration) float64 { return float64(spent) / float64(time.Microsecond) / float64(count) }
	cost := results.Cost{
		Bridge: each(after.bridge - before.bridge), Redis: each(sum(after.redis.CPU) - sum(before.redis.CPU)),
		Kafka: each(after.kafka - before.kafka), Load: each(after.load - before.load),
	}
	var commands []results.Command
	for command, now := range after.redis.Commands {
		if then := before.redis.Commands[command]; now.Calls > then.Calls {
			spent := time.Duration(now.Micros-then.Micros) * time.Microsecond
			commands = append(commands, results.Command{Name: command, Calls: now.Calls - then.Calls, MicrosPerMessage: each(spent)})
		}
	}
	slices.SortFunc(commands, func(a, b results.Command) int { return cmp.Compare(b.MicrosPerMessage, a.MicrosPerMessage) })
	t.AddPhase(name, cost, commands)
	return cost
}

func sum[T ~int64](values []T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
}
