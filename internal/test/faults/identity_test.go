package faults

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// briefSessions shortens the wait for a dead member, and for the proof that a live one uses another Redis.
var briefSessions = kit.WithVars(kit.Vars{"BRIDGE_SESSION_TIMEOUT": "4s"})

func (r *rig) deploymentKey() string { return r.Name + ":{u0}:deployment" }

func (r *rig) owner() string { return r.Redis().HGet(r.t.Context(), r.deploymentKey(), "owner").Val() }

func instanceID(t *testing.T, bridge *kit.Process) string {
	t.Helper()
	var line struct{ Instance string }
	if err := json.Unmarshal([]byte(bridge.AwaitLog(`"starting"`)), &line); err != nil || line.Instance == "" {
		t.Fatalf("the log names no instance: %v", err)
	}
	return line.Instance
}

// wantRefused checks that a newcomer exits with a line that holds the texts, having joined and created nothing.
func (r *rig) wantRefused(newcomer *kit.Process, says ...string) {
	r.t.Helper()
	r.wantExit(newcomer, 2, append(says, "bridge: ")...)
	r.wantNone("signs of work", slices.Concat(newcomer.Log.Lines("consumer group"), newcomer.Log.Lines("created topic")))
}

// wantCommand runs a command, and checks its exit status and that its output holds the texts.
func (r *rig) wantCommand(vars kit.Vars, command string, status int, says ...string) {
	r.t.Helper()
	got := kit.Run(r.t, vars, "", kit.Binary(r.t), strings.Fields(command)...)
	if got.ExitCode != status || slices.ContainsFunc(says, func(text string) bool { return !strings.Contains(got.Stdout+got.Stderr, text) }) {
		r.t.Errorf("bridge %s: got %+v, want status %d and %q", command, got, status, says)
	}
}

// wantDelivering checks that the deployment delivers, once, and has delivered nothing else.
func (r *rig) wantDelivering() {
	r.t.Helper()
	ids := family("afterwards", 32)
	r.schedule(ids, "delay-for", "0")
	r.awaitFinished(time.Now())
	r.wantOnce(r.Collect(r.Target).All(), ids)
}

func TestASecondGroupIsRefusedUntilTheFirstHasStopped(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*kit.Process){"stopped": (*kit.Process).Stop, "killed": (*kit.Process).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, briefSessions)
			first := r.start()
			r.schedule(keptFromBefore, "delay-for", "1h")
			r.AwaitCommitted()

			r.Vars["BRIDGE_GROUP"] = r.Name + "-second"
			second := r.Spawn()
			r.wantRefused(second, "BRIDGE_GROUP", `"`+r.Name+`"`, r.Name+"-second", instanceID(t, first), "stop all its instances")
			r.wantCommand(r.Vars, "stats", 0, "belongs to the group")
			r.wantCommand(r.Vars, "doctor", 0, "belongs to the group")
			r.wantNone("signs that the namespace changed hands", first.Log.Lines("taking it back"))

			end(first)
			second.Start()
			second.AwaitReady()
			r.wantDelivering()
			r.wantMetric(second, len(keptFromBefore), "delaybridge_pending")
		})
	}
}

func TestASecondGroupIsRefusedWhileTheFirstIsCutOffFromRedis(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, briefSessions)
	proxy := kit.NewProxy(t, redis.Addr)
	first := r.start(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr})
	proxy.Refuse()

	r.wantRefused(r.Spawn(kit.Vars{"BRIDGE_GROUP": r.Name + "-second"}), "BRIDGE_GROUP", "still has instance "+instanceID(t, first))
	proxy.Heal()
	r.wantDelivering()
}

func TestASecondGroupIsRefusedBesideInstancesThatRecordNothing(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, []string{"user first on >pw ~* +@all"})
	r.start(kit.Vars{"BRIDGE_REDIS_USERNAME": "first", "BRIDGE_REDIS_PASSWORD": "pw"})
	// This leaves it every key but the one that ends in "ent".
	redis.Do("acl", "setuser", "first", "resetkeys", "~*[^t]", "~*[^n]t", "~*[^e]nt")
	redis.Do("del", r.deploymentKey())

	r.wantRefused(r.Spawn(kit.Vars{"BRIDGE_GROUP": r.Name + "-second"}), "BRIDGE_GROUP", "in use by another group")
	r.wantDelivering()
}

func TestAnotherNamespaceIsKeptOutOfTheGroupUntilItsMembersAreDead(t *testing.T) {
	t.Parallel()
	r := newRig(t, briefSessions)
	first := r.start()

	second := r.Spawn(kit.Vars{"BRIDGE_NAMESPACE": r.Name + "-second"})
	r.wantRefused(second, "BRIDGE_NAMESPACE", `"`+r.Name+`"`, r.Name+"-second", instanceID(t, first), "BRIDGE_GROUP of its own")
	r.wantNone("keys of the newcomer", r.Redis().Keys(t.Context(), r.Name+"-second*").Val())
	r.wantDelivering()
	r.wantMetric(first, 1, "delaybridge_generations_total")

	first.Kill()
	second.Start()
	second.AwaitReady()
}

