package faults

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var exactlyOnce = kit.WithVars(kit.Vars{"BRIDGE_DELIVERY": "exactly-once", "BRIDGE_SESSION_TIMEOUT": "4s"})

func (r *rig) journal() string { return r.Requests + ".state.journal" }

// mixedWork is a flow, loops and refused requests, of which each occurrence and letter has to arrive once.
type mixedWork struct {
	*rig
	target, letters *kit.Collector
	flow            *flow
	loops           []string
}

func (r *rig) startMixedWork() *mixedWork {
	w := &mixedWork{rig: r, target: r.Collect(r.Target), letters: r.Collect(r.DeadLetters), loops: family("loop", 16)}
	r.schedule(w.loops, "delay-every", "100ms", "delay-missed", "all")
	w.flow = r.startFlow(sized(200, 1000), func(i int, value string) *kgo.Record {
		headers := []string{"delay-for", strconv.Itoa(i*37%1000) + "ms"}
		switch i % 10 {
		case 0:
			headers[1] = "never"
		case 1, 2, 3, 4:
			headers = append(headers, "delay-id", value)
		}
		return kit.OnPartition(int32(i%partitions), r.Request(value, headers...))
	})
	r.awaitFreshDelivery(w.target)
	return w
}

func (w *mixedWork) wantExactlyOnce() {
	w.t.Helper()
	w.awaitFreshDelivery(w.target)
	w.cancel(w.loops)
	sent := w.flow.drain()
	got := append(w.target.All(), w.letters.All()...)
	w.wantOnce(got, append(sent, w.loops...))
	w.wantEveryRun(got, w.loops)
}

func TestExactlyOnceThroughAKillBetweenTheCommitAndRedis(t *testing.T) {
	t.Parallel()
	r := newRig(t, exactlyOnce)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	work := r.startMixedWork()
	for _, held := range []kmsg.Key{kmsg.EndTxn, kmsg.Produce} {
		proxy.HoldReplies(held)
		proxy.AwaitHeldReply(held)
		bridge.Kill()
		proxy.Heal()
		bridge.Start()
		r.awaitFreshDelivery(work.target)
	}
	work.wantExactlyOnce()
	bridge.AwaitLog("the journal shows deliveries that Redis had not recorded")
}

func TestExactlyOnceThroughLostAcknowledgementsAndACommitWithNoAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, exactlyOnce)
	proxy, throughProxy := r.kafkaProxy()
	bridge := r.start(throughProxy)
	target, flow := r.Collect(r.Target), r.startOrderedFlow(500)
	for _, held := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
		r.awaitFreshDelivery(target)
		proxy.HoldReplies(held)
		proxy.AwaitHeldReply(held)
		proxy.Cut()
		proxy.Heal()
	}
	r.awaitFreshDelivery(target)
	proxy.HoldReplies(kmsg.EndTxn)
	bridge.AwaitLog("the journal shows deliveries that Redis had not recorded")
	proxy.Heal()
	r.awaitFreshDelivery(target)
	sent := flow.drain()
	r.wantInOrder(target.All(), sent)
}

func TestExactlyOnceThroughAFrozenInstanceThatWakes(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	r := newRig(t, exactlyOnce)
	proxy, throughProxy := r.kafkaProxy()
	sleeper, other := r.start(throughProxy), r.start()
	r.awaitShared(sleeper, other)
	work := r.startMixedWork()
	// It sleeps with a transaction open, and wakes to find that all of it was acknowledged.
	proxy.HoldReplies(kmsg.Produce)
	proxy.AwaitHeldReply(kmsg.Produce)
	sleeper.Pause()
	proxy.Heal()
	r.awaitShared(other)
	r.awaitFreshDelivery(work.target)
	sleeper.Resume()
	r.awaitShared(sleeper, other)
	work.wantExactlyOnce()
}

func TestExactlyOnceThroughEveryLossOfRedis(t *testing.T) {
	t.Parallel()
	for name, vars := range map[string]kit.Vars{"with fresh snapshots": {"BRIDGE_SNAPSHOT_EVERY": "2s"}, "with old ones": nil} {
		t.Run(name, func(t *testing.T) {
			if vars == nil {
				onlyInFull(t)
			}
			t.Parallel()
			r, redis := newRigWithRedis(t, nil, exactlyOnce, kit.WithVars(vars))
			bridge := r.start()
			work := r.startMixedWork()
			old := redis.Snapshot()
			for _, lose := range []func(){
				func() { redis.Restore(old) },
				func() { redis.Do("flushall") },
				func() { redis.Restore(redis.Snapshot()) },
				func() { bridge.Kill(); redis.Do("flushall"); bridge.Start() },
			} {
				r.awaitFreshDelivery(work.target)
				lose()
			}
			work.wantExactlyOnce()
		})
	}
}

