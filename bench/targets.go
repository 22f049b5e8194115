//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/loadgen"
	"github.com/delaybridge/delaybridge/internal/shard"
)

func isEmpty(s shard.Status) bool { return s.Pending == 0 }

// writeTimes waits until nothing is pending, and returns the timestamps of the topic's records, which must be so many.
func writeTimes(ctx context.Context, bridge *rig.Bridge, name string, count int) (times []int64, err error) {
	if err := awaitShards(ctx, bridge, isEmpty); err != nil {
		return nil, err
	}
	err = readTopic(ctx, bridge, name, func(r *kafkaio.Record) { times = append(times, r.Timestamp) })
	if slices.Sort(times); err == nil && len(times) != count {
		err = fmt.Errorf("%s has %d records, not %d", name, len(times), count)
	}
	return times, err
}

func awaitPending(ctx context.Context, bridge *rig.Bridge, count int) error {
	ctx, cancel := context.WithTimeout(ctx, snapshotPatience)
	defer cancel()
	for backoff.Sleep(ctx, 20*time.Millisecond) {
		statuses, err := bridge.Store.Status(ctx)
		var pending int64
		for _, s := range statuses {
			pending += s.Pending
		}
		if err != nil || pending >= int64(count) {
			return err
		}
	}
	return ctx.Err()
}

// limit sends ten seconds' worth through a limit, spread over the shards and then from one.
func limit(ctx context.Context, t *trial) error {
	const rate = 500
	count := max(t.shrunk(rate*steadySeconds), rate)
	return t.repeat(func() error {
		return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
			for _, layout := range []struct{ name, tag string }{{"all shards", ""}, {"one shard", "{one}"}} {
				topic := fmt.Sprint(bridge.Target, "-limited", len(layout.tag))
				err := bridge.Kafka.CreateTopic(ctx, topic, 4, brokerTime)
				if err == nil {
					_, err = bridge.Admin().Steer(ctx, topic, admin.Steering{Rate: admin.Limit{Given: true, Rate: new(float64(rate))}})
				}
				due := time.Now().Add(steadyDelay)
				if err == nil {
					err = bridge.Send(ctx, count, func(n int) (kafka.Message, error) {
						m := named(topic, n)
						m.ID = layout.tag + m.ID
						return m.At(due)
					})
				}
				var times []int64
				if err == nil && backoff.Sleep(ctx, time.Until(due)) {
					times, err = writeTimes(ctx, bridge, topic, count)
				}
				if err := errors.Join(err, ctx.Err(), bridge.DeleteTopics(ctx, topic)); err != nil {
					return err
				}
				most := 0
				for i, at := range times {
					end, _ := slices.BinarySearch(times, at+1000)
					most = max(most, end-i)
				}
				t.Add(layout.name+": most in any second", "messages", float64(most))
				t.Add(layout.name+": rate", "a second", float64(count)/(float64(times[count-1]-times[0])/1000))
			}
			return nil
		})
	})
}

// manyTargets deals one burst out to more and more topics.
func manyTargets(ctx context.Context, t *trial) error {
	count, most := t.shrunk(burstCount), t.shrunk(10_000)
	return t.withBridge(ctx, setup{}, func(owner *rig.Bridge) (err error) {
		topics, err := createTopics(ctx, owner, most, nil)
		defer func() { err = errors.Join(err, deleteTopics(ctx, owner, topics)) }()
		if err != nil {
			return err
		}
		var sent int64
		for _, targets := range []int{1, max(most/100, 1), max(most/10, 1), most} {
			if err := t.repeat(func() error {
				sent += int64(count)
				return t.withMeasuredBridge(ctx, setup{}, func(bridge *rig.Bridge) error { return t.dealOut(ctx, bridge, topics[:targets], count) })
			}); err != nil {
				return err
			}
		}
		if written, err := owner.Records(ctx, topics...); err != nil || written != sent {
			return errors.Join(fmt.Errorf("%d of %d messages were written", written, sent), err)
		}
		return nil
	})
}

func (t *trial) dealOut(ctx context.Context, bridge *rig.Bridge, topics []string, count int) error {
	m, label := t.meterBridge(bridge, fmt.Sprint("-", len(topics))), fmt.Sprintf("%d targets: ", len(topics))
	observer, due := m.observer(ctx, burstProfiles), time.Now().Add(steadyDelay+time.Duration(count)*40*time.Microsecond)
	observer.Reach(loadgen.Began)
	err := bridge.Send(ctx, count, func(n int) (kafka.Message, error) { return named(topics[n%len(topics)], n).At(due) })
	if err = errors.Join(err, awaitPending(ctx, bridge, count)); err != nil || time.Now().After(due) {
		return errors.Join(errOverlapped, err)
	}
	observer.Reach(loadgen.Stored)
	backoff.Sleep(ctx, time.Until(due))
	observer.Reach(loadgen.Due)
	err = awaitShards(ctx, bridge, isEmpty)
	observer.Reach(loadgen.Drained)
	intake, drain := t.addPhase(label+"intake", m, loadgen.Began, loadgen.Stored, count), t.addPhase(label+"drain", m, loadgen.Due, loadgen.Drained, count)
	t.Add(label+"CPU of bridge and Redis a message", "µs", intake.Bridge+intake.Redis+drain.Bridge+drain.Redis)
	t.Add(label+"Redis memory a pending message", "bytes", m.memory(loadgen.Stored)/float64(count))
	return errors.Join(err, m.err)
}
