package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/goleak"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestSignalsStopTheBridgeCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			env := kit.New(t)
			bridge := env.Spawn(kit.Vars{"BRIDGE_GRUOP": "a typo"})
			bridge.AwaitReady()
			env.Produce(env.Request("hello", "delay-for", "0"))
			env.Collect(env.Target).Await(1)

			bridge.Signal(signal)
			if code := bridge.ExitCode(); code != 0 {
				t.Errorf("exited with status %d", code)
			}
			// A member that stayed in the group would hold up the next one for its session timeout.
			groups, err := env.Admin.DescribeGroups(t.Context(), env.Name)
			if err != nil || len(groups[env.Name].Members) > 0 {
				t.Errorf("the group is left as %+v, %v", groups[env.Name], err)
			}
			bridge.AwaitLog(`"level":"warn"`, "BRIDGE_GRUOP")
			for _, line := range bridge.Log.Lines() {
				if !json.Valid([]byte(line)) || strings.Contains(line, `"level":"error"`) {
					t.Errorf("unexpected log line: %s", line)
				}
			}
		})
	}
}

func TestMistakesExitWithStatus2AndAreNamed(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	env.Vars["BRIDGE_RETRY_FOR"], env.Vars["BRIDGE_PARTITIONER"] = "soon", "random"
	for command, names := range map[string][]string{
		"run":          {"BRIDGE_RETRY_FOR", "BRIDGE_PARTITIONER"},
		"dev":          {"BRIDGE_RETRY_FOR", "BRIDGE_PARTITIONER"},
		"run --fast":   {"--fast", "bridge run --help"},
		"run sideways": {"sideways"},
		"runn":         {"runn", "Did you mean"},
	} {
		got := kit.Run(t, env.Vars, "", kit.Binary(t), strings.Fields(command)...)
		for _, name := range names {
			if got.ExitCode != 2 || !strings.Contains(got.Stderr, name) {
				t.Errorf("bridge %s: got %+v, want status 2 and %q", command, got, name)
			}
		}
	}
}

func TestACompactedRequestTopicIsABadSetting(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"cleanup.policy": "compact"}))
	bridge := env.Spawn()
	if code := bridge.ExitCode(); code != 2 || len(bridge.Log.Lines("BRIDGE_REQUEST_TOPICS", "compact")) == 0 {
		t.Errorf("exited with status %d, want 2 and the variable's name", code)
	}
}

func TestATakenHTTPPortEndsTheBridgeAndIsNamed(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	first := inprocess.Start(env)
	second := env.Spawn(kit.Vars{"BRIDGE_HTTP_ADDR": first.Vars["BRIDGE_HTTP_ADDR"]})
	if code := second.ExitCode(); code == 0 || len(second.Log.Lines("BRIDGE_HTTP_ADDR")) == 0 {
		t.Errorf("exited with status %d, want a failure and the variable's name", code)
	}
}

func TestMissingRequestAndDeadLetterTopicsAreCreated(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithoutTopics())
	inprocess.Start(env)
	if partitions := len(env.EndOffsets(env.Requests)); partitions != 16 || !env.HasTopic(env.DeadLetters) {
		t.Errorf("the request topic has %d partitions, or the dead-letter topic is missing", partitions)
	}
	described, err := env.Admin.DescribeTopicConfigs(t.Context(), env.Requests)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"message.timestamp.type": "LogAppendTime", "retention.ms": "2592000000"} {
		if !slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == name && c.MaybeValue() == want }) {
			t.Errorf("%s is not %s", name, want)
		}
	}
}

func TestARequestTopicWithProducersTimestampsGetsAWarning(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"}))
	inprocess.Start(env).AwaitLog(`"level":"warn"`, env.Requests, "LogAppendTime")
}

func TestTheBridgeWaitsForServersThatAreNotUpYet(t *testing.T) {
	t.Parallel()
	for _, late := range []string{"Kafka", "Redis"} {
		t.Run(late, func(t *testing.T) {
			t.Parallel()
			env := kit.New(t)
			proxy, vars := proxyTo(t, env, late)
			proxy.Refuse()
			env.Produce(env.Request("sent meanwhile", "delay-for", "0"))
			bridge := env.Spawn(vars)

			bridge.AwaitLog(late, "connection refused")
			if status, _, err := bridge.Get("/healthz"); status != http.StatusOK {
				t.Errorf("/healthz answered %d, %v", status, err)
			}
			if status, reason, _ := bridge.Get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(reason, late) {
				t.Errorf("/readyz answered %d %q", status, reason)
			}
			expectHealthcheck(t, bridge, 1)
			expectHealthcheck(t, bridge, 0, "--live")

			bridge.Stop() // also while it waits
			bridge.Start()
			kit.Eventually(t, "the second run to wait", func() bool { _, _, err := bridge.Get("/healthz"); return err == nil })
			proxy.Heal()
			bridge.AwaitReady()
			expectHealthcheck(t, bridge, 0)
			expectValues(t, finalRecords(t, env, env.Target), "sent meanwhile")
		})
	}
}

// proxyTo returns a proxy to "Kafka" or "Redis", and the setting that sends a bridge through it.
func proxyTo(t *testing.T, env *kit.Env, server string) (*kit.Proxy, kit.Vars) {
	t.Helper()
	if server == "Kafka" {
		proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
		return proxy.Proxies[0], kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()}
	}
	proxy := kit.NewProxy(t, env.Settings().Redis.Addrs[0])
	return proxy, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr}
}

func expectHealthcheck(t *testing.T, bridge *kit.Process, want int, flags ...string) {
	t.Helper()
	if got := kit.Run(t, bridge.Vars, "", kit.Binary(t), append([]string{"healthcheck"}, flags...)...); got.ExitCode != want {
		t.Errorf("bridge healthcheck %q: got %+v, want status %d", flags, got, want)
	}
}

func TestRewindingTheGroupRepeatsNothing(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env)
	env.Produce(env.Request("unnamed", "delay-for", "0"), env.Request("named", "delay-for", "0", "delay-id", "job"), env.Request("refused"))
	awaitPending(t, env, 0)
	bridge.Stop()

	var start kadm.Offsets
	start.AddOffset(env.Requests, 0, 0, -1)
	if err := env.Admin.CommitAllOffsets(t.Context(), env.Name, start); err != nil {
		t.Fatal(err)
	}
	bridge.Start()
	env.Produce(env.Request("new", "delay-for", "0"))
	expectValuesInAnyOrder(t, finalRecords(t, env, env.Target), "unnamed", "named", "new")
	expectValues(t, env.Collect(env.DeadLetters).All(), "refused")
}

// It is not parallel, so no other test starts goroutines meanwhile.
func TestAStoppedBridgeLeavesNoGoroutine(t *testing.T) {
	kit.SharedServers(t) // embedded ones live on
	before := goleak.IgnoreCurrent()
	t.Run("a busy bridge", func(t *testing.T) {
		env := kit.New(t)
		bridge := inprocess.Start(env)
		env.Produce(
			env.Request("tick", "delay-every", "100ms"),
			env.Request("refused"),
			env.Request("retried", "delay-for", "0", "delay-target", env.Topic("missing")),
		)
		env.Collect(env.Target).Await(2)
		env.Collect(env.DeadLetters).Await(1)
		bridge.Restart()
	})
	kit.Retry(t, "the goroutines to end", func(context.Context) error { return goleak.Find(before) })
}
