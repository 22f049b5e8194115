package cli

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestBenchChecksALoadAndDeletesItsTopic(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	env.Spawn().AwaitReady()
	got := kit.Run(t, env.Vars, "", kit.Binary(t), "bench", "--count", "400", "--cancel", "0.25", "--spread", "200ms", "--json")
	var result benchJSON
	if err := json.Unmarshal([]byte(got.Stdout), &result); err != nil || got.ExitCode != 0 {
		t.Fatalf("%v: %+v", err, got)
	}
	if !result.Passed || result.Delivered < 300 || result.Delivered+result.Cancelled != 400 ||
		result.WholeLifeRate <= 0 || result.LatenessMicros["p99"] <= 0 {
		t.Errorf("got %s", got.Stdout)
	}
	_, topic, _ := strings.Cut(got.Stderr, "messages for ")
	topic, _, _ = strings.Cut(topic, ",")
	if !strings.HasPrefix(topic, "bridge-bench-") {
		t.Fatalf("it does not name its topic: %s", got.Stderr)
	}
	kit.Eventually(t, topic+" to go", func() bool { return !env.HasTopic(topic) })
}

func TestInterruptedBenchCancelsOnlyItsOwnMessages(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := env.Spawn()
	bridge.AwaitReady()
	env.Produce(env.Request("not the benchmark's", "delay-for", "1h"))
	bench := kit.Spawn(t, env.Vars, "bench", "--count", "300", "--delay", "1 hour", "--unbatched", "--target", env.Target)
	bridge.AwaitMetric(kit.Exactly(301), "delaybridge_pending")
	bench.Signal(syscall.SIGINT)
	if code := bench.ExitCode(); code != exitFailure {
		t.Errorf("exit status %d", code)
	}
	bridge.AwaitMetric(kit.Exactly(1), "delaybridge_pending")
	if !env.HasTopic(env.Target) {
		t.Error("it deleted a topic that it did not create")
	}
}

func TestBenchSendsNoLoadWhenNoBridgeRuns(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	got := kit.Run(t, env.Vars, "", kit.Binary(t), "bench", "--target", env.Target, "--patience", "1s")
	if got.ExitCode != exitFailure || !strings.Contains(got.Stderr, "Is a bridge reading") || strings.Contains(got.Stderr, "Sending") {
		t.Errorf("got %+v", got)
	}
}

func TestBenchNamesEveryBadFlag(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	got := kit.Run(t, env.Vars, "", kit.Binary(t), "bench", "--count", "0", "--cancel", "95")
	if got.ExitCode != exitUsage || !strings.Contains(got.Stderr, "--count") || !strings.Contains(got.Stderr, "--cancel") {
		t.Errorf("got %+v", got)
	}
}
