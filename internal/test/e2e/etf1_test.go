package e2e

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// An etf1Topic is a schedules topic as that scheduler's manual sets one up.
type etf1Topic struct {
	env  *kit.Env
	name string
}

func newETF1Topic(env *kit.Env) etf1Topic {
	name := env.CreateTopic(env.Topic("schedules"), 3, kit.TopicConfig{"cleanup.policy": "compact", "retention.ms": "-1"})
	env.Vars["BRIDGE_ETF1_TOPICS"] = name
	return etf1Topic{env, name}
}

// schedule builds a request on partition 0. Its headers come first, and so win.
func (s etf1Topic) schedule(id, value string, due time.Time, headers ...string) *kgo.Record {
	headers = append(headers, "scheduler-epoch", strconv.FormatInt(due.Unix(), 10), "scheduler-target-topic", s.env.Target)
	return &kgo.Record{Topic: s.name, Key: []byte(id), Value: []byte(value), Headers: kit.Headers(headers...)}
}

func (s etf1Topic) tombstone(id string) *kgo.Record {
	return &kgo.Record{Topic: s.name, Key: []byte(id)}
}

func (s etf1Topic) finalRecords(t *testing.T, topic string) []kit.Delivery {
	t.Helper()
	s.env.AwaitCommitted(s.name)
	return finalRecords(t, s.env, topic)
}

func stamped(at time.Time, record *kgo.Record) *kgo.Record {
	record.Timestamp = at
	return record
}

func TestAnETF1DeliveryLooksAsThatSchedulersDid(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	schedules := newETF1Topic(env)
	inprocess.Start(env)
	sent, due := time.Now().Add(-time.Hour), time.Now().Add(2*time.Second).Truncate(time.Second)
	request := stamped(sent, schedules.schedule("vid1-online", "video 1", due, "scheduler-target-key", "vid1", "delay-for", "1h"))
	env.Produce(request, schedules.schedule("keyless", "", due), env.Request("native", "delay-for", "0"))

	got := schedules.finalRecords(t, env.Target)
	expectValuesInAnyOrder(t, got, "video 1", "", "native")
	expectNotEarly(t, got...)
	want := append(request.Headers, kit.Headers(
		"scheduler-timestamp", strconv.FormatInt(sent.Unix(), 10), "scheduler-key", "vid1-online", "scheduler-topic", schedules.name,
		"delayed-id", "vid1-online", "delayed-due", kit.Millis(due), "delayed-run", "1", "delayed-source", kit.SourceOf(request))...)
	for _, d := range got {
		switch d.Header("scheduler-key") {
		case "vid1-online":
			if string(d.Key) != "vid1" || !reflect.DeepEqual(d.Headers, want) {
				t.Errorf("key %q with headers\n%q, want\n%q", d.Key, d.Headers, want)
			}
		case "keyless":
			if d.Key != nil || d.Value == nil {
				t.Errorf("key = %#v and value = %#v, want null and empty", d.Key, d.Value)
			}
		}
	}
}

func TestETF1DeliveriesArePlacedByTheirOwnPartitioner(t *testing.T) {
	t.Parallel()
	const partitions = 7
	for name, c := range map[string]struct {
		vars  kit.Vars
		place func(key []byte) int
	}{
		"crc32 by default": {
			kit.Vars{"BRIDGE_PARTITIONER": "murmur2"},
			func(key []byte) int { return int(crc32.ChecksumIEEE(key) % partitions) },
		},
		"as Java does": {
			kit.Vars{"BRIDGE_PARTITIONER": "crc32", "BRIDGE_ETF1_PARTITIONER": "murmur2_random"},
			func(key []byte) int {
				return kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, partitions)
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := kit.New(t)
			schedules, target := newETF1Topic(env), env.CreateTopic(env.Topic("wide"), partitions, nil)
			inprocess.Start(env, c.vars)
			keys := numbered("video", 30)
			for _, key := range keys {
				env.Produce(schedules.schedule("id-"+key, key, time.Now(), "scheduler-target-topic", target, "scheduler-target-key", key))
			}
			got := schedules.finalRecords(t, target)
			expectValuesInAnyOrder(t, got, keys...)
			for _, d := range got {
				if want := c.place(d.Key); int(d.Partition) != want {
					t.Errorf("%s is on partition %d, want %d", d.Key, d.Partition, want)
				}
			}
		})
	}
}

