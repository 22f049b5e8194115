package faults

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var (
	redpanda = kit.Versions{kmsg.Produce: 7, kmsg.Fetch: 11, kmsg.ListOffsets: 4, kmsg.Metadata: 7, kmsg.OffsetFetch: 7, kmsg.FindCoordinator: 3}
	// Event Hubs has raised its versions of the group's requests over the years. These are its older ones.
	eventHubs = kit.Versions{
		kmsg.Produce: 7, kmsg.Fetch: 6, kmsg.ListOffsets: 2, kmsg.Metadata: 5, kmsg.OffsetCommit: 3, kmsg.OffsetFetch: 3,
		kmsg.FindCoordinator: 1, kmsg.JoinGroup: 2, kmsg.Heartbeat: 1, kmsg.LeaveGroup: 1, kmsg.SyncGroup: 1, kmsg.DescribeGroups: 1,
		kmsg.CreateTopics: 2, kmsg.OffsetForLeaderEpoch: 0, kmsg.DescribeConfigs: 2,
	}
	leastVersions = kit.Versions{
		kmsg.Produce: 3, kmsg.Fetch: 4, kmsg.ListOffsets: 2, kmsg.Metadata: 4, kmsg.OffsetCommit: 2, kmsg.OffsetFetch: 2,
		kmsg.FindCoordinator: 0, kmsg.JoinGroup: 1, kmsg.Heartbeat: 0, kmsg.LeaveGroup: 0, kmsg.SyncGroup: 0, kmsg.DescribeGroups: 0,
		kmsg.CreateTopics: 2, kmsg.OffsetForLeaderEpoch: kit.NoVersion, kmsg.DescribeConfigs: kit.NoVersion, kmsg.InitProducerID: kit.NoVersion,
	}
)

// hideTopicIDs makes the cluster one under ZooKeeper that has the newest requests and no ids.
func hideTopicIDs(proxy *kit.KafkaProxy) {
	proxy.Rewrite(kmsg.Metadata, func(reply kmsg.Response) {
		for topics := reply.(*kmsg.MetadataResponse).Topics; len(topics) > 0; topics = topics[1:] {
			topics[0].TopicID = [16]byte{}
		}
	})
}

func offering(versions kit.Versions) func(*kit.KafkaProxy) {
	return func(proxy *kit.KafkaProxy) { proxy.Offer(versions) }
}

// command runs one of the binary's commands with the test's settings and the overrides.
func (r *rig) command(overrides kit.Vars, args ...string) kit.Outcome {
	r.t.Helper()
	vars := maps.Clone(r.Vars)
	maps.Copy(vars, overrides)
	return kit.Run(r.t, vars, "", kit.Binary(r.t), args...)
}

func (r *rig) wantOutput(got kit.Outcome, status int, says ...string) {
	r.t.Helper()
	if got.ExitCode != status || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(got.Stdout, text) }) {
		r.t.Errorf("got status %d, want %d and %q in:\n%s%s", got.ExitCode, status, says, got.Stdout, got.Stderr)
	}
}

func TestBrokersWithOlderVersionsOrNoTopicIDsWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		restrict func(*kit.KafkaProxy)
		warnings []string
	}{
		"as Redpanda":   {offering(redpanda), []string{"topic-ids"}},
		"as Event Hubs": {offering(eventHubs), []string{"topic-ids", "leader-epochs"}},
		"the least":     {offering(leastVersions), []string{"topic-ids", "leader-epochs", "offer DescribeConfigs", "idempotence"}},
		"no topic ids":  {hideTopicIDs, []string{"topic-ids"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, neverGivesUp)
			second := r.CreateTopic(r.Topic("second"), 1, nil)
			// The bridge has to create its dead-letter topic.
			r.DeadLetters = r.Topic("created")
			r.Vars["BRIDGE_REQUEST_TOPICS"], r.Vars["BRIDGE_DEAD_LETTER_TOPIC"] = r.Requests+","+second, r.DeadLetters
			proxy, throughProxy := r.kafkaProxy()
			c.restrict(proxy)
			// A member that failed to leave would hold its shards for longer than the test waits.
			throughProxy["BRIDGE_SESSION_TIMEOUT"] = "5m"
			leaving := r.start(throughProxy)
			staying := r.Spawn(throughProxy)
			r.awaitShared(leaving, staying)

			// The two topics have the same offsets, which must not pass for each other.
			first, other := family("first", 8), family("second", 8)
			for i := range first {
				request := r.Request(other[i], "delay-for", "0")
				request.Topic = second
				r.Produce(r.Request(first[i], "delay-for", "0"), request)
			}
			aborting := r.NewClient(kgo.TransactionalID(r.Name))
			if err := aborting.BeginTransaction(); err != nil {
				t.Fatal(err)
			}
			r.ProduceWith(aborting, r.Request("aborted", "delay-for", "0"))
			if err := aborting.EndTransaction(t.Context(), kgo.TryAbort); err != nil {
				t.Fatal(err)
			}
			r.Produce(r.Request("refused", "delay-for", "soon"))
			r.schedule(cancelled[:8], "delay-for", "1h")
			leaving.Stop()
			r.awaitShared(staying)
			r.cancel(cancelled[1:8])
			r.awaitFinished(time.Now())

			r.wantOnce(r.Collect(r.Target).All(), slices.Concat(first, other))
			state, warnings := stateOn, `"warnings":[]`
			if slices.Contains(c.warnings, "offer DescribeConfigs") {
				state, warnings = stateOff, `"warnings":["The state topic is off`
			}
			staying.AwaitLog(state)
			r.wantOutput(r.command(throughProxy, "stats", "--json"), 0, `"pending":1,`, `"lag":0,"to_rebuild":0,"dead_letters":1`, warnings)
			r.wantOutput(r.command(throughProxy, "dead-letters", "list"), 0, "soon")
			r.wantOutput(r.command(throughProxy, "doctor"), 0, c.warnings...)
			r.wantNone("requests in a version that was not offered", proxy.Unoffered())
		})
	}
}