func TestAnotherRedisIsRefusedUntilEveryInstanceHasStopped(t *testing.T) {
	t.Parallel()
	const password = "correct-horse"
	for name, fill := range map[string]func(from, to *kit.Redis){
		"empty":  func(_, _ *kit.Redis) {},
		"a copy": func(from, to *kit.Redis) { to.Restore(from.Snapshot()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := []string{"user bridge on >" + password + " ~* +@all"}
			r, old := newRigWithRedis(t, config, briefSessions)
			first := r.start(kit.Vars{"BRIDGE_REDIS_URL": "redis://bridge:" + password + "@" + old.Addr})
			r.schedule(keptFromBefore, "delay-for", "1h")
			r.AwaitCommitted()
			other := kit.StartRedis(t, kit.RedisOptions{Config: config})
			fill(old, other)

			second := r.Spawn(kit.Vars{"BRIDGE_REDIS_URL": "redis://bridge:" + password + "@" + other.Addr})
			r.wantRefused(second, "BRIDGE_REDIS_URL", old.URL(), other.URL(), "stop all its instances")
			r.wantNone("lines with the password", second.Log.Lines(password))
			if changes := other.Info("rdb_changes_since_last_save"); changes != "0" {
				t.Errorf("the newcomer made %s changes in its Redis", changes)
			}
			r.wantMetric(first, 1, "delaybridge_generations_total")

			first.Stop()
			second.Start()
			r.wantDelivering()
			awaitPending(second, len(keptFromBefore))
		})
	}
}

func TestAReplicaThatIsPromotedBesideItsPrimaryIsAnotherRedis(t *testing.T) {
	t.Parallel()
	r, primary := newRigWithRedis(t, nil, briefSessions)
	first := r.start()
	replica := kit.StartRedis(t, kit.RedisOptions{Config: []string{"replicaof " + strings.Replace(primary.Addr, ":", " ", 1)}})
	kit.Eventually(t, "the replica to follow", func() bool { return replica.Info("master_link_status") == "up" })

	second := r.Spawn(kit.Vars{"BRIDGE_REDIS_URL": replica.URL()})
	second.AwaitLog("waiting for Redis", "READONLY")
	replica.Do("replicaof", "no", "one")
	r.wantExit(second, 2, "bridge: BRIDGE_REDIS_URL", primary.URL(), replica.URL())
	r.wantNone("signs of work", second.Log.Lines("joined the consumer group"))
	first.AwaitReady()
}

func TestOfTwoNewcomersWithTwoRedisesOneWorks(t *testing.T) {
	t.Parallel()
	r, _ := newRigWithRedis(t, nil, briefSessions, kit.WithoutTopics())
	// Each is held after it has found the group empty, until both have.
	var bridges []*kit.Process
	var proxies []*kit.KafkaProxy
	for _, url := range []string{r.Vars["BRIDGE_REDIS_URL"], kit.StartRedis(t, kit.RedisOptions{}).URL()} {
		proxy, throughProxy := r.kafkaProxy()
		proxy.HoldReplies(kmsg.DescribeConfigs)
		bridges, proxies = append(bridges, r.Spawn(throughProxy, kit.Vars{"BRIDGE_REDIS_URL": url})), append(proxies, proxy)
		proxy.AwaitHeldReply(kmsg.DescribeConfigs)
	}
	for _, proxy := range proxies {
		proxy.Heal()
	}

	kit.Eventually(t, "one to exit", func() bool { return !bridges[0].Running() || !bridges[1].Running() })
	if bridges[0].Running() {
		slices.Reverse(bridges)
	}
	r.wantExit(bridges[0], 2, "bridge: BRIDGE_REDIS_URL", "another Redis")
	r.wantNone("signs of work", bridges[0].Log.Lines("joined the consumer group"))
	r.awaitShared(bridges[1])
}

func TestAnInstanceThatWakesTakesItsGroupBackFromAnotherRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t, briefSessions)
	first := r.start()
	first.Pause()
	second := r.start(kit.Vars{"BRIDGE_REDIS_URL": kit.StartRedis(t, kit.RedisOptions{}).URL()})

	first.Resume()
	r.wantExit(second, 2, "bridge: BRIDGE_REDIS_URL", instanceID(t, first))
	r.wantDelivering()
}

