package e2e

import (
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestARefusedRequestBecomesALetterAndItsPartitionMovesOn(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	bare := func(headers ...string) *kgo.Record {
		return &kgo.Record{Topic: env.Requests, Headers: kit.Headers(headers...)}
	}
	refusals := []struct {
		request  *kgo.Record
		code     string
		mentions []string
	}{
		{bare(), "missing-header", []string{"delay-target"}},
		{bare("delay-action", "cancel"), "missing-header", []string{"delay-id"}},
		{env.Request("", "trace", "abc"), "missing-header", []string{"delay-for"}},
		{env.Request("v", "delay-for", "soonish"), "bad-value", []string{"delay-for", "soonish"}},
		{env.Request("v", "delay-for", "1s", "delay-evry", "1s"), "unknown-header", []string{"delay-evry", "delay-every"}},
		{env.Request("v", "delay-for", "1s", "delay-until", in(0)), "conflict", []string{"delay-for", "delay-until"}},
		{env.Request("v", "delay-for", "4000d"), "over-limit", []string{"delay-for"}},
		{env.Request("v", "delay-for", "0", "delay-id", strings.Repeat("x", 257)), "over-limit", []string{"delay-id"}},
		{env.Request("v", "delay-for", "0", "delay-target", "__consumer_offsets"), "target-denied", []string{"__consumer_offsets"}},
		{env.Request("v", "delay-for", "0", "delay-target", env.Requests), "target-denied", []string{env.Requests}},
		{env.Request("v", "delay-for", "0", "delay-target", env.DeadLetters), "target-denied", []string{env.DeadLetters}},
	}
	for _, refusal := range refusals {
		refusal.request.Key = []byte("key")
		env.Produce(refusal.request)
	}
	env.Produce(env.Request("good", "delay-for", "0"))
	expectValues(t, finalRecords(t, env, env.Target), "good")

	letters := env.Collect(env.DeadLetters).All()
	for _, refusal := range refusals {
		request := refusal.request
		found := fromRequest(letters, request)
		if len(found) != 1 {
			t.Errorf("%q has %d letters", request.Headers, len(found))
			continue
		}
		letter := found[0]
		expectLetter(t, letter, refusal.code, refusal.mentions...)
		if !reflect.DeepEqual(letter.Key, request.Key) || !reflect.DeepEqual(letter.Value, request.Value) ||
			len(letter.Headers) != len(request.Headers)+3 || !reflect.DeepEqual(letter.Headers[:len(request.Headers)], request.Headers) {
			t.Errorf("the letter for %q has key %q, value %q and headers %q", request.Headers, letter.Key, letter.Value, letter.Headers)
		}
	}
}

func TestMissingAndForbiddenTargetsHoldUpNoOtherMessage(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	missing, forbidden := env.Topic("missing"), env.Topic("forbidden")
	env.Vars["BRIDGE_ALLOWED_TARGETS"] = env.Target + "," + env.Topic("miss*")
	env.CreateTopic(forbidden, 1, nil)
	bridge := inprocess.Start(env, kit.Vars{"BRIDGE_RETRY_FOR": "1h"})

	requests := []*kgo.Record{
		env.Request("missing", "delay-for", "0", "delay-target", missing),
		env.Request("forbidden", "delay-for", "0", "delay-target", forbidden),
	}
	good := numbered("good", 1000)
	for _, value := range good {
		requests = append(requests, env.Request(value, "delay-for", "0"))
	}
	env.Produce(requests...)

	// All the good ones arrive while the first of their partition is still being retried.
	awaitPending(t, env, 1)
	expectValues(t, env.Collect(env.Target).All(), good...)
	letters := env.Collect(env.DeadLetters)
	expectValues(t, letters.All(), "forbidden")

	bridge.Vars["BRIDGE_RETRY_FOR"] = "1s"
	bridge.Restart()
	awaitPending(t, env, 0)
	got := letters.All()
	expectValues(t, got, "forbidden", "missing")
	expectLetter(t, got[0], "target-denied", forbidden, "BRIDGE_ALLOWED_TARGETS")
	expectLetter(t, got[1], "undeliverable", missing)
	expectValues(t, env.Collect(forbidden).All())
	if env.HasTopic(missing) {
		t.Error("the bridge created a target")
	}
}

func TestATargetCreatedInTimeGetsItsMessage(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	late := env.Topic("late")
	bridge := inprocess.Start(env)
	env.Produce(env.Request("waiting", "delay-for", "0", "delay-target", late))
	bridge.AwaitLog(late)

	env.CreateTopic(late, 1, nil)
	expectValues(t, finalRecords(t, env, late), "waiting")
	expectValues(t, env.Collect(env.DeadLetters).All())
}

func TestAnUndeliverableLetterCanBeSentAgainAsItIs(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "0"}))
	late := env.Topic("late")
	bridge := inprocess.Start(env)
	env.Produce(env.Request("tick", "trace", "abc", "delay-target", late, "delay-partition", "1", "delay-every", "200ms", "delay-times", "2"))

	// Its loop goes on after the first letter.
	letters := finalRecords(t, env, env.DeadLetters)
	expectValues(t, letters, "tick", "tick")
	for i, letter := range letters {
		expectLetter(t, letter, "undeliverable", late)
		if letter.Run() != i+1 {
			t.Errorf("letter %d has run %d", i+1, letter.Run())
		}
	}

	env.CreateTopic(late, 2, nil)
	bridge.Vars["BRIDGE_RETRY_FOR"] = "1h"
	bridge.Restart()
	env.Produce(&kgo.Record{Topic: env.Requests, Value: letters[0].Value, Headers: letters[0].Headers})
	got := finalRecords(t, env, late)
	expectValues(t, got, "tick")
	if got[0].Partition != 1 || got[0].Header("trace") != "abc" || got[0].Header("delayed-error") != "" {
		t.Errorf("delivered to partition %d with %q", got[0].Partition, got[0].Headers)
	}
}

