package e2e

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// onLastRelease starts one instance of the last release, with the schedule "kept" pending.
func onLastRelease(t *testing.T, options ...kit.Option) (*kit.Env, *kit.Process) {
	t.Helper()
	kit.RequireRealServers(t, "a group that two releases share")
	program, env := kit.LastRelease(t), kit.New(t, options...)
	old := env.SpawnProgram(program)
	old.AwaitReady()
	env.Produce(env.Request("kept", "delay-for", "1h", "delay-id", "kept"))
	env.AwaitCommitted()
	return env, old
}

// expectTakeover stops the old instance, which must not have exited by itself.
func expectTakeover(t *testing.T, env *kit.Env, old, fresh *kit.Process) {
	t.Helper()
	expectUntouched(t, env, fresh)
	old.Stop()
	env.Produce(env.Request("taken over", "delay-for", "0"))
	env.Collect(env.Target).AwaitValue("taken over")
	awaitPending(t, env, 1)
}

// misdescribe returns the settings of a bridge that sees the group as edit leaves it.
func misdescribe(t *testing.T, env *kit.Env, edit func(*kmsg.DescribeGroupsResponseGroup)) kit.Vars {
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	proxy.Rewrite(kmsg.DescribeGroups, func(reply kmsg.Response) { edit(&reply.(*kmsg.DescribeGroupsResponse).Groups[0]) })
	return kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()}
}

