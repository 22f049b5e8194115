package producer

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var (
	seeds    = flag.Int("seeds", defaultSeeds(), "how many simulations to run; the odd ones are exactly-once")
	onlySeed = flag.Int("seed", -1, "run this simulation alone")
)

const (
	simShards     = 2
	simPartitions = 2
	simTrust      = 2 * time.Second
	simSession    = 2 * simTrust
	// Requests and faults come for activeFor, and everything has to be done by endsAfter.
	activeFor = 6 * time.Second
	endsAfter = 2 * time.Minute
)

var simStart = time.UnixMilli(1_800_000_000_000)

// world runs schedulers against models of Redis and Kafka, in simulated time.
type world struct {
	random *rand.Rand
	now    time.Time
	agenda []task // by time, from the latest
	// trace is nil unless the run is repeated to show what happened.
	trace *strings.Builder

	redis       redisModel
	kafka       kafkaModel
	journal     journalModel
	exactlyOnce bool
	counted     map[*kafkaio.Message]bool // toward a limit
	instances   []*instance               // the last is the group's member
	requests    []*request
	writes      []write
	events      []delay.Event
	policies    shard.Policies
	sentAt      map[string][]time.Time // by target
	// upsets are the times up to which a fault may repeat what was written.
	upsets      []time.Time
	rollbacks   int
	faults      int
	violation   string
	seen        map[string]bool
	faultsUntil time.Time
}

type task struct {
	at  time.Time
	run func()
}

func (w *world) after(d time.Duration, run func()) {
	t := task{w.now.Add(d), run}
	at, _ := slices.BinarySearchFunc(w.agenda, t, func(a, b task) int { return b.at.Compare(a.at) })
	w.agenda = slices.Insert(w.agenda, at, t)
}

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d)))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// latency is usually short, and now and then long enough to reorder anything.
func (w *world) latency() time.Duration {
	if w.faults > 0 && w.now.Before(w.faultsUntil) && w.oneIn(15) {
		return w.upTo(600 * time.Millisecond)
	}
	return w.upTo(5 * time.Millisecond)
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%9.3f %s\n", w.now.Sub(simStart).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) violate(format string, args ...any) {
	w.logf("VIOLATION: "+format, args...)
	w.violation = cmp.Or(w.violation, fmt.Sprintf(format, args...))
}

func simulate(seed int, trace *strings.Builder) *world {
	w := &world{random: rand.New(rand.NewPCG(uint64(seed), 1)), now: simStart, trace: trace, seen: make(map[string]bool), faultsUntil: simStart.Add(activeFor)}
	w.redis, w.kafka = newRedisModel(w), newKafkaModel(w)
	w.journal, w.exactlyOnce = journalModel{world: w}, seed%2 == 1
	w.sentAt, w.counted = make(map[string][]time.Time), make(map[*kafkaio.Message]bool)
	w.startInstance()
	for range 10 + w.random.IntN(40) {
		w.after(w.upTo(activeFor/2), w.sendRequest)
	}
	w.faults = w.random.IntN(6)
	for range w.faults {
		w.after(w.upTo(activeFor), w.inflictFault)
	}
	for range w.random.IntN(4) {
		w.after(w.upTo(activeFor/2), w.steer)
	}
	w.redis.runIntake()

	for w.violation == "" && !w.atRest() {
		if w.now.Sub(simStart) > endsAfter {
			w.violate("delivery is stuck")
		}
		next := w.agenda[len(w.agenda)-1]
		w.agenda, w.now = w.agenda[:len(w.agenda)-1], next.at
		next.run()
	}
	if w.violation == "" {
		w.checkNothingLost()
		w.checkEvents()
	}
	return w
}

func (w *world) atRest() bool {
	return w.now.After(w.faultsUntil) && w.redis.isDrained() &&
		!slices.ContainsFunc(w.instances, func(in *instance) bool { return !in.ended && in.scheduler.bytes != 0 })
}