func TestOnlyTheRecordThatItsHeadersMakeTooLargeIsDeadLettered(t *testing.T) {
	t.Parallel()
	const limit = 10_000
	small := kit.TopicConfig{"max.message.bytes": "10000"}
	env := kit.New(t, kit.WithoutTopics())
	env.CreateTopic(env.Requests, 1, nil)
	env.CreateTopic(env.Target, 1, small)
	env.CreateTopic(env.DeadLetters, 1, small)

	// By itself the value fits, as its direct delivery shows.
	large := strings.Repeat("x", limit-100)
	env.Produce(&kgo.Record{Topic: env.Target, Value: []byte(large)})
	tooLarge := env.Request(large, "delay-for", "0")
	env.Produce(env.Request("before", "delay-for", "0"), tooLarge, env.Request("after", "delay-for", "0"))
	inprocess.Start(env)

	expectValues(t, finalRecords(t, env, env.Target), large, "before", "after")
	letters := env.Collect(env.DeadLetters).All()
	expectValues(t, letters, "")
	expectLetter(t, letters[0], "undeliverable", "value")
	if source := letters[0].Header("delayed-source"); source != kit.SourceOf(tooLarge) {
		t.Errorf("the letter is for %s", source)
	}
}

func TestAKeylessRecordForACompactedTargetFailsAlone(t *testing.T) {
	t.Parallel()
	kit.RequireRealServers(t, "a broker that validates records")
	env := kit.New(t)
	compacted := env.CreateTopic(env.Topic("compacted"), 1, kit.TopicConfig{"cleanup.policy": "compact"})
	for _, key := range [][]byte{[]byte("before"), nil, []byte("after")} {
		request := env.Request("value of "+string(key), "delay-for", "0", "delay-target", compacted)
		request.Key = key
		env.Produce(request)
	}
	inprocess.Start(env)

	expectValues(t, finalRecords(t, env, compacted), "value of before", "value of after")
	letters := env.Collect(env.DeadLetters).All()
	expectValues(t, letters, "value of ")
	expectLetter(t, letters[0], "undeliverable", compacted)
}
