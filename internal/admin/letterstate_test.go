package admin_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// writeLetters stands in for a bridge, so that every replay stays in the request topic to be counted.
func writeLetters(env *kit.Env, count int, at time.Time) (refs []admin.LetterRef) {
	var letters []*kgo.Record
	for range count {
		letter := env.Request("v", "delay-for", "1h", "delayed-error-code", "undeliverable")
		letter.Topic, letter.Timestamp = env.DeadLetters, at
		letters = append(letters, letter)
	}
	env.Produce(letters...)
	for _, letter := range letters {
		refs = append(refs, admin.LetterRef{Offset: letter.Offset})
	}
	return refs
}

func statesOf(t *testing.T, op *admin.Admin) (states []admin.LetterState) {
	t.Helper()
	page, err := op.Letters(t.Context(), admin.LetterFilter{}, "", admin.MaxLimit)
	if err != nil {
		t.Fatal(err)
	}
	for _, letter := range slices.Backward(page.Letters) {
		states = append(states, letter.State)
	}
	return slices.Compact(states)
}

func TestALetterIsReplayedOnceByAnyNumberOfCallersAndAfterRedisIsLost(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	refs := writeLetters(env, 300, time.Now())
	replay := func(r admin.Replay) {
		if results, err := newOperator(t, env).Replay(t.Context(), r); err != nil || results[0].Error != nil || results[0].State != admin.LetterReplayed {
			t.Errorf("got %.1v, %v", results, err)
		}
	}
	replay(admin.Replay{Letters: refs[:1]})
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { replay(admin.Replay{Letters: refs, SkipReplayed: true}) })
	}
	callers.Wait()

	env.Vars["BRIDGE_NAMESPACE"] += "-empty"
	replay(admin.Replay{Letters: refs, SkipReplayed: true})
	if sent := env.EndOffsets(env.Requests); sent[0]+sent[1]+sent[2]+sent[3] != 300 {
		t.Errorf("sent %v", sent)
	}
	replay(admin.Replay{Letters: refs[:1]})
	if sent := env.EndOffsets(env.Requests); sent[0]+sent[1]+sent[2]+sent[3] != 301 {
		t.Errorf("after a forced replay: %v", sent)
	}
}

func TestStatesFollowTheLettersThatKafkaHas(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	op := newOperator(t, env)
	dismiss := func(refs []admin.LetterRef) {
		t.Helper()
		if _, err := op.Dismiss(t.Context(), admin.Dismissal{Letters: refs}); err != nil {
			t.Fatal(err)
		}
	}
	refs := writeLetters(env, 3, time.Now().Add(-time.Minute))
	dismiss(refs[:2])
	env.DeleteRecords(env.DeadLetters, 0, 1)
	dismiss(refs[2:])
	var deleted []string
	for _, record := range env.Collect(env.Requests + ".state").All() {
		if record.Value == nil {
			deleted = append(deleted, string(record.Key))
		}
	}
	if !slices.Equal(deleted, []string{"letter/0/0"}) {
		t.Errorf("deleted the records %q", deleted)
	}

	// Another topic gives the same offsets to other letters.
	env.DeadLetters = env.CreateTopic(env.Topic("again"), 1, nil)
	writeLetters(env, 3, time.Now())
	if got := statesOf(t, newOperator(t, env, kit.Vars{"BRIDGE_DEAD_LETTER_TOPIC": env.DeadLetters})); !slices.Equal(got, []admin.LetterState{admin.LetterOpen}) {
		t.Errorf("new letters are %v", got)
	}
}

func TestWithoutAStateTopicLettersAreStillListedAndReplayed(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	env.CreateTopic(env.Requests+".state", 1, nil)
	op, refs := newOperator(t, env), writeLetters(env, 1, time.Now())
	if got := statesOf(t, op); !slices.Equal(got, []admin.LetterState{admin.LetterUnknown}) {
		t.Errorf("the states are %v", got)
	}
	_, err := op.Letters(t.Context(), admin.LetterFilter{State: admin.LetterOpen}, "", 1)
	expectRefusal(t, err, admin.CodeStateTopicOff, "unknown")
	_, err = op.Dismiss(t.Context(), admin.Dismissal{Letters: refs})
	expectRefusal(t, err, admin.CodeStateTopicOff, "cleanup.policy")
	_, err = op.Replay(t.Context(), admin.Replay{Letters: refs, SkipReplayed: true})
	expectRefusal(t, err, admin.CodeStateTopicOff, "cleanup.policy")
	if results, err := op.Replay(t.Context(), admin.Replay{Letters: refs}); err != nil || results[0].Source == "" || !strings.Contains(results[0].Warning, "not recorded") {
		t.Errorf("got %+v, %v", results, err)
	}
}

func TestAReplayDoesNotBringBackWhatACancelAllWasMeantToStop(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("", "delay-for", "1s", "delay-label", "user:42, other", "delay-target", d.Topic("missing"), "delay-expire-after", "1ms"))
	d.Collect(d.DeadLetters).Await(1)
	if _, err := d.CancelAll(d.ctx, "user:42"); err != nil {
		t.Fatal(err)
	}
	d.AwaitCommitted()
	results, err := d.Replay(d.ctx, admin.Replay{Letters: []admin.LetterRef{{}}})
	if err != nil || results[0].Error == nil {
		t.Fatalf("got %+v and %v", results, err)
	}
	expectRefusal(t, results[0].Error, admin.CodeChanged, `"user:42" was cancelled`)
}
