//go:build chaos

package chaos

import (
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
)

// faultKind is one way to harm the rig. Its harm is mended by the time inflict returns.
type faultKind struct {
	name  string
	cause checker.Cause
	// weight is how many of it a hundred faults hold.
	weight int
	// The fault lasts from shortest to longest, not counting the time that a server takes to start.
	shortest, longest time.Duration
	inflict           func(r *rig, victim *node, length time.Duration)
}

const second = time.Second

var faultKinds = []faultKind{
	{"kill -9", checker.Crash, 16, 0, second, kill},
	{"short pause", checker.Harmless, 11, second / 10, second, pause},
	{"long pause", checker.LongPause, 9, sessionTimeout + second/2, sessionTimeout + 2*second, pause},
	{"graceful restart", checker.Harmless, 15, 0, second, restart},
	{"graceful restart of all", checker.Harmless, 3, second, 2 * second, restartAll},
	{"Kafka acknowledgements lost", checker.LostAck, 9, second / 10, second / 2, loseKafkaAcks},
	{"Kafka cut off", checker.LostAck, 6, second / 2, sessionTimeout + second, cutOffKafka},
	{"fetches held", checker.Harmless, 5, 2 * second, 3 * second, holdFetches},
	{"Redis replies lost", checker.Harmless, 8, second / 10, second, loseRedisReplies},
	{"Redis cut off", checker.Harmless, 4, second, 3 * second, cutOffRedis},
	{"broker restart", checker.LostAck, 1, 0, 0, restartBroker},
	{"broker kill -9", checker.LostAck, 2, 0, 0, killBroker},
	{"Redis restart with its data", checker.Harmless, 3, 0, second, restartRedis},
	{"Redis restart, empty", checker.RedisLoss, 2, 0, second, killRedis},
	{"Redis flush", checker.RedisLoss, 2, 0, 0, flushRedis},
	{"Redis old snapshot", checker.RedisLoss, 4, 0, 0, restoreRedis},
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

// loseKafkaAcks lets the broker append what the victim publishes, and drops the answers.
func loseKafkaAcks(_ *rig, victim *node, length time.Duration) {
	victim.toKafka.HoldReplies(kmsg.Produce)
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

func restartBroker(r *rig, _ *node, _ time.Duration) { r.kafka.Node(1).Restart() }

func killBroker(r *rig, _ *node, _ time.Duration) {
	r.kafka.Kill()
	r.kafka.Start()
}

func restartRedis(r *rig, _ *node, length time.Duration) {
	r.redis.Stop() // it saves on SIGTERM
	time.Sleep(length)
	r.redis.Start()
	if err := os.Remove(filepath.Join(r.redis.Dir, "dump.rdb")); err != nil {
		r.t.Fatalf("remove the dump, which the next start would load: %v", err)
	}
}

func killRedis(r *rig, _ *node, length time.Duration) {
	r.redis.Kill()
	time.Sleep(length)
	r.redis.Start()
}

func flushRedis(r *rig, _ *node, _ time.Duration) { r.redis.Do("flushall", "async") }

func restoreRedis(r *rig, _ *node, _ time.Duration) { r.redis.Restore(r.snapshot) }