// No mark can cover a part of what is due in one millisecond.
func TestExactlyOnceWhenRedisIsLostInTheMiddleOfAHerd(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	r, redis := newRigWithRedis(t, nil, exactlyOnce)
	proxy, throughProxy := r.kafkaProxy()
	bridge, target := r.start(throughProxy), r.Collect(r.Target)
	herd, due := family("herd", 200_000), kit.Millis(time.Now())
	bridge.Stop()
	r.schedule(herd, "delay-until", due)
	bridge.Start()
	target.Await(len(herd) / 4)
	proxy.Hang()
	redis.Do("flushall")
	proxy.Heal()
	r.awaitFinished(time.Now())
	r.wantOnce(target.All(), herd)
}

func TestAnOpenTransactionEndsByItselfIfNoInstanceIsLeft(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	r := newRig(t, exactlyOnce)
	proxy, throughProxy := r.kafkaProxy()
	bridge, target := r.start(throughProxy), r.Collect(r.Target)
	proxy.HoldReplies(kmsg.Produce)
	r.Produce(r.Request("open", "delay-for", "0"))
	kit.Eventually(t, "the record to be written", func() bool { return r.EndOffsets(r.Target)[0] > 0 })
	bridge.Kill()
	r.Produce(&kgo.Record{Topic: r.Target, Value: []byte("behind it")})
	if got := target.Await(1); len(got) != 1 || string(got[0].Value) != "behind it" {
		t.Errorf("the consumer got %q", kit.Values(got))
	}
}

func TestTheModeChangesByARollingRestart(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	r := newRig(t)
	bridges := []*kit.Process{r.start(), r.start()}
	work := r.startMixedWork()
	for _, mode := range []string{"exactly-once", "at-least-once", "exactly-once"} {
		for _, bridge := range bridges {
			bridge.Vars["BRIDGE_DELIVERY"] = mode
			bridge.Restart()
			r.awaitShared(bridges...)
		}
		r.awaitFreshDelivery(work.target)
	}
	work.wantExactlyOnce()
}

func TestRefusedRecordsAndASilentTargetSpoilNoOtherTransactionForLong(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	r := newRig(t, exactlyOnce)
	strict := r.CreateTopic(r.Topic("strict"), 1, kit.TopicConfig{"cleanup.policy": "compact"})
	silent := r.CreateTopic(r.Topic("silent"), 1, nil)
	silentID := func() kadm.TopicID {
		topics, err := r.Admin.ListTopics(t.Context(), silent)
		if err != nil {
			t.Fatal(err)
		}
		return topics[silent].ID
	}()
	proxy, throughProxy := r.kafkaProxy()
	proxy.Rewrite(kmsg.Produce, func(reply kmsg.Response) {
		for _, topic := range reply.(*kmsg.ProduceResponse).Topics {
			if topic.Topic == silent || topic.TopicID == silentID {
				topic.Partitions[0].ErrorCode = 20 // too few replicas have it
			}
		}
	})
	bridge, target := r.start(throughProxy), r.Collect(r.Target)
	healthy, unanswered := r.startOrderedFlow(200), r.startOrderedFlow(50, "delay-target", silent)
	mixed := r.startFlow(50, func(i int, value string) *kgo.Record {
		request := r.Request(value, "delay-for", "0", "delay-target", strict)
		if i%10 != 0 {
			request.Key = []byte(value) // a compacted topic refuses the others
		}
		return request
	})
	letters := r.Collect(r.DeadLetters)
	letters.Await(10)
	bridge.AwaitMetric(kit.AtLeast(3), "delaybridge_deliveries_total", "target", silent, "result", "retried")

	// Once both are known, the healthy target's log has nothing that was aborted.
	r.awaitFreshDelivery(target)
	from := r.awaitFreshDelivery(target).Offset
	letters.Await(len(letters.SoFar()) + 10)
	if written, committed := r.countRecords(r.Target, from, r.awaitFreshDelivery(target).Offset, target); written != committed {
		t.Errorf("%d records were written to the healthy target for %d deliveries", written, committed)
	}

	proxy.Rewrite(kmsg.Produce, nil)
	sent, sentUnanswered, sentMixed := healthy.stop(), unanswered.stop(), mixed.drain()
	r.wantInOrder(target.All(), sent)
	r.wantInOrder(r.Collect(silent).All(), sentUnanswered)
	r.wantOnce(append(r.Collect(strict).All(), letters.All()...), sentMixed)
}

// countRecords counts those between two offsets of a topic's first partition, with the aborted ones and without.
func (r *rig) countRecords(topic string, from, to int64, committedOnes *kit.Collector) (written, committed int) {
	client := r.NewClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(from)}}))
	ctx, cancel := context.WithTimeout(r.t.Context(), kit.Patience)
	defer cancel()
	for reached := from; reached < to && ctx.Err() == nil; {
		client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			if reached = record.Offset; reached < to {
				written++
			}
		})
	}
	return written, len(valuesWhere(committedOnes.SoFar(), func(d kit.Delivery) bool { return d.Offset >= from && d.Offset < to }))
}

