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
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var withoutEvents = setup{vars: map[string]string{"BRIDGE_EVENTS_TOPIC": "none"}}

func cancelByLabel(ctx context.Context, t *trial) error {
	count := t.shrunk(million)
	return t.repeat(func() error {
		return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) (err error) {
			topic := bridge.Target + "-labelled"
			if err := bridge.Kafka.CreateTopic(ctx, topic, 4, nil); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, bridge.DeleteTopics(ctx, topic)) }()
			due := time.Now().Add(2*steadyDelay + time.Duration(count)*30*time.Microsecond)
			if err := bridge.Send(ctx, count, func(n int) (kafka.Message, error) {
				m := named(topic, n)
				m.Labels = []string{"tenant:9"}
				return m.At(due)
			}); err != nil {
				return err
			}
			backoff.Sleep(ctx, time.Until(due.Add(-steadyDelay-shard.Timely)))
			if stored, err := bridge.Admin().CountLabel(ctx, "tenant:9"); err != nil || stored.Pending != int64(count) {
				return errors.Join(err, fmt.Errorf("only %d were stored in time", stored.Pending))
			}
			return t.measureCancelAll(ctx, bridge, topic, count, due)
		})
	})
}

// measureCancelAll sends it a little over a second before due, as the other target's flow begins to fall due.
func (t *trial) measureCancelAll(ctx context.Context, bridge *rig.Bridge, topic string, count int, due time.Time) error {
	before, err := bridge.Redis.Usage(ctx)
	if err != nil {
		return err
	}
	var cancelling errgroup.Group
	cancelling.Go(func() error {
		backoff.Sleep(ctx, time.Until(due.Add(-shard.Timely*5/4)))
		began := time.Now()
		if err := bridge.Send(ctx, 1, func(int) (kafka.Message, error) { return delay.CancelAll("tenant:9") }); err != nil {
			return err
		}
		backoff.Sleep(ctx, shard.Timely)
		err := errors.Join(awaitShards(ctx, bridge, isEmpty), awaitEvents(ctx, bridge, count))
		t.Add("time until all are swept away, with their events", "s", time.Since(began).Seconds())
		return err
	})
	report, err := bridge.Run(ctx, loadgen.Load{Count: neighbourRate * steadySeconds, Rate: neighbourRate, Size: valueBytes, Delay: steadyDelay}, loadgen.Observer{})
	if err := errors.Join(err, cancelling.Wait()); err != nil {
		return err
	}
	delivered, err := bridge.Records(ctx, topic)
	after, usageErr := bridge.Redis.Usage(ctx)
	report.Tally.CancelledDelivered += int(delivered)
	t.Add(results.NeighbourLateness, "ms", results.Milliseconds(report.Lateness.Percentile(100)))
	t.Add(results.MemoryLeft, "%", 100*float64(sum(after.Memory))/float64(sum(before.Memory)))
	return errors.Join(err, usageErr, t.check(report.Tally))
}

func awaitEvents(ctx context.Context, bridge *rig.Bridge, count int) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotPatience)
	defer cancel()
	for backoff.Sleep(ctx, 100*time.Millisecond) {
		if written, err := bridge.Records(ctx, bridge.EventsTopic()); err != nil || written >= int64(count) {
			return err
		}
	}
	return fmt.Errorf("wait for %d events: %w", count, ctx.Err())
}

func history(ctx context.Context, t *trial) error {
	count := t.shrunk(5 * million)
	return t.withBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
		headers := []kafka.Header{{Key: "group", Value: []byte(bridge.Group())}}
		at := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
		if err := bridge.SendEvents(ctx, count, func(n int) (kafka.Message, error) {
			id := fmt.Sprintf("%016x", n)
			return kafka.Message{Key: []byte(id), Headers: headers, Value: fmt.Appendf(nil,
				`{"event":"delivered","id":%q,"at":%q,"target":"timeouts","due":%[2]q,"run":1,"requested":%[2]q,"source":"delay-requests/3/%d","record":"timeouts/1/%[3]d"}`, id, at, n)}, nil
		}); err != nil {
			return err
		}
		return t.repeat(func() error {
			began := time.Now()
			page, err := bridge.Admin().History(ctx, fmt.Sprintf("%016x", 0), "", admin.DefaultLimit)
			if err == nil && len(page.Events) != 1 {
				err = fmt.Errorf("one call looked at %d events, and did not reach the oldest", page.Scanned)
			}
			t.Add("time of the call", "ms", results.Milliseconds(time.Since(began)))
			return err
		})
	})
}
