package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestACancelStopsOnlyItsOwnSchedule(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	env.Produce(
		env.Request("cancelled", "delay-id", "order-1", "delay-for", "1h"),
		env.Request("kept", "delay-id", "order-1 ", "delay-for", "1s"), // ids are never trimmed
	)
	env.AwaitCommitted()
	env.Produce(kit.OnPartition(1, env.Cancel("order-1")), env.Cancel("never scheduled"))

	expectValues(t, finalRecords(t, env, env.Target), "kept")
	expectValues(t, env.Collect(env.DeadLetters).All())
}

func TestACancelReadBeforeItsScheduleHoldsAcrossARestart(t *testing.T) {
	t.Parallel()
	// The topic keeps producers' timestamps, so the earlier request can be the later to arrive.
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime"}))
	bridge := inprocess.Start(env)
	scheduledAt := time.Now().Add(-time.Second)
	schedule := func(id string) *kgo.Record {
		request := env.Request(id, "delay-id", id, "delay-for", "0")
		request.Timestamp = scheduledAt
		return request
	}
	env.Produce(kit.OnPartition(1, env.Cancel("read before")), kit.OnPartition(1, env.Cancel("read after")))
	env.AwaitCommitted()
	env.Produce(schedule("read before"))
	env.AwaitCommitted()

	bridge.Restart()
	env.Produce(schedule("read after"), schedule("not cancelled"))
	expectValues(t, finalRecords(t, env, env.Target), "not cancelled")
}

func TestAnIDCanBeScheduledAgainInTheBatchThatCancelsIt(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	env.Produce(env.Request("old", "delay-id", "job", "delay-for", "1h"))
	awaitPending(t, env, 1)

	// One Kafka batch has one append time, so only the offsets say which request is the later.
	produceAsOneBatch(t, env.NewClient(kgo.ManualFlushing()),
		env.Cancel("job"), env.Request("new", "delay-id", "job", "delay-for", "0"))
	expectValues(t, finalRecords(t, env, env.Target), "new")
}

func TestAReplacementMayChangeTheTargetAndARefusedOneChangesNothing(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	other := env.CreateTopic(env.Topic("other"), 1, nil)
	inprocess.Start(env)
	env.Produce(env.Request("first", "delay-id", "job", "delay-for", "1h"))
	env.Produce(env.Request("refused", "delay-id", "job", "delay-for", "soon"))
	env.Collect(env.DeadLetters).Await(1)
	awaitPending(t, env, 1)

	env.Produce(kit.OnPartition(2, env.Request("second", "delay-id", "job", "delay-for", "0", "delay-target", other)))
	expectValues(t, finalRecords(t, env, other), "second")
	expectValues(t, env.Collect(env.Target).All())
}

func TestIDsAreSharedByAllRequestTopics(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	second := env.CreateTopic(env.Topic("second"), 1, nil)
	env.Vars["BRIDGE_REQUEST_TOPICS"] += "," + second
	inprocess.Start(env)
	env.Produce(env.Request("cancelled", "delay-id", "job", "delay-for", "1h"))
	awaitPending(t, env, 1)

	cancel := env.Cancel("job")
	cancel.Topic = second
	env.Produce(cancel)
	expectValues(t, finalRecords(t, env, env.Target))
}

func TestAReplacementSurvivesTheAcknowledgementOfTheOldVersion(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	inprocess.Start(env, kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()})

	// With one due time for both, only its version tells the replacement from what was read.
	due := in(0)
	proxy.HoldReplies(kmsg.Produce)
	env.Produce(env.Request("old", "delay-id", "job", "delay-until", due))
	proxy.AwaitHeldReply(kmsg.Produce)
	env.Produce(env.Request("new", "delay-id", "job", "delay-until", due))
	env.AwaitCommitted()
	proxy.Heal()

	// If the hold outlasted the bridge's patience, it was right to send the old one again.
	got := kit.Values(finalRecords(t, env, env.Target))
	if !slices.Equal(slices.Compact(got), []string{"old", "new"}) {
		t.Fatalf("got %q, want old and then new", got)
	}
}

func TestAFiringLoopReplacedOftenStaysOneSeriesUntilCancelled(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	inprocess.Start(env, kit.Vars{"BRIDGE_KAFKA_BROKERS": proxy.Brokers()})
	target := env.Collect(env.Target)

	versions := numbered("version", 101)
	for i, version := range versions {
		env.Produce(env.Request(version, "delay-id", "loop", "delay-for", "0", "delay-every", "100ms"))
		if i%10 == 0 {
			target.AwaitValue(version)
		}
	}
	target.Await(len(target.All()) + 3)
	awaitPending(t, env, 1)

	proxy.HoldReplies(kmsg.Produce)
	proxy.AwaitHeldReply(kmsg.Produce)
	env.Produce(env.Cancel("loop"))
	env.AwaitCommitted()
	beforeCancel := target.All()
	proxy.Heal()

	got := finalRecords(t, env, env.Target)
	inFlight := beforeCancel[len(beforeCancel)-1]
	for _, late := range got[len(beforeCancel):] {
		if late.Run() != inFlight.Run() {
			t.Errorf("tick %d followed the cancel, which came during tick %d", late.Run(), inFlight.Run())
		}
	}
	expectValues(t, env.Collect(env.DeadLetters).All()) // as a revived tombstone would end
	for i := 1; i < len(beforeCancel); i++ {
		previous, next := got[i-1], got[i]
		step := slices.Index(versions, string(next.Value)) - slices.Index(versions, string(previous.Value))
		if step < 0 || step == 0 && next.Run() <= previous.Run() {
			t.Fatalf("tick %d of %s came after tick %d of %s", next.Run(), next.Value, previous.Run(), previous.Value)
		}
	}
}

func TestAbortedTransactionsAreNeverActedOn(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	env.Produce(env.Request("waiting", "delay-id", "waiting", "delay-for", "1h"))

	producer := env.NewClient(kgo.TransactionalID(env.Name))
	transact := func(end kgo.TransactionEndTry, records ...*kgo.Record) {
		t.Helper()
		if err := producer.BeginTransaction(); err != nil {
			t.Fatal(err)
		}
		env.ProduceWith(producer, records...)
		if err := producer.EndTransaction(t.Context(), end); err != nil {
			t.Fatal(err)
		}
	}
	transact(kgo.TryAbort, env.Request("aborted", "delay-for", "0"), env.Cancel("waiting"), env.Request("aborted and bad"))
	transact(kgo.TryCommit, env.Request("committed", "delay-for", "0"))

	env.Collect(env.Target).AwaitValue("committed")
	awaitPending(t, env, 1) // the one that the aborted cancel named
	expectValues(t, env.Collect(env.Target).All(), "committed")
	expectValues(t, env.Collect(env.DeadLetters).All())
}
