package admin_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func cancelAll(env *kit.Env, label string) *kgo.Record {
	return &kgo.Record{Topic: env.Requests, Headers: kit.Headers("delay-action", "cancel-all", "delay-label", label)}
}

// writeLetter stands in for the bridge, and returns the letter's offset.
func writeLetter(env *kit.Env, code string, headers ...string) int64 {
	letter := env.Request("v", append(headers, "delay-for", "1h", "delayed-error-code", code)...)
	letter.Topic, letter.Timestamp = env.DeadLetters, time.Now().Add(-time.Minute)
	env.Produce(letter)
	return letter.Offset
}

func TestAReplayYieldsToWhatCameBetweenTheRequestAndItsLetter(t *testing.T) {
	d := newDesk(t, producerTimestamps)
	began := time.Now().Add(-time.Minute)
	at := func(second int, partition int32, record *kgo.Record) *kgo.Record {
		record.Timestamp, record.Partition = began.Add(time.Duration(second)*time.Second), partition
		return record
	}
	refused := func(headers ...string) *kgo.Record {
		return at(1, 0, d.Request("", append(headers, "delay-for", "30")...))
	}
	d.Produce(at(1, 0, d.Request("", "delay-id", "earlier beside", "delay-for", "1h")), at(0, 1, d.Env.Cancel("earlier apart")),
		refused("delay-id", "beside"), refused("delay-id", "apart"), refused("delay-label", "user:42"),
		refused("delay-id", "earlier beside"), refused("delay-id", "earlier apart"),
		at(0, 0, d.Env.Cancel("beside")), at(2, 1, d.Request("", "delay-id", "apart", "delay-for", "1h")), at(2, 1, cancelAll(d.Env, "user:42")))
	letters := d.Collect(d.DeadLetters).Await(5)
	d.AwaitCommitted()
	for _, letter := range letters {
		id, err := letter.Header("delay-id"), d.replay(letter.Offset, set("delay-for", "1h"))
		if wanted := strings.HasPrefix(id, "earlier"); wanted != (err == nil) || !wanted && admin.Explain(err).Code != admin.CodeChanged {
			t.Errorf("%q: got %v", id, err)
		}
	}
}

func TestAReplayDoesNotUndoACancel(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Env.Cancel("stored"), d.Request("", "delay-id", "loop", "delay-every", "1h"))
	d.AwaitCommitted()
	d.bridge.Stop()
	d.Produce(d.Env.Cancel("unread"), cancelAll(d.Env, "unread"))
	expect := func(want admin.Code, letter int64, corrections ...admin.Header) {
		t.Helper()
		if err := d.replay(letter, corrections...); (err == nil) != (want == "") || err != nil && admin.Explain(err).Code != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect(admin.CodeChanged, writeLetter(d.Env, "bad-value", "delay-id", "unread"))
	expect(admin.CodeChanged, writeLetter(d.Env, "bad-value", "delay-label", "unread"))
	expect(admin.CodeChanged, writeLetter(d.Env, "expired", "delayed-id", "unread"))
	expect(admin.CodeChanged, writeLetter(d.Env, "undeliverable", "delayed-id", "stored"))
	expect("", writeLetter(d.Env, "undeliverable", "delayed-id", "stored"), admin.Header{Name: admin.Bytes("delay-id")})
	expect("", writeLetter(d.Env, "undeliverable", "delayed-id", "loop"))
	expect("", writeLetter(d.Env, "bad-value", "delayed-id", "stored")) // copied from a delivery by the request's producer

	all := writeLetter(d.Env, "conflict", "delay-action", "cancel-all", "delay-label", "user:42")
	expect(admin.CodeChanged, all)
	expect("", all, set("delay-label", "user:42"))

	store := delaystore.New(d.Settings())
	defer store.Close()
	if err := store.Distrust(d.ctx, entry.ShardOf("a"), true); err != nil {
		t.Fatal(err)
	}
	expect(admin.CodeUnavailable, writeLetter(d.Env, "bad-value", "delay-id", "a"))
}

func TestLettersThatAreReplayedUnderOneIDAreSentWithAWarning(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	results, err := newOperator(t, env).Replay(t.Context(), admin.Replay{Letters: writeLetters(env, 2, time.Now()), Headers: []admin.Header{set("delay-id", "a")}})
	if err != nil || results[1].Source == "" || !strings.Contains(results[0].Warning, "same delay-id") {
		t.Errorf("got %+v, %v", results, err)
	}
}
