package faults

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// These tests do not run beside the package's others, which can starve an instance until it is silent.

const (
	takeoverAfter = 3 * time.Second
	tookOver      = "taking over from a silent instance"
)

// takesOver has a session that outlasts any wait, so that its end explains no delivery.
var takesOver = kit.WithVars(kit.Vars{"BRIDGE_TAKEOVER_AFTER": takeoverAfter.String(), "BRIDGE_SESSION_TIMEOUT": "10m"})

// suspect is an instance whose paths to Kafka and Redis can be cut.
type suspect struct {
	*kit.Process
	kafka *kit.KafkaProxy
	redis *kit.Proxy
}

func (r *rig) spawnSuspect(redis *kit.Redis) suspect {
	toKafka, throughProxy := r.kafkaProxy()
	toRedis := kit.NewProxy(r.t, redis.Addr)
	return suspect{r.Spawn(throughProxy, kit.Vars{"BRIDGE_REDIS_URL": "redis://" + toRedis.Addr}), toKafka, toRedis}
}

func (s suspect) loseCoordinator() {
	s.kafka.HoldRequests(kmsg.Heartbeat, kmsg.JoinGroup, kmsg.SyncGroup, kmsg.LeaveGroup, kmsg.DescribeGroups, kmsg.OffsetCommit, kmsg.OffsetFetch)
}

func (s suspect) heal() {
	s.kafka.Heal()
	s.redis.Heal()
	if s.Resume(); !s.Running() {
		s.Start()
	}
}

// startCancelledFlow cancels half of its schedules, from another partition and about 2 s before they are due.
func (r *rig) startCancelledFlow() *flow {
	const perSecond, behind = 150, 61
	return r.startFlow(perSecond, func(i int, value string) *kgo.Record {
		record := r.named(value, "delay-for", "2500ms")
		if i%3 == 2 && i > behind {
			record = r.Cancel("flow-" + strconv.Itoa(i-behind))
		}
		return kit.OnPartition(int32(i%partitions), record)
	})
}

// wantKept ends a cancelled flow, and returns its deliveries. None may be lost, early or in spite of a timely cancel.
func (f *flow) wantKept(target *kit.Collector) []kit.Delivery {
	f.r.t.Helper()
	sent := f.stop()
	f.r.awaitFinished(time.Now().Add(3 * time.Second))
	all := target.All()
	f.r.wantAll(all, slices.DeleteFunc(sent, func(id string) bool { return !f.cancelledAt[id].IsZero() }))
	f.r.wantNone("delivered in spite of a timely cancel", valuesWhere(all, func(d kit.Delivery) bool {
		at, cancelled := f.cancelledAt[string(d.Value)]
		return cancelled && d.Due().After(at.Add(timely))
	}))
	return all
}

// wantRepeatsOnlyBetween allows duplicates of what fell due in a fault, and none under exactly-once.
func (r *rig) wantRepeatsOnlyBetween(all []kit.Delivery, finished, ended time.Time) {
	r.t.Helper()
	r.wantNone("duplicates that the fault does not excuse", valuesWhere(repeats(all), func(d kit.Delivery) bool {
		return r.Vars["BRIDGE_DELIVERY"] == "exactly-once" || !d.Due().After(finished) || d.Due().After(ended)
	}))
}

// inBothModes leaves exactly-once to the full suite. Those cases take turns, since many instances
// that take their transactional ids at once swamp a small broker.
func inBothModes(t *testing.T, name string, test func(*testing.T, kit.Option)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, kit.WithVars(nil))
	})
	if fullSize {
		t.Run(name+" under exactly-once", func(t *testing.T) { test(t, kit.WithVars(kit.Vars{"BRIDGE_DELIVERY": "exactly-once"})) })
	}
}

// awaitEveryShard waits for the delivery of requests that are sent now, to every partition and nearly every shard.
func (r *rig) awaitEveryShard(target *kit.Collector, prefix string) {
	r.t.Helper()
	ids := family(prefix, 64)
	r.schedule(ids, "delay-for", "0")
	for _, id := range ids {
		target.AwaitValue(id)
	}
}

