package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func (r *rig) cancelAll(label string) *kgo.Record {
	return &kgo.Record{Topic: r.Requests, Headers: kit.Headers("delay-action", "cancel-all", "delay-label", label)}
}

func (r *rig) wantNoIndexLeft() {
	r.t.Helper()
	if keys := r.Redis().Keys(r.t.Context(), r.Name+":*:labels").Val(); len(keys) > 0 {
		r.t.Errorf("the index of labels is left in %q", keys)
	}
}

// The sweep cannot have got far when they fall due, so delivery has to look for itself.
func TestCancelAllStopsEveryEarlierScheduleWithTheLabelAndNoOther(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode kit.Option) {
		r := newRig(t, mode)
		stopped, others, later := family("stopped", sized(5000, 100_000)), family("other", 64), family("later", 64)
		r.spread(stopped, 0, func(value string) *kgo.Record {
			if strings.HasSuffix(value, "7") {
				return r.Request(value, "delay-for", "0", "delay-label", "user:42")
			}
			return r.named(value, "delay-for", "0", "delay-label", " tenant:9 ,user:42")
		})
		r.schedule(others, "delay-for", "0", "delay-label", "user:4, user:420, tenant:9")
		r.Produce(r.named("loop", "delay-every", "1h", "delay-label", "user:42"))
		sleepUntil(time.Now().Add(5 * time.Millisecond))
		cancel := r.cancelAll("user:42")
		r.Produce(cancel)
		sleepUntil(time.Now().Add(5 * time.Millisecond))
		r.schedule(later, "delay-for", "0", "delay-label", "user:42")

		bridge := r.start()
		r.awaitEventsFinished()
		r.wantOnce(r.Collect(r.Target).All(), slices.Concat(others, later))
		awaitPending(bridge, 0)
		r.wantNoIndexLeft()
		log := r.CollectEvents()
		told := log.Read(log.All(), func(e delay.Event) bool { return e.Kind == delay.EventCancelled && e.Cause == kit.SourceOf(cancel) })
		if len(told) != len(stopped)+1 {
			t.Errorf("%d of %d have their event", len(told), len(stopped)+1)
		}
		r.wantMetric(bridge, 1, "delaybridge_requests_total", "action", "cancel-all")
	})
}

func TestCancelAllHoldsThroughARebuild(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, kit.WithVars(kit.Vars{"BRIDGE_SNAPSHOT_EVERY": "2s"}))
	bridge, stopped, kept := r.start(), family("stopped", 500), family("kept", 64)
	r.schedule(stopped, "delay-for", "1h", "delay-label", "a")
	r.schedule(kept, "delay-for", "1h", "delay-label", "b")
	awaitPending(bridge, len(stopped)+len(kept))
	bridge.AwaitMetric(kit.AtLeast(32), "delaybridge_snapshots_total")
	r.Produce(r.cancelAll("a"))
	awaitPending(bridge, len(kept))

	redis.Do("flushall")
	bridge.AwaitLog("rebuild finished")
	awaitPending(bridge, len(kept))
	r.Produce(r.cancelAll("b")) // so the index is back
	awaitPending(bridge, 0)
	r.wantNoIndexLeft()
}

func TestAReplacementTakesItsScheduleOutOfItsFormerLabels(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	bridge := r.start()
	r.Produce(r.named("moved", "delay-for", "1h", "delay-label", "a"), r.named("stays", "delay-for", "1h", "delay-label", "a"))
	awaitPending(bridge, 2)
	r.Produce(r.named("moved", "delay-for", "1h", "delay-label", "b"), r.cancelAll("a"))
	awaitPending(bridge, 1)
	r.Produce(r.Cancel("moved"))
	awaitPending(bridge, 0)
	r.wantNoIndexLeft()
}

