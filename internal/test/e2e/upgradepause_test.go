package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var (
	upgradePending = flag.Int("pending", 1_000_000, "the schedules that BenchmarkUpgrade leaves pending")
	upgradeTargets = flag.Int("targets", 8, "the targets that they are spread over")
)

// BenchmarkUpgrade reports the longest that any shard delivers nothing when one instance of the
// last release is replaced, and Redis's CPU time meanwhile for each pending entry.
func BenchmarkUpgrade(b *testing.B) {
	for _, way := range []string{"rolling", "stop-and-start"} {
		b.Run(way, func(b *testing.B) {
			var pause, cpu time.Duration
			for b.Loop() {
				p, c := measureUpgrade(b, way == "rolling")
				pause, cpu = max(pause, p), max(cpu, c)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(pause.Seconds(), "pause-s")
			b.ReportMetric(float64(cpu.Microseconds())/float64(*upgradePending), "redis-µs/entry")
		})
	}
}

func measureUpgrade(b *testing.B, rolling bool) (pause, cpu time.Duration) {
	kit.Binary(b) // or building it would count as the pause
	redis := kit.StartRedis(b, kit.RedisOptions{})
	// The shared broker does not keep an empty group waiting, as one with default settings does.
	kafka := kit.StartKafka(b, kit.KafkaOptions{Properties: map[string]string{"group.initial.rebalance.delay.ms": "3000"}})
	env := kit.New(b, kit.WithRedis(redis.URL()), kit.WithKafka(kafka.Brokers()))
	old := env.SpawnProgram(kit.LastRelease(b))
	old.AwaitReady()
	fillPending(env)
	for n, pulsing := 0, make(map[int]bool); len(pulsing) < entry.Shards; n++ {
		if id := fmt.Sprint("pulse-", n); !pulsing[entry.ShardOf(id)] {
			pulsing[entry.ShardOf(id)] = true
			env.Produce(env.Request(id, "delay-id", id, "delay-every", "100ms"))
		}
	}
	pulses := env.Collect(env.Target)
	awaitPulses(b, pulses)

	var fresh *kit.Process
	if rolling {
		fresh = env.Spawn()
		fresh.AwaitReady()
	}
	cpu = -redisCPU(b, redis)
	if old.Stop(); !rolling {
		fresh = env.Spawn()
	}
	awaitPulses(b, pulses)
	cpu += redisCPU(b, redis)
	fresh.Stop()
	redis.Kill()
	kafka.Kill()

	last := make(map[string]time.Time)
	for _, d := range pulses.SoFar() {
		if before, seen := last[string(d.Value)]; seen {
			pause = max(pause, d.Seen.Sub(before))
		}
		last[string(d.Value)] = d.Seen
	}
	return pause, cpu
}

// fillPending leaves the targets uncreated, since nothing falls due for them.
func fillPending(env *kit.Env) {
	value := strings.Repeat("x", 100)
	for sent := 0; sent < *upgradePending; {
		var records []*kgo.Record
		for ; sent < *upgradePending && len(records) < 10_000; sent++ {
			records = append(records, kit.OnPartition(int32(sent%4), env.Request(value, "delay-id", strconv.Itoa(sent),
				"delay-for", fmt.Sprint(3600+sent%86400, "s"), "delay-target", env.Topic(strconv.Itoa(sent%*upgradeTargets)))))
		}
		env.Produce(records...)
	}
	env.AwaitCommitted()
}

// awaitPulses waits until every shard has delivered something from now on.
func awaitPulses(b *testing.B, pulses *kit.Collector) {
	now := time.Now().Add(100 * time.Millisecond)
	kit.Eventually(b, "every shard to deliver", func() bool {
		ids := kit.Values(slices.DeleteFunc(slices.Clone(pulses.SoFar()), func(d kit.Delivery) bool { return d.Timestamp.Before(now) }))
		slices.Sort(ids)
		return len(slices.Compact(ids)) == entry.Shards
	})
}

func redisCPU(b *testing.B, redis *kit.Redis) (total time.Duration) {
	for _, field := range []string{"used_cpu_user", "used_cpu_sys"} {
		spent, err := time.ParseDuration(redis.Info(field) + "s")
		if err != nil {
			b.Fatal(err)
		}
		total += spent
	}
	return total
}