func TestANewcomerWaitsAndWritesNothingBesideAMemberThatIsCutOffFromRedis(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, briefSessions)
	proxy := kit.NewProxy(t, redis.Addr)
	first := r.start(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr})
	proxy.Refuse()
	redis.Do("flushall")

	second := r.Spawn()
	// The line repeats every 5 s, so the second comes after the member's session would have ended.
	kit.Eventually(t, "a long wait", func() bool {
		return !second.Running() || len(second.Log.Lines("waiting for the other instances", instanceID(t, first))) >= 2
	})
	if _, reason, err := second.Get("/readyz"); !strings.Contains(reason, "cut off from Redis") {
		t.Fatalf("/readyz says %q, %v", reason, err)
	}
	cancel, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, second.URL+"/api/v1/schedules/a", nil)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(cancel)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if written := r.Collect(r.Requests).All(); reply.StatusCode != http.StatusServiceUnavailable || len(written) > 0 {
		t.Errorf("a cancel got status %d, and %d requests were written", reply.StatusCode, len(written))
	}

	proxy.Heal()
	r.awaitShared(first, second)
	r.wantDelivering()
}

func TestTheSuccessorOfAKilledInstanceJoinsBeforeTheGroupEmpties(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start().Kill()
	successor := r.Spawn()
	kit.Eventually(t, "the dead member and its successor to be in the group", func() bool {
		groups, _ := r.Admin.DescribeGroups(t.Context(), r.Name)
		return len(groups[r.Name].Members) == 2
	})
	successor.AwaitReady()
}

func TestADeploymentTakesItsFlushedNamespaceBackFromANewcomer(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	proxy := kit.NewProxy(t, redis.Addr)
	first := r.start(kit.Vars{"BRIDGE_REDIS_URL": "redis://" + proxy.Addr})
	owner := r.owner()
	proxy.Refuse()
	redis.Do("flushall")
	second := r.start(kit.Vars{"BRIDGE_GROUP": r.Name + "-second"})

	proxy.Heal()
	r.wantExit(second, 2, "bridge: BRIDGE_GROUP", r.Name+"-second", instanceID(t, first))
	r.wantDelivering()
	if got := r.owner(); got != owner {
		t.Errorf("the owner went from %s to %s", owner, got)
	}
}

func TestAnInstanceStartsAndStopsOnAFullRedisAndLeavesNoPresence(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, []string{"maxmemory 1"})
	bridge := r.Spawn()
	bridge.AwaitLog("joined the consumer group")
	wantFields := func(want ...string) {
		t.Helper()
		if got := slices.Sorted(maps.Keys(redis.Client.HGetAll(t.Context(), r.deploymentKey()).Val())); !slices.Equal(got, want) {
			t.Errorf("the record has %q, want %q", got, want)
		}
	}
	wantFields("format", "i:"+instanceID(t, bridge), "owner")
	bridge.Stop()
	wantFields("format", "owner")
}

func TestANewerDeploymentRecordStopsTheBridgeAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil)
	bridge := r.start()
	redis.Do("hset", r.deploymentKey(), "format", "2")
	before := redis.Client.HGetAll(t.Context(), r.deploymentKey()).Val()

	r.wantExit(bridge, 1, r.deploymentKey(), `format "2"`, "newer")
	r.wantExit(r.Spawn(), 1, r.deploymentKey(), `format "2"`, "newer")
	if after := redis.Client.HGetAll(t.Context(), r.deploymentKey()).Val(); !maps.Equal(before, after) {
		t.Errorf("the record went from %q to %q", before, after)
	}
}

func TestInstancesThatDifferAreNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.start(kit.Vars{"BRIDGE_ALLOWED_TARGETS": "a,b"})
	second := r.start(kit.Vars{"BRIDGE_ALLOWED_TARGETS": "a", "BRIDGE_PARTITIONER": "crc32", "BRIDGE_ETF1_PARTITIONER": "fnv1a"})
	firstID, secondID := instanceID(t, first), instanceID(t, second)
	for _, bridge := range []*kit.Process{first, second} {
		bridge.AwaitLog(`"level":"warn"`, "BRIDGE_PARTITIONER", "murmur2", "crc32", firstID, secondID)
		bridge.AwaitLog(`"level":"warn"`, "BRIDGE_ALLOWED_TARGETS", "a,b", firstID, secondID)
	}
	for _, command := range []string{"stats", "doctor"} {
		r.wantCommand(r.Vars, command, 0, `"murmur2" for `+firstID, `"crc32" for `+secondID, `"fnv1a" for `+secondID,
			`"a,b" for `+firstID, `"a" for `+secondID)
	}

	second.Stop()
	first.AwaitLog("agree again")
	r.start(kit.Vars{"BRIDGE_ALLOWED_TARGETS": "b, a"})
	r.wantCommand(r.Vars, "stats --json", 0, `"warnings":[]`)
}