func TestCancelAllFreesAFullRedis(t *testing.T) {
	t.Parallel()
	r, _ := newRigWithRedis(t, []string{"maxmemory 6mb", "maxmemory-policy noeviction"})
	bridge := r.start()
	r.spread(family("big", 8000), 0, func(id string) *kgo.Record {
		return r.Request(strings.Repeat("x", 900), "delay-id", id, "delay-for", "1h", "delay-label", "flood")
	})
	bridge.AwaitLog("Redis is full")
	r.Produce(r.cancelAll("flood"), r.Request("after", "delay-for", "0"))
	r.Collect(r.Target).AwaitValue("after")
	awaitPending(bridge, 0)
}

func TestEnsureLeavesALoopAloneUntilItChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start()
	target, log := r.Collect(r.Target), r.CollectEvents()
	ensure := func(every string, n int) *kgo.Record {
		return r.named("job", "delay-action", "ensure", "delay-every", every, "traceparent", fmt.Sprint(n))
	}
	first, sent := ensure("1s", 0), 1
	r.Produce(first)
	// Each would put the loop off, if it replaced it.
	kit.Eventually(t, "the loop to fire twice", func() bool {
		r.Produce(ensure("1000ms", sent))
		sent++
		sleepUntil(time.Now().Add(100 * time.Millisecond))
		return len(target.SoFar()) >= 2
	})
	r.Produce(ensure("1h", 0))
	r.awaitEventsFinished()
	r.wantNone("from a later request", valuesWhere(target.All(), func(d kit.Delivery) bool { return d.Header("delayed-source") != kit.SourceOf(first) }))
	counts := make(map[delay.EventKind]int)
	for _, kind := range kit.Kinds(log.Read(log.All(), nil)) {
		counts[kind]++
	}
	if counts[delay.EventIgnored] != sent-1 || counts[delay.EventReplaced] != 1 {
		t.Errorf("%d requests gave the events %v", sent+1, counts)
	}
}

func TestEnsureIsJudgedByTimestampsAlsoInARebuild(t *testing.T) {
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, producerTimestamps, kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "1h"}))
	began := time.Now().Add(-5 * time.Minute).Truncate(time.Second)
	at := func(seconds int, partition int32, record *kgo.Record) *kgo.Record {
		record.Timestamp, record.Partition = began.Add(time.Duration(seconds)*time.Second), partition
		return record
	}
	ensure := func(id string, headers ...string) *kgo.Record {
		return r.named(id, append(headers, "delay-action", "ensure")...)
	}
	past := kit.Millis(began.Add(-time.Hour))
	r.Produce(
		// The last request comes while this one is pending.
		at(0, 0, r.named("again", "delay-for", "200s")), at(0, 0, ensure("skips", "delay-until", past, "delay-every", "40m", "delay-times", "3")),
		at(0, 0, ensure("spent", "delay-until", past)),
		at(0, 0, r.named("differs", "delay-for", "1h")), at(1, 0, ensure("differs", "delay-until", past)),
		at(1, 0, ensure("cancelled", "delay-for", "1h")), at(2, 0, r.Cancel("cancelled")), at(3, 0, ensure("cancelled", "delay-for", "1h")),
		at(3, 0, ensure("afresh", "delay-for", "10s")), at(20, 0, ensure("afresh", "delay-for", "10s")),
		at(20, 0, ensure("shielded", "delay-for", "1h")), at(30, 0, ensure("shielded", "delay-for", "1h")),
		at(190, 0, ensure("again", "delay-for", "200s")))
	bridge := r.start()
	r.AwaitCommitted()
	r.Produce(at(25, 1, r.Cancel("shielded")))
	for range 2 {
		r.awaitEventsFinished()
		awaitPending(bridge, 3)
		for id, want := range map[string]string{"skips": `"run":3`, "cancelled": "/0/7", "shielded": "/0/1"} {
			if _, body, _ := bridge.Get("/api/v1/schedules/" + id); !strings.Contains(body, want) {
				t.Errorf("%s is %s, want %s in it", id, body, want)
			}
		}
		r.wantOnce(r.Collect(r.Target).All(), []string{"again", "afresh"})
		redis.Do("flushall")
		bridge.AwaitLog("rebuild finished")
	}
}