func TestASurvivorTakesOverFromAnInstanceThatIs(t *testing.T) {
	const noRedis, noCoordinator = "dead, frozen or cut off from Redis", "cut off from the group's coordinator"
	for name, c := range map[string]struct {
		harm   func(suspect)
		reason string
	}{
		"killed":                       {suspect.Kill, noRedis},
		"frozen":                       {suspect.Pause, noRedis},
		"cut off from Redis":           {func(s suspect) { s.redis.Hang() }, noRedis},
		"refused by Redis":             {func(s suspect) { s.redis.Refuse() }, noRedis},
		"cut off from Kafka":           {func(s suspect) { s.kafka.Hang() }, noCoordinator},
		"cut off from the coordinator": {suspect.loseCoordinator, noCoordinator},
	} {
		inBothModes(t, name, func(t *testing.T, mode kit.Option) {
			r, redis := newRigWithRedis(t, nil, takesOver, mode)
			target, survivor := r.Collect(r.Target), r.start()
			victim := r.spawnSuspect(redis)
			r.awaitShared(survivor, victim.Process)
			flow := r.startCancelledFlow()
			r.awaitFreshDelivery(target)
			finished := r.awaitFinished(time.Now())

			c.harm(victim)
			survivor.AwaitLog(tookOver, instanceID(t, victim.Process), c.reason)
			takenAt := time.Now()
			r.awaitEveryShard(target, "without")
			r.awaitFreshDelivery(target)
			// The victim has not come back to hold shards that it cannot work on.
			r.wantMetric(survivor, 16, "delaybridge_shards_owned")
			r.wantMetric(survivor, 1, "delaybridge_takeovers_total")

			victim.heal()
			r.awaitShared(survivor, victim.Process)
			r.awaitEveryShard(target, "back")
			r.wantRepeatsOnlyBetween(flow.wantKept(target), finished, takenAt)
			r.wantMetric(survivor, 1, "delaybridge_takeovers_total")
			r.wantMetric(victim.Process, 0, "delaybridge_takeovers_total")
		})
	}
}

func TestAnInstanceThatAloneLosesItsCoordinatorStopsBeforeItIsRemoved(t *testing.T) {
	r, redis := newRigWithRedis(t, nil, takesOver)
	// The other removes nobody, so no fence can be what stops the victim.
	target, other := r.Collect(r.Target), r.start(kit.Vars{"BRIDGE_TAKEOVER_AFTER": "10m"})
	victim := r.spawnSuspect(redis)
	r.awaitShared(other, victim.Process)
	flow := r.startCancelledFlow()
	r.awaitFreshDelivery(target)

	victim.loseCoordinator()
	victim.AwaitLog("rejoining the consumer group", "answers another instance and not this one")
	delivered := victim.Metrics().Sum("delaybridge_deliveries_total")
	sleepUntil(time.Now().Add(2 * timely))
	r.wantMetric(victim.Process, int(delivered), "delaybridge_deliveries_total")

	victim.heal()
	r.wantNone("duplicates", kit.Values(repeats(flow.wantKept(target))))
}

func TestAnInstanceWithoutRedisSaysSoAndStaysOutOfTheGroup(t *testing.T) {
	r, redis := newRigWithRedis(t, nil, takesOver)
	survivor := r.start()
	victim := r.spawnSuspect(redis)
	r.awaitShared(survivor, victim.Process)

	victim.redis.Refuse()
	victim.AwaitLog("waiting to join the consumer group", "waiting for Redis")
	if _, reason, err := victim.Get("/readyz"); !strings.Contains(reason, "waiting for Redis") {
		t.Errorf("/readyz says %q, %v", reason, err)
	}
	r.awaitShared(survivor)
	r.wantDelivering()
	r.wantMetric(survivor, 16, "delaybridge_shards_owned")
}

func TestARebalanceDoesNotWaitForAMemberThatIsDead(t *testing.T) {
	for name, restrict := range map[string]func(*kit.KafkaProxy){"new brokers": func(*kit.KafkaProxy) {}, "old brokers": offering(leastVersions)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, takesOver)
			proxy, throughProxy := r.kafkaProxy()
			restrict(proxy)
			bridges := []*kit.Process{r.start(throughProxy), r.Spawn(throughProxy), r.Spawn(throughProxy)}
			r.awaitShared(bridges...)

			bridges[0].Kill()
			bridges[1].Stop()
			bridges[2].AwaitLog(tookOver, instanceID(t, bridges[0]))
			r.wantDelivering()
			r.wantMetric(bridges[2], 1, "delaybridge_takeovers_total")
		})
	}
}

