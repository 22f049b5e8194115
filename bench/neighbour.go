//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const neighbourRate = 20

// trouble is what befalls one target while another gets a light flow.
type trouble struct {
	count  int
	config map[string]string // of its topic
	build  func(topic string, n int, due time.Time) (kafka.Message, error)
	// after takes further figures, once the flow has ended.
	after func(ctx context.Context, t *trial, bridge *rig.Bridge, topic string) error
}

func named(topic string, n int) delay.Message {
	id := fmt.Sprintf("%016x", n)
	return delay.Message{Target: topic, ID: id, Key: []byte(id), Value: payloads.Value(n)}
}

var payloads = loadgen.NewWorkload(loadgen.Load{Size: valueBytes}, 0)

var (
	backlog = trouble{count: million, build: func(topic string, n int, due time.Time) (kafka.Message, error) { return named(topic, n).At(due) }}
	refused = trouble{count: 30_000, config: map[string]string{"cleanup.policy": "compact"}, after: stopAndCountLetters,
		build: func(topic string, n int, due time.Time) (kafka.Message, error) {
			m := named(topic, n)
			m.Key = nil
			return m.At(due)
		}}
	missing = trouble{count: 100_000, build: func(topic string, n int, due time.Time) (kafka.Message, error) {
		return named(fmt.Sprint(topic, "-", n%5000), n).At(due.Add(time.Duration(n/100) * time.Millisecond))
	}}
	overdueLoops = trouble{count: loopCount, after: timeCatchingUp, build: func(topic string, n int, due time.Time) (kafka.Message, error) {
		m := named(topic, n)
		m.ID, m.Key = "{key}"+m.ID, []byte("key")
		return m.Repeat(delay.Repeat{Every: time.Second, Times: loopRuns, Start: due.Add(-2 * loopRuns * time.Second)})
	}}
)

const loopCount, loopRuns = 20, 9000

// beside measures the lateness of the flow, whose first message is due with the trouble.
func beside(tr trouble) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		count := max(t.shrunk(tr.count), loopCount)
		// What is overdue from the start is sent when the flow falls due.
		lead, sendAfter := steadyDelay+time.Duration(count)*20*time.Microsecond, time.Duration(0)
		if tr.count == loopCount {
			sendAfter = lead
		}
		return t.repeat(func() error {
			return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) (err error) {
				topic := bridge.Target + "-troubled"
				if err := bridge.Kafka.CreateTopic(ctx, topic, 4, tr.config); err != nil {
					return err
				}
				defer func() { err = errors.Join(err, bridge.DeleteTopics(ctx, topic)) }()

				var sending errgroup.Group
				flow := loadgen.Load{Count: neighbourRate * steadySeconds, Rate: neighbourRate, Size: valueBytes, Delay: lead}
				report, err := bridge.Run(ctx, flow, loadgen.Observer{OnStage: func(stage loadgen.Stage) {
					if due := time.Now().Add(lead); stage == loadgen.Began {
						sending.Go(func() error {
							backoff.Sleep(ctx, sendAfter)
							return bridge.Send(ctx, count, func(n int) (kafka.Message, error) { return tr.build(topic, n, due) })
						})
					}
				}})
				if err := errors.Join(err, sending.Wait()); err != nil {
					return err
				}
				t.Add(results.NeighbourLateness, "ms", results.Milliseconds(report.Lateness.Percentile(100)))
				t.Add("the other target's median lateness", "ms", results.Milliseconds(report.Lateness.Percentile(50)))
				if err := t.check(report.Tally); err != nil || tr.after == nil {
					return err
				}
				return tr.after(ctx, t, bridge, topic)
			})
		})
	}
}

func stopAndCountLetters(ctx context.Context, t *trial, bridge *rig.Bridge, _ string) error {
	before, err := bridge.Records(ctx, bridge.DeadLetterTopic())
	if err != nil {
		return err
	}
	t.Add("dead letters before the stop", "letters", float64(before))
	t.Add("time to stop", "s", bridge.Stop().Seconds())
	if err := errors.Join(bridge.Restart(ctx), awaitShards(ctx, bridge, isEmpty)); err != nil {
		return err
	}
	letters, err := bridge.Records(ctx, bridge.DeadLetterTopic())
	t.Add("dead letters in all", "letters", float64(letters))
	return err
}

func timeCatchingUp(ctx context.Context, t *trial, bridge *rig.Bridge, topic string) error {
	times, err := writeTimes(ctx, bridge, topic, loopCount*loopRuns)
	if err == nil {
		t.Add("occurrences caught up", "a second", float64(len(times))/(float64(times[len(times)-1]-times[0])/1000))
	}
	return err
}
