package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// awaitCommand runs a command until it prints all of the texts on one line, and returns its exit status.
func (r *rig) awaitCommand(command string, texts ...string) (status int) {
	r.t.Helper()
	kit.Retry(r.t, fmt.Sprintf("%s to print %q", command, texts), func(context.Context) error {
		got := kit.Run(r.t, r.Vars, "", kit.Binary(r.t), strings.Fields(command)...)
		for line := range strings.Lines(got.Stdout) {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
				status = got.ExitCode
				return nil
			}
		}
		return errors.New(got.Stdout + got.Stderr)
	})
	return status
}

func TestAPolicyThatEvictsIsReportedWhileRunning(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, []string{"maxmemory 64mb"})
	bridge := r.start()
	r.schedule(family("job", 64), "delay-for", "1h")
	awaitPending(bridge, 64)
	r.wantMetric(bridge, 0, "delaybridge_redis_evicts")

	redis.Do("config", "set", "maxmemory-policy", "allkeys-random")
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_evicts")
	bridge.AwaitLog(`"level":"error"`, "allkeys-random", "noeviction")
	for command, says := range map[string]string{"stats --check": "redis-evicts", "doctor": "eviction"} {
		if status := r.awaitCommand(command, says, "allkeys-random"); status != 4 {
			t.Errorf("%s exited with status %d", command, status)
		}
	}

	redis.Do("config", "set", "maxmemory-policy", "noeviction")
	bridge.AwaitMetric(kit.Exactly(0), "delaybridge_redis_evicts")
	r.awaitCommand("stats", "delivering")
	r.wantMetric(bridge, 0, "delaybridge_redis_evicted_keys_total")

	// The policy is back before the bridge can look.
	bridge.Pause()
	redis.Do("config", "set", "maxmemory-policy", "allkeys-random", "maxmemory", "1")
	kit.Eventually(t, "keys to be evicted", func() bool { return redis.Info("evicted_keys") != "0" })
	redis.Do("config", "set", "maxmemory-policy", "noeviction", "maxmemory", "64mb")
	bridge.Resume()
	bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_redis_evicted_keys_total")
	bridge.AwaitLog(`"level":"error"`, "has evicted keys")
	r.awaitCommand("doctor", "warning", "has evicted")
}

func TestAVolatilePolicyEvictsNothingOfTheBridges(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, []string{"maxmemory 64mb", "maxmemory-policy volatile-lru"})
	bridge := r.start()
	r.schedule(family("job", 64), "delay-for", "1h")
	r.cancel(family("unknown", 64))
	r.AwaitCommitted()
	redis.Do("set", "another program's", "v", "ex", "3600")

	redis.Do("config", "set", "maxmemory", "1")
	r.Produce(r.named("waits", "delay-for", "1h"))
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_redis_full")
	redis.Do("config", "set", "maxmemory", "64mb")
	awaitPending(bridge, 65)
	r.awaitCommand("stats", "delivering")
	r.awaitCommand("doctor", "ok", "eviction", "volatile-lru", "evicted so far: 1")
	if evicted := redis.Info("evicted_keys"); evicted != "1" {
		t.Errorf("%s keys were evicted, want only the other program's", evicted)
	}
	r.wantNone("errors", bridge.Log.Lines(`"level":"error"`))
}