func TestTheOnlyInstanceTakesOverFromItsPredecessor(t *testing.T) {
	inBothModes(t, "killed", func(t *testing.T, mode kit.Option) { newRig(t, takesOver, mode).restartTheOnlyInstance() })
}

func (r *rig) restartTheOnlyInstance() {
	target, bridge := r.Collect(r.Target), r.start()
	flow := r.startCancelledFlow()
	r.awaitFreshDelivery(target)
	finished := r.awaitFinished(time.Now())

	bridge.Kill()
	killedAt, successor := time.Now(), r.Spawn()
	r.awaitEveryShard(target, "afterwards")
	successor.AwaitLog(tookOver, instanceID(r.t, bridge))
	// A group that had emptied would have spent a generation on that, and then kept the successor waiting.
	if joined := successor.AwaitLog("joined the consumer group"); !strings.Contains(joined, `"generation":2,`) {
		r.t.Errorf("the successor did not join the very next generation: %s", joined)
	}
	r.wantRepeatsOnlyBetween(flow.wantKept(target), finished, killedAt)
}

// memberIDs change when an instance is removed from the group, and not when it only rejoins.
func (r *rig) memberIDs() (ids []string) {
	r.t.Helper()
	groups, err := r.Admin.DescribeGroups(r.t.Context(), r.Name)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, member := range groups[r.Name].Members {
		ids = append(ids, member.MemberID)
	}
	slices.Sort(ids)
	return ids
}

func TestNobodyIsTakenForDeadInAnOutage(t *testing.T) {
	for name, harm := range map[string]func(suspect){
		"of Redis":           func(s suspect) { s.redis.Refuse() },
		"of Kafka":           func(s suspect) { s.kafka.Refuse() },
		"of the coordinator": suspect.loseCoordinator,
		"of the machine":     suspect.Pause,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, takesOver)
			target, first := r.Collect(r.Target), r.spawnSuspect(redis)
			first.AwaitReady()
			second := r.spawnSuspect(redis)
			r.awaitShared(first.Process, second.Process)
			flow := r.startCancelledFlow()
			r.awaitFreshDelivery(target)

			members := r.memberIDs()
			harm(first)
			harm(second)
			sleepUntil(time.Now().Add(2 * takeoverAfter))
			if name == "of the coordinator" {
				r.awaitEveryShard(target, "meanwhile")
			}
			// The first to come back finds the other's last sign of life long past.
			first.heal()
			sleepUntil(time.Now().Add(takeoverAfter / 2))
			second.heal()

			r.awaitEveryShard(target, "afterwards")
			r.wantNone("duplicates", kit.Values(repeats(flow.wantKept(target))))
			if now := r.memberIDs(); len(members) != 2 || !slices.Equal(now, members) {
				t.Errorf("the members went from %q to %q", members, now)
			}
		})
	}
}

func TestAThrottledInstanceIsNotTakenForDead(t *testing.T) {
	r, redis := newRigWithRedis(t, nil, takesOver)
	other := r.start()
	throttled := r.spawnSuspect(redis)
	r.awaitShared(other, throttled.Process)

	// Every connection that it has is then unread, as under a quota.
	throttled.kafka.Rewrite(kmsg.Heartbeat, func(reply kmsg.Response) {
		reply.(*kmsg.HeartbeatResponse).ThrottleMillis = int32(3 * takeoverAfter.Milliseconds())
		throttled.kafka.HoldRequests(kmsg.Heartbeat)
	})
	throttled.AwaitMetric(kit.AtLeast(1), "delaybridge_throttled_seconds_total", "kind", "request")
	sleepUntil(time.Now().Add(2 * takeoverAfter))
	throttled.kafka.Rewrite(kmsg.Heartbeat, nil)
	throttled.heal()

	r.wantDelivering()
	r.wantMetric(other, 0, "delaybridge_takeovers_total")
	r.wantMetric(throttled.Process, 1, "delaybridge_generations_total")
}