func TestADeletedJournalIsCreatedAgain(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	r := newRig(t, exactlyOnce)
	bridge, target := r.start(), r.Collect(r.Target)
	r.Produce(r.Request("before", "delay-for", "0"))
	r.awaitFinished(time.Now())
	r.DeleteTopic(r.journal())
	r.Produce(r.Request("after", "delay-for", "0"))
	bridge.AwaitLog("the journal is gone")
	r.awaitFinished(time.Now())
	r.wantOnce(target.All(), []string{"before", "after"})
}

func TestExactlyOnceIsRefusedWhereItCannotWork(t *testing.T) {
	t.Parallel()
	for want, prepare := range map[string]func(*rig) kit.Vars{
		"it has no transactions": func(r *rig) kit.Vars {
			proxy, vars := r.kafkaProxy()
			proxy.Offer(kit.Versions{kmsg.EndTxn: kit.NoVersion})
			return vars
		},
		"Set its cleanup.policy to delete": func(r *rig) kit.Vars {
			r.CreateTopic(r.journal(), 16, kit.TopicConfig{"cleanup.policy": "compact"})
			return nil
		},
		"Give it 16 partitions": func(r *rig) kit.Vars {
			r.CreateTopic(r.journal(), 2, nil)
			return nil
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, exactlyOnce)
			vars := prepare(r)
			bridge := r.Spawn(vars)
			if code := bridge.ExitCode(); code != 2 || len(bridge.Log.Lines("BRIDGE_DELIVERY", want)) == 0 {
				t.Errorf("it exits with %d, and does not say %q", code, want)
			}
			if doctor := kit.Run(t, bridge.Vars, "", kit.Binary(t), "doctor"); doctor.ExitCode == 0 || !strings.Contains(strings.Join(strings.Fields(doctor.Stdout), " "), want) {
				t.Errorf("the doctor does not say %q:\n%s", want, doctor.Stdout)
			}
		})
	}
}

func TestBrokersThatMayDropMarkersAreNamed(t *testing.T) {
	t.Parallel()
	for level, named := range map[int16]bool{29: false, 30: true} {
		t.Run(strconv.Itoa(int(level)), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, exactlyOnce)
			proxy, vars := r.kafkaProxy()
			proxy.Rewrite(kmsg.ApiVersions, func(reply kmsg.Response) {
				reply.(*kmsg.ApiVersionsResponse).SupportedFeatures = []kmsg.ApiVersionsResponseSupportedFeature{{Name: "metadata.version", MinVersion: 7, MaxVersion: level}}
			})
			bridge := r.Spawn(vars)
			bridge.AwaitReady()
			doctor := kit.Run(t, bridge.Vars, "", kit.Binary(t), "doctor")
			if logged := len(bridge.Log.Lines("KAFKA-20734")) > 0; logged != named || strings.Contains(doctor.Stdout, "KAFKA-20734") != named {
				t.Errorf("in the log: %t, want %t; the doctor says:\n%s", logged, named, doctor.Stdout)
			}
		})
	}
}

func TestAForbiddenTargetIsBlamedAlone(t *testing.T) {
	onlyInFull(t)
	t.Parallel()
	kafka := kit.StartKafka(t, kit.KafkaOptions{Properties: map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	}})
	// Before Kafka 4, partitions are added to a transaction all together or not at all.
	for name, versions := range map[string]kit.Versions{"Kafka 4": nil, "Kafka 3": {kmsg.Produce: 11, kmsg.EndTxn: 4}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, exactlyOnce, kit.WithKafka(kafka.Brokers()))
			forbidden := r.CreateTopic(r.Topic("forbidden"), 1, nil)
			readOnly := kadm.NewACLs().Topics(forbidden).ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:*").AllowHosts("*").Operations(kadm.OpRead)
			if _, err := r.Admin.CreateACLs(t.Context(), readOnly); err != nil {
				t.Fatal(err)
			}
			proxy, throughProxy := r.kafkaProxy()
			proxy.Offer(versions)
			bridge, due, sent := r.start(throughProxy), kit.Millis(time.Now().Add(time.Second)), family("allowed", 32)
			r.schedule(family("forbidden", 32), "delay-until", due, "delay-target", forbidden)
			r.schedule(sent, "delay-until", due)
			r.wantOnce(r.Collect(r.Target).Await(len(sent)), sent)
			bridge.AwaitMetric(kit.AtLeast(1), "delaybridge_deliveries_total", "target", forbidden, "result", "retried")
			r.wantMetric(bridge, 0, "delaybridge_deliveries_total", "target", r.Target, "result", "retried")
		})
	}
}