func (w *world) inflictFault() {
	member, lasts := w.instances[len(w.instances)-1], w.upTo(2*simSession)
	switch roll := w.random.IntN(12); {
	case w.exactlyOnce && roll < 1:
		w.logf("commits get no answer for %s", lasts/4)
		w.journal.unsureUntil = w.now.Add(lasts / 4)
	case w.exactlyOnce && roll < 2 && w.oneIn(2):
		w.kafka.harm(kafkaio.TopicPartition{Topic: journalTopic, Partition: w.random.Int32N(simShards)}, pick(w, failing, silent, acksLost), lasts)
	case roll < 4:
		w.kafka.harm(kafkaio.TopicPartition{Topic: pick(w, "a", "a", "b", deadTopic), Partition: w.random.Int32N(simPartitions)}, pick(w, failing, silent, acksLost), lasts)
	case roll < 5:
		w.kafka.hide(pick(w, "a", "b", deadTopic), lasts)
	case roll < 6:
		w.redis.stallIntake(lasts)
	case roll < 7:
		w.redis.planRollback()
	case member.leaving:
	case roll < 9:
		member.stop()
	case roll < 10:
		member.crash()
	default:
		member.pause(lasts)
	}
	w.faultsUntil = w.now.Add(max(lasts+simSession, w.faultsUntil.Sub(w.now)))
}

// steer pauses a target for a while, or changes its limit.
func (w *world) steer() {
	target := pick(w, "a", "a", "b")
	change := func(p shard.Policy) {
		w.policies, _ = w.policies.Merge(shard.Policies{target: p})
		w.logf("%s now has %+v", target, w.policies[target])
	}
	if w.oneIn(2) {
		change(shard.Policy{Rate: pick(w, 0, 3, 10, 200.0), RateAt: w.now.UnixMilli()})
		return
	}
	change(shard.Policy{Paused: true, PausedAt: w.now.UnixMilli()})
	w.after(time.Millisecond+w.upTo(activeFor), func() { change(shard.Policy{PausedAt: w.now.UnixMilli() + 1}) })
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// The race detector makes a simulation many times slower, and finds nothing in one goroutine.
func defaultSeeds() int {
	if kit.RaceDetector() {
		return 100
	}
	return 2000
}

func TestTheSchedulerKeepsThePromisesInAnyOrderOfEvents(t *testing.T) {
	t.Parallel()
	first, last := 0, *seeds-1
	if *onlySeed >= 0 {
		first, last = *onlySeed, *onlySeed
	}
	seen := make(map[string]int)
	for seed := first; seed <= last; seed++ {
		w := simulate(seed, nil)
		if w.violation != "" {
			var trace strings.Builder
			simulate(seed, &trace)
			t.Fatalf("seed %d: %s\n%s\nRun it alone with -seed=%[1]d", seed, w.violation, &trace)
		}
		for what, met := range w.seen {
			if met {
				seen[what]++
			}
		}
	}
	t.Log("runs that met each case:", seen)
	for _, what := range []string{
		"set aside", "held", "fenced", "aborted", "write held back", "skipped", "dead letter", "duplicate", "cancel won", "loop barred",
		"caught up", "limit reached", "expired in Redis", "expired in a pause", "expired unsure",
		"trial line", "transaction aborted", "commit unknown", "in doubt", "finished from the journal",
		"cancelled", "not-pending", "uncertain",
	} {
		if seen[what] == 0 && last-first > 500 {
			t.Errorf("no run met the case %q, so it is untested", what)
		}
	}
}

func TestASimulationRepeatsExactly(t *testing.T) {
	t.Parallel()
	for seed := range 20 {
		var first, second strings.Builder
		simulate(seed, &first)
		if simulate(seed, &second); first.String() != second.String() || first.Len() == 0 {
			t.Fatalf("seed %d ran in two ways", seed)
		}
	}
}