func TestAnInstanceThatStandsByServesTheAPIAndSaysSo(t *testing.T) {
	t.Parallel()
	env, old := onLastRelease(t)
	fresh := env.Spawn()
	fresh.AwaitLog("standing by until")
	fresh.AwaitReady()

	for _, path := range []string{"/api/v1/schedules/kept", "/api/v1/schedules"} {
		if status, body, err := fresh.Get(path); status != http.StatusOK || !strings.Contains(body, `"kept"`) {
			t.Errorf("%s: %d %s %v", path, status, body, err)
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, fresh.URL+"/api/v1/schedules",
		strings.NewReader(`{"target": "`+env.Target+`", "for": "0s", "value": "posted"}`))
	if err != nil {
		t.Fatal(err)
	}
	response, err := new(http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != http.StatusAccepted {
		t.Fatalf("a write got %s", response.Status)
	}
	env.Collect(env.Target).AwaitValue("posted")

	warns := func(command string) bool {
		return strings.Contains(kit.Run(t, env.Vars, "", kit.Binary(t), command).Stdout, "An upgrade is unfinished")
	}
	kit.Eventually(t, "stats and doctor to warn", func() bool { return warns("stats") && warns("doctor") })
	expectTakeover(t, env, old, fresh)
	kit.Eventually(t, "the warning to go", func() bool { return !warns("stats") })

	old.Start()
	if code := old.ExitCode(); code != 1 {
		t.Errorf("the last release exited with status %d on upgraded data", code)
	}
}

func TestAnInstanceInAnotherNamespaceThanTheLastReleaseIsNeverReady(t *testing.T) {
	t.Parallel()
	env, old := onLastRelease(t)
	stranger := env.Spawn(kit.Vars{"BRIDGE_NAMESPACE": env.Name + "-other", "BRIDGE_SESSION_TIMEOUT": "4s"})
	kit.Eventually(t, "the refusal", func() bool {
		if stranger.Ready() {
			t.Fatal("it is ready, so a rolling update would stop the instances that are right")
		}
		return !stranger.Running()
	})
	if code := stranger.ExitCode(); code != 2 || len(stranger.Log.Lines("another Redis or another BRIDGE_NAMESPACE")) == 0 {
		t.Errorf("it exited with status %d", code)
	}
	old.Stop()
}

func TestStandingByOutlastsAGroupThatRebalancesOrIsBrieflyEmpty(t *testing.T) {
	t.Parallel()
	env, old := onLastRelease(t)
	// Each state is shown for a few looks, and then the group as it is.
	var looks atomic.Int32
	var begun atomic.Bool
	fresh := env.Spawn(misdescribe(t, env, func(group *kmsg.DescribeGroupsResponseGroup) {
		if !begun.Load() {
			return
		}
		if n := looks.Add(1); n <= 3 {
			group.State, group.Members = "Empty", nil
		} else if n <= 6 {
			group.State = "PreparingRebalance"
		}
	}))
	fresh.AwaitLog("standing by until")
	fresh.AwaitReady()
	begun.Store(true)
	kit.Eventually(t, "the group to be seen at rest again", func() bool {
		if !fresh.Ready() || len(fresh.Log.Lines("taking over")) > 0 {
			t.Fatalf("it stopped standing by at look %d", looks.Load())
		}
		return looks.Load() > 7
	})
	expectTakeover(t, env, old, fresh)
}

func TestAnInstanceStandsByOnABrokerThatShowsNoSubscriptions(t *testing.T) {
	t.Parallel()
	env, old := onLastRelease(t)
	blind := misdescribe(t, env, func(group *kmsg.DescribeGroupsResponseGroup) {
		for i := range group.Members {
			group.Members[i].ProtocolMetadata = []byte{}
		}
	})
	fresh := env.Spawn(blind)
	fresh.AwaitReady()
	if joins := old.Log.Lines("joined the consumer group"); len(joins) != 1 {
		t.Errorf("the old instance was disturbed: %q", joins)
	}
	expectTakeover(t, env, old, fresh)
	env.Spawn(blind).AwaitLog("joined the consumer group")
}

func TestAMemberThatIsDealtAnEarlierFormatLeavesAndStandsBy(t *testing.T) {
	t.Parallel()
	env, old := onLastRelease(t)
	// Until it has joined, it is as if the old instance had yet to come.
	var joined atomic.Bool
	fresh := env.Spawn(misdescribe(t, env, func(group *kmsg.DescribeGroupsResponseGroup) {
		for i := 0; i < len(group.Members) && !joined.Load(); i++ {
			group.Members[i].ProtocolMetadata = bytes.Replace(group.Members[i].ProtocolMetadata, []byte(`"format":1`), []byte(`"format":0`), 1)
		}
	}))
	kit.Eventually(t, "the new instance to join", func() bool { return len(fresh.Log.Lines("the consumer group")) > 0 })
	joined.Store(true)
	expectUntouched(t, env, fresh)
	fresh.AwaitReady()
	expectTakeover(t, env, old, fresh)
}

func TestALeaderDealsNothingToAMemberOfTheLastRelease(t *testing.T) {
	t.Parallel()
	kit.RequireRealServers(t, "a group that two releases share")
	program, env := kit.LastRelease(t), kit.New(t)
	leader := env.Spawn()
	env.Produce(env.Request("kept", "delay-for", "1h"))
	env.AwaitCommitted()

	// An empty namespace lets it past its check of Redis, as starting a moment earlier would. It
	// then ends by itself on the group's marks, before it has done any work.
	old := env.SpawnProgram(program, kit.Vars{"BRIDGE_NAMESPACE": env.Name + "-other"})
	old.ExitCode()
	if len(old.Log.Lines("the group's offset metadata has format")) == 0 {
		t.Fatal("the old instance did not get an assignment that it can read")
	}
	env.Produce(env.Request("afterwards", "delay-for", "0"))
	env.Collect(env.Target).AwaitValue("afterwards")
	leader.Stop()
}

func TestAMemberThatIsNoBridgeIsNoReasonToStandBy(t *testing.T) {
	t.Parallel()
	env, old := onLastRelease(t)
	old.Stop()
	member := env.NewClient(kgo.ConsumerGroup(env.Name), kgo.ConsumeTopics(env.Requests), kgo.DisableAutoCommit(), kgo.Balancers(kgo.RangeBalancer()))
	kit.Eventually(t, "the member to join", func() bool {
		_, generation := member.GroupMetadata()
		return generation > 0
	})
	fresh := env.Spawn()
	fresh.AwaitLog("members that are not bridges")
	if fresh.Ready() {
		t.Error("it is ready")
	}
}
