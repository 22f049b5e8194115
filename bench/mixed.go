//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const (
	mixedTargets = 100
	// The flow sends mixedBatch schedules at each beat.
	mixedBeat, mixedBatch, mixedBeats = 10 * time.Millisecond, 50, 2000
	// A cancel follows its schedule by cancelBeats, and the schedule waits for at least cancelledWait, so that it is timely.
	cancelBeats, cancelledWait = 100, 3 * time.Second
	month                      = 30 * 24 * time.Hour
)

var jsonValues = loadgen.NewWorkload(loadgen.Load{Size: largeValueBytes, Compressible: true}, 0)

// mixedSchedule is one schedule of the mixed workload. A loop's first wait is also its interval.
type mixedSchedule struct {
	delay.Message
	due       time.Time
	every     time.Duration
	cancelled bool
}

// logUniform is as likely to be between 1 and 10 as between 10 and 100.
func logUniform[T int | time.Duration](random *rand.Rand, least, most T) T {
	return T(float64(least) * math.Pow(float64(most)/float64(least), random.Float64()))
}

func planMixed(topics []string, beats int, start time.Time) []mixedSchedule {
	random, plan := rand.New(rand.NewPCG(1, 1)), make([]mixedSchedule, beats*mixedBatch)
	for n := range plan {
		s := &plan[n]
		s.Message, s.cancelled = named(topics[random.IntN(len(topics))], n), n%3 == 0
		s.Value = jsonValues.Value(n)[:logUniform(random, 200, largeValueBytes)]
		wait := logUniform(random, time.Second, month).Truncate(time.Millisecond)
		if s.cancelled {
			wait = max(wait, cancelledWait)
		}
		if random.IntN(10) == 0 {
			s.Labels = []string{fmt.Sprint("customer:", random.IntN(1000))}
		}
		if random.IntN(50) == 0 {
			s.every = wait
		}
		s.due = start.Add(time.Duration(n/mixedBatch)*mixedBeat + wait)
	}
	return plan
}

func (s *mixedSchedule) request() (kafka.Message, error) {
	if s.every > 0 {
		return s.Repeat(delay.Repeat{Every: s.every, Start: s.due, Missed: delay.MissedAll})
	}
	return s.At(s.due)
}

// runsBy is how many of its occurrences are due by then.
func (s *mixedSchedule) runsBy(end time.Time) int {
	switch {
	case s.cancelled || s.due.After(end):
		return 0
	case s.every == 0:
		return 1
	}
	return 1 + int(end.Sub(s.due)/s.every)
}

// requestsAt returns a beat's schedules, and the cancels of an earlier one.
func requestsAt(plan []mixedSchedule, beat int) (requests []kafka.Message, err error) {
	add := func(m kafka.Message, failure error) { requests, err = append(requests, m), errors.Join(err, failure) }
	for n := beat * mixedBatch; n < (beat+1)*mixedBatch; n++ {
		if n < len(plan) {
			add(plan[n].request())
		}
		if earlier := n - cancelBeats*mixedBatch; earlier >= 0 && plan[earlier].cancelled {
			add(plan[earlier].Cancel())
		}
	}
	return requests, err
}

func mixed(ctx context.Context, t *trial) error {
	return t.repeat(func() error {
		return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
			topics, err := createTopics(ctx, bridge, mixedTargets, brokerTime)
			if err == nil {
				awaitFirstSnapshots(ctx, bridge)
				err = t.measureMixed(ctx, bridge, topics)
			}
			return errors.Join(err, deleteTopics(ctx, bridge, topics))
		})
	})
}

func (t *trial) measureMixed(ctx context.Context, bridge *rig.Bridge, topics []string) error {
	beats, start := t.shrunk(mixedBeats), time.Now().Add(time.Second).Truncate(time.Millisecond)
	plan, m := planMixed(topics, beats, start), t.meterBridge(bridge, "")
	observer := m.observer(ctx, wholeProfile)
	backoff.Sleep(ctx, time.Until(start))
	observer.Reach(loadgen.Began)
	err := bridge.SendBatches(ctx, beats+cancelBeats, func(beat int) ([]kafka.Message, error) {
		backoff.Sleep(ctx, time.Until(start.Add(time.Duration(beat)*mixedBeat)))
		return requestsAt(plan, beat)
	})
	end := time.Now()
	observer.Reach(loadgen.Drained)
	if err := errors.Join(err, m.err); err != nil {
		return err
	}
	backoff.Sleep(ctx, steadyDelay) // for what is due by the end to arrive

	tally, lateness, err := auditMixed(ctx, bridge, topics, plan, end)
	if err != nil {
		return err
	}
	t.addPhase("a schedule", m, loadgen.Began, loadgen.Drained, len(plan))
	t.Add("delivered", "messages", float64(len(lateness)))
	for _, percent := range []float64{50, 99, 100} {
		t.Add(fmt.Sprint("lateness p", percent), "ms", results.Milliseconds(lateness.Percentile(percent)))
	}
	t.Add("Redis memory at the end", "MB", m.memory(loadgen.Drained)/megabyte)
	return t.check(tally)
}

// auditMixed holds the targets to the occurrences that were due by the end.
func auditMixed(ctx context.Context, bridge *rig.Bridge, topics []string, plan []mixedSchedule, end time.Time) (tally loadgen.Tally, lateness loadgen.Lateness, err error) {
	runs := make([]int, len(plan))
	for _, topic := range topics {
		err = errors.Join(err, readTopic(ctx, bridge, topic, func(r *kafkaio.Record) {
			d, _ := delay.ReadDelivery(r.Headers)
			n, err := strconv.ParseUint(d.ID, 16, 31)
			if err != nil || int(n) >= len(plan) || plan[n].Target != topic || !bytes.Equal(r.Value, plan[n].Value) {
				tally.Altered++
				return
			}
			due := plan[n].due.Add(time.Duration(d.Run-1) * plan[n].every)
			switch late := time.UnixMilli(r.Timestamp).Sub(due); {
			case plan[n].cancelled:
				tally.CancelledDelivered++
			case late < 0:
				tally.Early++
			case int(d.Run) <= runs[n]:
				tally.Duplicated++
			case !due.After(end):
				runs[n]++
				lateness = append(lateness, uint32(late.Microseconds()))
			}
		}))
	}
	for n := range plan {
		tally.Lost += plan[n].runsBy(end) - runs[n]
	}
	slices.Sort(lateness)
	return tally, lateness, err
}
