//go:build chaos

package chaos

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
)

// faultKind is one way to harm the rig. Its harm is fixed by the time inflict returns.
type faultKind struct {
	name  string
	cause checker.Cause
	// hindrance is a KafkaFault for an ambush too, which holds its victim's traffic.
	hindrance checker.Hindrance
	// weight is how many of it a hundred faults hold.
	weight int
	// The fault lasts from shortest to longest, not counting the time that a server takes to start.
	shortest, longest time.Duration
	inflict           func(r *rig, victim *node, length time.Duration)
}

const second = time.Second

// The kinds that the run asks about by name.
const (
	keysLost       = "Redis keys lost"
	laneLost       = "Redis lane lost"
	redisFull      = "Redis full"
	repliesLost    = "Redis replies lost"
	redisRestarted = "Redis restart with its data"
	snapshotKilled = "kill -9 in a snapshot"
	restoreKilled  = "Redis flush, kill -9 in the restore"
)

var faultKinds = []faultKind{
	{"kill -9", checker.Crash, checker.Unhindered, 11, 0, second, kill},
	{snapshotKilled, checker.Crash, checker.KafkaFault, 4, 0, second, killInSnapshot},
	{"short pause", checker.Harmless, checker.Freeze, 9, second / 10, takeoverAfter / 2, pause},
	{"long pause", checker.Expulsion, checker.Freeze, 7, takeoverAfter, sessionTimeout + 2*second, pause},
	{"graceful restart", checker.Harmless, checker.Unhindered, 11, 0, second, restart},
	{"graceful restart of all", checker.Harmless, checker.Unhindered, 3, second, 2 * second, restartAll},
	{"Kafka acknowledgements lost", checker.Harmless, checker.KafkaFault, 7, second / 10, second / 2, loseKafkaAcks},
	{"Kafka cut off", checker.Harmless, checker.KafkaFault, 4, second / 5, takeoverAfter / 3, cutOffKafka},
	{"Kafka cut off for long", checker.Expulsion, checker.KafkaFault, 2, takeoverAfter, sessionTimeout + 2*second, cutOffKafka},
	{"fetches held", checker.Harmless, checker.Unhindered, 5, 2 * second, 3 * second, holdFetches},
	{repliesLost, checker.Harmless, checker.Unhindered, 6, second / 10, takeoverAfter / 3, loseRedisReplies},
	{"Redis cut off", checker.Expulsion, checker.Unhindered, 4, second, 3 * second, cutOffRedis},
	{redisFull, checker.Harmless, checker.Unhindered, 5, 3 * second, 6 * second, fillRedis},
	{"broker restart", checker.Harmless, checker.KafkaFault, 1, 0, 0, restartBroker},
	{"broker kill -9", checker.Harmless, checker.KafkaFault, 2, 0, 0, killBroker},
	{redisRestarted, checker.Harmless, checker.Unhindered, 3, 0, second, restartRedis},
	{"Redis restart, empty", checker.RedisLoss, checker.Unhindered, 2, 0, second, killRedis},
	{"Redis flush", checker.RedisLoss, checker.Unhindered, 2, 0, 0, flushRedis},
	{"Redis old copy", checker.RedisLoss, checker.Unhindered, 4, 0, 0, restoreRedis},
	{keysLost, checker.RedisLoss, checker.Unhindered, 3, 0, 0, loseKeys},
	{laneLost, checker.RedisLoss, checker.Unhindered, 2, 0, 0, loseLane},
	{restoreKilled, checker.RedisLoss, checker.KafkaFault, 3, 0, second, killInRestore},
}

func kill(_ *rig, victim *node, length time.Duration) {
	victim.Kill()
	time.Sleep(length)
	victim.Start()
}

func pause(_ *rig, victim *node, length time.Duration) {
	victim.Pause()
	time.Sleep(length)
	victim.Resume()
}

func restart(_ *rig, victim *node, length time.Duration) {
	victim.stop()
	time.Sleep(length)
	victim.Start()
}

func restartAll(r *rig, _ *node, length time.Duration) {
	for _, n := range r.nodes {
		n.stop()
	}
	time.Sleep(length)
	for _, n := range r.nodes {
		n.Start()
	}
}

// loseKafkaAcks lets the broker append what the victim publishes, or commit it, and drops the answers.
func loseKafkaAcks(r *rig, victim *node, length time.Duration) {
	victim.toKafka.HoldReplies(kmsg.EndTxn)
	if r.random.IntN(2) == 0 || r.env.Vars["BRIDGE_DELIVERY"] != "exactly-once" {
		victim.toKafka.HoldReplies(kmsg.Produce)
	}
	time.Sleep(length)
	victim.toKafka.Cut()
	victim.toKafka.Heal()
}

func cutOffKafka(_ *rig, victim *node, length time.Duration) {
	victim.toKafka.Refuse()
	time.Sleep(length)
	victim.toKafka.Heal()
}

// holdFetches stalls the victim's intake and nothing else, so only the guard stops delivery.
func holdFetches(_ *rig, victim *node, length time.Duration) {
	victim.toKafka.HoldReplies(kmsg.Fetch)
	time.Sleep(length)
	victim.toKafka.Heal()
}

// loseRedisReplies lets Redis run the victim's scripts, and drops the answers.
func loseRedisReplies(_ *rig, victim *node, length time.Duration) {
	victim.toRedis.HangReplies()
	time.Sleep(length)
	victim.toRedis.Cut()
	victim.toRedis.Heal()
}

func cutOffRedis(_ *rig, victim *node, length time.Duration) {
	victim.toRedis.Refuse()
	time.Sleep(length)
	victim.toRedis.Heal()
}

func restartBroker(r *rig, _ *node, _ time.Duration) { r.anyBroker().Restart() }

func killBroker(r *rig, _ *node, _ time.Duration) {
	r.anyBroker().Kill()
	r.kafka.Start()
}