func TestOnOneETF1PartitionTheOffsetOutranksACopiedTimestamp(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	schedules := newETF1Topic(env)
	now, old := time.Now(), time.Now().Add(-48*time.Hour)
	env.Produce(
		stamped(now, schedules.schedule("replaced", "first", now)), stamped(old, schedules.schedule("replaced", "second", now)),
		stamped(now, schedules.tombstone("retried")), stamped(old, schedules.schedule("retried", "retry", now)),
		stamped(now, schedules.schedule("cancelled", "never", now)), stamped(old, schedules.tombstone("cancelled")))
	inprocess.Start(env)
	expectValuesInAnyOrder(t, schedules.finalRecords(t, env.Target), "second", "retry")
}

func TestTakingOverAnETF1TopicFiresNothingThatAlreadyFired(t *testing.T) {
	t.Parallel()
	for _, guard := range []string{"30s", "0"} {
		t.Run("guard "+guard, func(t *testing.T) {
			t.Parallel()
			env := kit.New(t)
			schedules := newETF1Topic(env)
			// Tombstones come long after their requests: on the same partition, or on the one
			// that another partitioner chose, which is shorter or longer.
			const fired = 30_000
			sent, due := time.Now().Add(-72*time.Hour), time.Now().Add(-48*time.Hour)
			var requests, tombstones []*kgo.Record
			for i := range fired {
				id := fmt.Sprintf("fired-%d", i)
				requests = append(requests, kit.OnPartition(int32(i%2), stamped(sent, schedules.schedule(id, id, due))))
				tombstones = append(tombstones, kit.OnPartition(int32(i%3), stamped(due, schedules.tombstone(id))))
			}
			env.Produce(schedules.schedule("overdue", "overdue", due))
			env.Produce(requests...)
			env.Produce(tombstones...)
			env.Produce(kit.OnPartition(1, schedules.schedule("fired-2", "scheduled again", time.Now().Add(2*time.Second))))

			bridge := inprocess.Start(env, kit.Vars{"BRIDGE_CANCEL_GUARD": guard})
			expectValuesInAnyOrder(t, schedules.finalRecords(t, env.Target), "overdue", "scheduled again")
			// The bridge writes no tombstones, so its own deliveries must not come back either.
			bridge.Restart()
			expectValuesInAnyOrder(t, schedules.finalRecords(t, env.Target), "overdue", "scheduled again")
		})
	}
}

func TestAnETF1TopicCanBeAddedToARunningDeployment(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env, kit.Vars{"BRIDGE_CANCEL_GUARD": "0"})
	env.Produce(env.Request("native", "delay-for", "0"))
	awaitPending(t, env, 0)
	bridge.Stop()

	schedules, due := newETF1Topic(env), time.Now().Add(-time.Hour)
	var requests, tombstones []*kgo.Record
	for _, id := range numbered("fired", 20_000) {
		requests, tombstones = append(requests, schedules.schedule(id, id, due)), append(tombstones, schedules.tombstone(id))
	}
	env.Produce(requests...)
	env.Produce(append(tombstones, schedules.schedule("overdue", "overdue", due))...)
	inprocess.Start(env, kit.Vars{"BRIDGE_CANCEL_GUARD": "0"})
	expectValues(t, schedules.finalRecords(t, env.Target), "native", "overdue")
}

func TestABadETF1RequestIsALetterInThatDialectsWords(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	schedules := newETF1Topic(env)
	inprocess.Start(env)
	env.Produce(schedules.schedule("a", "bad", time.Now(), "scheduler-epoch", "tomorrow"))
	letters := schedules.finalRecords(t, env.DeadLetters)
	expectValues(t, letters, "bad")
	expectLetter(t, letters[0], "bad-value", `scheduler-epoch "tomorrow"`, "Unix seconds")
}

func TestANativeRequestReplacesOrCancelsAnETF1One(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	schedules := newETF1Topic(env)
	inprocess.Start(env)
	sent, due := time.Now().Add(-time.Minute), time.Now().Add(time.Hour)
	env.Produce(stamped(sent, schedules.schedule("a", "old", due)), stamped(sent, schedules.schedule("b", "old", due)))
	env.AwaitCommitted(schedules.name)
	env.Produce(env.Request("new", "delay-id", "a", "delay-for", "0"), env.Cancel("b"))
	expectValues(t, schedules.finalRecords(t, env.Target), "new")
}
