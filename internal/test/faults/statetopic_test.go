package faults

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const stateOn, stateOff = "the state topic is on", "the state topic is off"

func (r *rig) stateTopic() string { return r.Requests + ".state" }

// stateGroups returns the group that wrote each record of the state topic.
func (r *rig) stateGroups() (groups []string) {
	r.t.Helper()
	for _, d := range r.Collect(r.stateTopic()).All() {
		if key := string(d.Key); key != "owner" && !strings.HasPrefix(key, "mark/") {
			continue
		}
		value := string(d.Value)
		var body struct{ Group string }
		_, text, _ := strings.Cut(value, "\n")
		if err := json.Unmarshal([]byte(text), &body); err != nil {
			r.t.Fatalf("%q: %v", value, err)
		}
		groups = append(groups, body.Group)
	}
	return groups
}

func TestASecondDeploymentOnOneRequestTopicNeitherTrustsNorWritesTheFirstsState(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.schedule(finishedNamed, "delay-for", "0")
	first := r.start()
	r.awaitFinished(time.Now())
	first.AwaitLog(stateOn)
	first.Stop()

	// Its namespace has the same name, as two that keep the default have.
	r.Vars["BRIDGE_GROUP"], r.Vars["BRIDGE_REDIS_URL"] = r.Name+"-second", kit.StartRedis(t, kit.RedisOptions{}).URL()
	second := r.start()
	second.AwaitLog(stateOff, "belongs to", "BRIDGE_STATE_TOPIC")
	r.awaitFinished(time.Now())
	second.Stop()
	r.wantAll(repeats(r.Collect(r.Target).All()), finishedNamed)
	r.wantNone("records of another group", slices.DeleteFunc(r.stateGroups(), func(group string) bool { return group == r.Name }))
}

func TestTheStateTopicIsKeptUnderANewGroupAndOtherRequestTopics(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	other := r.CreateTopic(r.Topic("other"), 1, kit.TopicConfig{"message.timestamp.type": "LogAppendTime"})
	bridge := r.start()
	bridge.AwaitLog(stateOn, r.stateTopic())
	bridge.Stop()

	r.Vars["BRIDGE_GROUP"], r.Vars["BRIDGE_REQUEST_TOPICS"] = r.Name+"-renamed", other
	bridge = r.start()
	bridge.AwaitLog(stateOn, r.stateTopic())
	request := r.Request("refused", "delay-for", "0", "delay-target", r.stateTopic())
	request.Topic = other
	r.Produce(request)
	if code := r.Collect(r.DeadLetters).AwaitValue("refused").Header("delayed-error-code"); code != "target-denied" {
		t.Errorf("a request for the state topic got the code %q", code)
	}
	bridge.Stop()

	redis.Do("flushall")
	r.start(kit.Vars{"BRIDGE_REQUEST_TOPICS": other + "," + r.Requests}).AwaitLog(stateOn, r.stateTopic())
}

func TestAMarkFromBeforeATruncationIsNotRestored(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, kit.WithPartitions(1))
	proxy, throughProxy := r.kafkaProxy()
	proxy.Rewrite(kmsg.Fetch, func(reply kmsg.Response) {
		// The state topic's own log is as it was.
		if topics := reply.(*kmsg.FetchResponse).Topics; len(topics) > 0 && strings.Contains(string(topics[0].Partitions[0].RecordBatches), "new-") {
			showFormerLeader(reply)
		}
	})
	r.sendNow(newRequests[:8])
	bridge := r.start(throughProxy)
	r.awaitFinished(time.Now())
	bridge.AwaitLog(stateOn)
	bridge.Stop()

	redis.Do("flushall")
	r.deleteGroup()
	proxy.Rewrite(kmsg.Fetch, nil)
	proxy.Rewrite(kmsg.OffsetForLeaderEpoch, func(reply kmsg.Response) {
		answer := &reply.(*kmsg.OffsetForLeaderEpochResponse).Topics[0].Partitions[0]
		answer.LeaderEpoch, answer.EndOffset = 7, 0
	})
	bridge.Start()
	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(r.Target).All(), slices.Concat(oldRequests[:8], newRequests[:8]))
}

func TestAStateTopicThatIsNotCompactedIsOffUntilItIs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.CreateTopic(r.stateTopic(), 6, nil)
	bridge := r.start()
	bridge.AwaitLog(stateOff, "cleanup.policy")
	r.wantDelivering()
	kit.Eventually(t, "stats to give the cause", func() bool {
		return strings.Contains(kit.Run(t, r.Vars, "", kit.Binary(t), "stats").Stdout, "cleanup.policy to compact")
	})
	r.wantCommand(r.Vars, "doctor", 0, "state-topic", "cleanup.policy to compact")
	r.wantNone("records in a topic that is off", r.stateGroups())

	if _, err := r.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, r.stateTopic()); err != nil {
		t.Fatal(err)
	}
	bridge.AwaitLog(stateOn)
	r.wantNone("further warnings", bridge.Log.Lines(stateOff)[1:])
}

func TestATopicThatOnlyHasTheStateTopicsNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.CreateTopic(r.stateTopic(), 6, kit.TopicConfig{"cleanup.policy": "compact"})
	r.Produce(&kgo.Record{Topic: r.stateTopic(), Partition: 3, Key: []byte("order-1"), Value: []byte("paid")})
	r.start().AwaitLog(stateOff, "not a bridge's state topic")
	r.wantOnly(r.Collect(r.stateTopic()).All(), []string{"paid"})
}

func TestANewerStateTopicStopsTheBridge(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bridge := r.start()
	bridge.AwaitLog(stateOn)
	r.Produce(&kgo.Record{Topic: r.stateTopic(), Key: []byte("later"), Value: []byte("delaybridge 99\n")})
	r.sendNow([]string{"work"})
	r.wantExit(bridge, 1, r.stateTopic(), "format 99", "newer release")
}