func TestABrokerThatCannotWorkIsRefusedByName(t *testing.T) {
	t.Parallel()
	for says, c := range map[string]struct {
		versions kit.Versions
		codec    string
	}{
		"Produce 3 to":         {versions: kit.Versions{kmsg.Produce: 2}},
		"read_committed":       {versions: kit.Versions{kmsg.Fetch: 3}},
		"Metadata 4 to":        {versions: kit.Versions{kmsg.Metadata: 3}},
		"JoinGroup 1 to":       {versions: kit.Versions{kmsg.JoinGroup: kit.NoVersion}},
		"zstd needs Produce 7": {kit.Versions{kmsg.Produce: 6}, "zstd"},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kit.WithoutTopics())
			proxy, throughProxy := r.kafkaProxy()
			proxy.Offer(c.versions)
			throughProxy["BRIDGE_COMPRESSION"] = c.codec
			r.wantExit(r.Spawn(throughProxy), 2, "BRIDGE_KAFKA_BROKERS", says)
			r.wantOutput(r.command(throughProxy, "doctor"), 4, "api-versions", says)
			if r.HasTopic(r.Requests) {
				t.Error("it created its topics all the same")
			}
		})
	}
}

func TestGainingOrLosingTopicIDsLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after kit.Versions
		lose          func(*rig, *kit.Redis)
	}{
		"gained, and Redis is lost":     {before: redpanda, lose: func(_ *rig, redis *kit.Redis) { redis.Do("flushall") }},
		"gained, and the group is lost": {before: redpanda, lose: func(r *rig, _ *kit.Redis) { r.deleteGroup() }},
		"lost":                          {after: redpanda, lose: func(*rig, *kit.Redis) {}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, neverGivesUp)
			proxy, throughProxy := r.kafkaProxy()
			proxy.Offer(c.before)
			bridge := r.start(throughProxy)
			before, during, after := family("before", 16), family("during", 16), family("after", 16)
			unnamed := func(value string) *kgo.Record { return r.Request(value, "delay-for", "0") }
			r.spread(before, 0, unnamed)
			r.schedule(keptFromBefore, "delay-for", "1h")
			r.AwaitCommitted()

			proxy.Offer(c.after)
			r.spread(during, 0, unnamed)
			r.awaitFinished(time.Now())
			bridge.Stop()
			c.lose(r, redis)
			r.spread(after, 0, unnamed)
			bridge.Start()
			r.awaitFinished(time.Now())

			r.wantOnce(r.Collect(r.Target).All(), slices.Concat(before, during, after))
			r.wantMetric(bridge, len(keptFromBefore), "delaybridge_pending")
			r.wantNone("errors", bridge.Log.Lines(`"level":"error"`))
			if c.after == nil {
				r.wantOutput(r.command(throughProxy, "doctor"), 0, "first read without a topic id")
			}
		})
	}
}

func TestATopicRecreatedWithoutTopicIDsIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		down  bool
		count int
	}{"while running": {false, 64}, "longer, while down": {true, 64}, "shorter, while down": {true, 8}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, neverGivesUp)
			proxy, throughProxy := r.kafkaProxy()
			proxy.Offer(eventHubs)
			bridge := r.start(throughProxy)
			older, newer := family("older", 16), family("newer", c.count)
			unnamed := func(value string) *kgo.Record { return r.Request(value, "delay-for", "0") }
			r.spread(older, 0, unnamed)
			r.awaitFinished(time.Now())

			if c.down {
				bridge.Stop()
			}
			r.DeleteTopic(r.Requests)
			r.recreateRequests()
			r.spread(newer, 0, unnamed)
			if c.down {
				bridge.Start()
			}
			target := r.Collect(r.Target)
			target.Await(len(older) + len(newer))
			r.awaitFinished(time.Now())
			r.wantOnce(target.All(), slices.Concat(older, newer))
			r.wantMetric(bridge, len(older), "delaybridge_offsets_lost_total")
		})
	}
}
