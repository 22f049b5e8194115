//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const (
	tookOver = "taking over from a silent instance"
	joined   = "joined the consumer group"
	// A fault begins in the second after faultAt, and ends while messages still fall due.
	faultAt, faultLasts = 3 * time.Second, 5 * time.Second
)

// groupDefaults are Kafka's own, which the benchmark's other broker lowers.
var groupDefaults = []string{"group.initial.rebalance.delay.ms=3000", "group.min.session.timeout.ms=6000", "group.coordinator.append.linger.ms=-1"}

// The flow is not shrunk, since it has to outlast the fault.
var takeoverFlow = loadgen.Load{Count: 1000 * steadySeconds, Rate: 1000, Size: valueBytes, Delay: steadyDelay, Cancel: 0.2}

// victim is the second instance, and its paths to the servers.
type victim struct {
	*rig.Bridge
	kafka, redis *rig.Relay
}

// A mishap harms the victim, and returns how to end that.
var mishaps = []struct {
	name string
	harm func(context.Context, victim) (heal func() error, err error)
}{
	{"killed", func(ctx context.Context, v victim) (func() error, error) {
		v.Kill()
		return func() error { return v.Restart(ctx) }, nil
	}},
	{"frozen", func(_ context.Context, v victim) (func() error, error) {
		return func() error { return v.Signal(syscall.SIGCONT) }, v.Signal(syscall.SIGSTOP)
	}},
	{"cut off from Redis", func(_ context.Context, v victim) (func() error, error) {
		v.redis.Hold()
		return v.reconnect, nil
	}},
	{"cut off from Kafka", func(_ context.Context, v victim) (func() error, error) {
		v.kafka.Hold()
		return v.reconnect, nil
	}},
	{"cut off from the coordinator", func(_ context.Context, v victim) (func() error, error) {
		v.kafka.HoldKinds(protocol.Heartbeat, protocol.JoinGroup, protocol.SyncGroup, protocol.LeaveGroup, protocol.DescribeGroups, protocol.OffsetCommit, protocol.OffsetFetch)
		return v.reconnect, nil
	}},
}

func (v victim) reconnect() error {
	v.kafka.Heal()
	v.redis.Heal()
	return nil
}

func takeover(ctx context.Context, t *trial) (err error) {
	own := *t.lab
	if own.kafka, err = t.workspace.StartKafka(ctx, groupDefaults...); err != nil {
		return err
	}
	defer own.kafka.Close()
	t = &trial{lab: &own, Scenario: t.Scenario, name: t.name}

	return t.withBridge(ctx, setup{}, func(bridge *rig.Bridge) error {
		if err := passed(bridge.Run(ctx, takeoverFlow, loadgen.Observer{})); err != nil {
			return fmt.Errorf("warm-up: %w", err)
		}
		return t.repeat(func() error {
			worst, err := t.measureFault(ctx, bridge, "the only instance, killed and restarted", func() error {
				bridge.Kill()
				return bridge.Restart(ctx)
			})
			if err != nil {
				return err
			}
			for _, m := range mishaps {
				late, err := t.measureMishap(ctx, bridge, m.name, m.harm)
				if worst = max(worst, late); err != nil {
					return fmt.Errorf("%s: %w", m.name, err)
				}
			}
			t.Add(results.TakeoverLateness, "ms", results.Milliseconds(worst))
			return nil
		})
	})
}

func (t *trial) measureMishap(ctx context.Context, bridge *rig.Bridge, name string, harm func(context.Context, victim) (func() error, error)) (_ time.Duration, err error) {
	var v victim
	if v.kafka, err = rig.RelayKafka(ctx, t.kafka.Addr); err != nil {
		return 0, err
	}
	defer v.kafka.Close()
	redisAddr := bridge.Redis.Nodes[0].Options().Addr
	if v.redis, err = rig.RelayRedis(ctx, redisAddr); err != nil {
		return 0, err
	}
	defer v.redis.Close()
	v.Bridge, err = bridge.StartPeer(ctx, "BRIDGE_KAFKA_BROKERS="+v.kafka.Addr, "BRIDGE_REDIS_URL="+strings.Replace(bridge.Redis.URL, redisAddr, v.redis.Addr, 1))
	if err != nil {
		return 0, err
	}
	defer v.Stop()

	return t.measureFault(ctx, bridge, name, func() error {
		joins := v.Logged(joined)
		heal, err := harm(ctx, v)
		backoff.Sleep(ctx, faultLasts)
		if err := errors.Join(err, heal()); err != nil {
			return err
		}
		for healed := time.Now(); backoff.Sleep(ctx, 20*time.Millisecond) && time.Since(healed) < bridge.Patience; {
			if v.Logged(joined) > joins {
				return nil
			}
		}
		return errors.New("the instance did not rejoin")
	})
}

// measureFault returns the greatest lateness of a flow that meets a fault. That may repeat messages, and nothing else.
func (t *trial) measureFault(ctx context.Context, bridge *rig.Bridge, name string, fault func() error) (time.Duration, error) {
	var harming errgroup.Group
	harming.Go(func() error {
		backoff.Sleep(ctx, faultAt+rand.N(time.Second))
		return fault()
	})
	report, err := bridge.Run(ctx, takeoverFlow, loadgen.Observer{})
	if err := errors.Join(err, harming.Wait()); err != nil {
		return 0, err
	}
	worst := report.Lateness.Percentile(100)
	t.Add(name+": greatest lateness", "ms", results.Milliseconds(worst))
	t.Add(name+": duplicates", "messages", float64(report.Tally.Duplicated))
	report.Tally.Duplicated = 0
	return worst, report.Tally.Err()
}
