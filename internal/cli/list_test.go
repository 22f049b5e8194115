package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// expectCommand runs a command line, and checks its exit status and that its output holds the texts.
func expectCommand(t *testing.T, vars kit.Vars, line string, status int, texts ...string) kit.Outcome {
	t.Helper()
	got := kit.Run(t, vars, "", kit.Binary(t), strings.Fields(line)...)
	for _, text := range texts {
		if !strings.Contains(got.Stdout+got.Stderr, text) {
			t.Errorf("bridge %s does not say %q: %+v", line, text, got)
		}
	}
	if got.ExitCode != status {
		t.Errorf("bridge %s: want status %d, got %+v", line, status, got)
	}
	return got
}

func TestTheCommandsReadWhileTheServiceIsDown(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := env.Spawn()
	var requests []*kgo.Record
	for n := range 600 {
		requests = append(requests, env.Request("hello", "delay-id", fmt.Sprint("order-", n), "delay-for", fmt.Sprint(n+60, "m")))
	}
	env.Produce(append(requests, env.Request("binary", "delay-id", "\xff", "delay-every", "1d", "delay-times", "2"))...)
	env.AwaitCommitted()
	bridge.Stop()

	expectCommand(t, env.Vars, "list -n 2", 0, "order-1 ", "There may be more")
	lines := strings.Split(strings.TrimSpace(expectCommand(t, env.Vars, "list --id-prefix order- --limit 0 --json", 0).Stdout), "\n")
	var last admin.Summary
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil || len(lines) != 600 || string(last.ID) != "order-599" {
		t.Errorf("got %d lines, ending with %q: %v", len(lines), last.ID, err)
	}
	expectCommand(t, env.Vars, "list --to now", 0, "No pending schedule")
	expectCommand(t, env.Vars, "list --to soon", exitUsage, "neither a duration")
	expectCommand(t, env.Vars, "get order-42", 0, "hello", env.Target)
	expectCommand(t, env.Vars, "get --base64 /w==", 0, "binary", "run 1 of 2, every 24h")
	expectCommand(t, env.Vars, "get order-600", exitNotFound, "not pending")
	expectCommand(t, env.Vars, "__complete get order-59", 0, "order-59\n", "order-599\n")
	expectCommand(t, env.Vars, "stats --json", 0, `"pending":601`)
	expectCommand(t, env.Vars, "stats --check", exitUnhealthy, "stopped")
	expectCommand(t, env.Vars, "doctor", 0, "has no members")
	expectCommand(t, env.Vars, "doctor --strict --json", exitUnhealthy, `"level":"warning"`)

	env.Vars["BRIDGE_KAFKA_BROKERS"] = kit.FreeAddr(t)
	expectCommand(t, env.Vars, "get order-42", 0, "hello", "no word from Kafka")
	expectCommand(t, env.Vars, "doctor", exitUnhealthy, "BRIDGE_KAFKA_BROKERS")
	env.Vars["BRIDGE_NAMESPACE"] += "-unused"
	expectCommand(t, env.Vars, "get order-42", exitFailure, "no bridge has used")
}

func TestTheCommandsFindTheRedisOfDevWhenItsPortIsTaken(t *testing.T) {
	t.Parallel()
	vars := kit.New(t, kit.WithoutTopics()).Vars // the shared Redis holds the port
	vars["BRIDGE_KAFKA_BROKERS"] = kit.FreeAddr(t)
	dev := kit.SpawnDev(t, vars, "--demo")
	dev.AwaitMetric(kit.AtLeast(1), "delaybridge_deliveries_total", "result", "delivered")
	dev.AwaitMetric(kit.AtLeast(4), "delaybridge_dead_letters_total")
	expectCommand(t, vars, "get daily-sales-report", 0, "Europe/Berlin", "the Redis of bridge dev")
	expectCommand(t, vars, "doctor", 0, "retention")
	dev.Stop()
}

func TestNoCommandPassesOnATerminalEscape(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	// Without snapshots, the doctor names a schedule that outlasts its request.
	env.CreateTopic(env.Requests+".state", 1, nil)
	env.Spawn().AwaitLog("the state topic is off")
	const styled = "\x1b[1m\u009b1m\u202e\tx"
	env.Produce(env.Request(styled, "delay-id", "a"+styled, "delay-for", "365d", styled, styled),
		env.Request(styled, "delay-id", styled, "delay-target", styled, "delay-for", styled))
	env.AwaitCommitted()
	env.Collect(env.DeadLetters).Await(1)
	for _, command := range [][]string{{"list"}, {"get", "a" + styled}, {"dead-letters", "list"}, {"dead-letters", "get", "0/0"}, {"doctor"}} {
		for _, args := range [][]string{command, append(command, "--json")} {
			got := kit.Run(t, env.Vars, "", kit.Binary(t), args...)
			if got.ExitCode != 0 || !strings.Contains(got.Stdout, "[1m") || strings.ContainsAny(got.Stdout+got.Stderr, "\x1b\u009b\u202e\t") {
				t.Errorf("%q gave %#v", args, got)
			}
		}
	}
}
