package admin_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestLettersComeFromTheNewestAcrossPartitions(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	topic := env.CreateTopic(env.Topic("letters"), 4, nil) // the last stays empty
	op := newOperator(t, env, kit.Vars{"BRIDGE_DEAD_LETTER_TOPIC": topic})
	var records []*kgo.Record
	began := time.Now().Add(-time.Hour)
	for n := range 2400 {
		code := "conflict"
		if n%500 == 0 {
			code = "bad-value"
		}
		records = append(records, &kgo.Record{
			Topic: topic, Partition: []int32{0, 0, 1, 0, 2}[n%5], Timestamp: began.Add(time.Duration(n) * time.Millisecond),
			Headers: kit.Headers("Delay_ID", fmt.Sprint(n), "delayed-error-code", code),
		})
	}
	env.Produce(records...)

	list := func(f admin.LetterFilter, limit int) (ids []string) {
		for page, more := (admin.LetterPage{}), true; more; more = page.Cursor != "" {
			var err error
			if page, err = op.Letters(t.Context(), f, page.Cursor, limit); err != nil || len(page.Letters) > limit {
				t.Fatalf("got %d letters, %v", len(page.Letters), err)
			}
			for _, letter := range page.Letters {
				ids = append(ids, string(letter.ID))
			}
		}
		return ids
	}
	var want []string
	for n := range slices.Backward(records) {
		want = append(want, fmt.Sprint(n))
	}
	if got := list(admin.LetterFilter{}, 170); !slices.Equal(got, want) {
		t.Errorf("got %d letters, want %d, or their order differs", len(got), len(want))
	}
	if got := list(admin.LetterFilter{Code: "bad-value"}, 3); !slices.Equal(got, []string{"2000", "1500", "1000", "500", "0"}) {
		t.Errorf("by code: %v", got)
	}
}

func (d *desk) replay(offset int64, corrections ...admin.Header) error {
	d.t.Helper()
	results, err := d.Replay(d.ctx, admin.Replay{Letters: []admin.LetterRef{{Offset: offset}}, Headers: corrections})
	if err != nil {
		d.t.Fatal(err)
	}
	if results[0].Error != nil {
		return results[0].Error
	}
	return nil
}

func set(name, value string) admin.Header {
	return admin.Header{Name: admin.Bytes(name), Value: admin.Bytes(value)}
}

func TestReplaySendsOnlyWhatWouldBeAccepted(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("v", "DELAY_FOR", "30", "delay-colour", "red", "trace", "abc"))
	letters := d.Collect(d.DeadLetters)
	letters.Await(1)

	removal := admin.Header{Name: admin.Bytes("delay-colour")}
	expectRefusal(t, d.replay(0), "unknown-header", "delay-colour")
	expectRefusal(t, d.replay(0, removal), "bad-value", "no unit")
	expectRefusal(t, d.replay(7), admin.CodeNotFound, "0/7")
	if err := d.replay(0, removal, set("delay-for", "30ms")); err != nil {
		t.Fatal(err)
	}
	if got := d.Collect(d.Target).AwaitValue("v"); got.Header("trace") != "abc" || got.Header("delayed-error") != "" || len(letters.All()) != 1 {
		t.Errorf("got %+v, and %d letters", got.Record, len(letters.All()))
	}
}

func TestUndeliverableLettersReplayInOrderOnceTheirTargetExists(t *testing.T) {
	d := newDesk(t, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "0"}))
	target := d.Topic("late")
	for _, value := range []string{"a", "b", "c"} {
		d.Produce(d.Request(value, "delay-target", target, "delay-for", "0"))
	}
	inOrder := kit.Values(d.Collect(d.DeadLetters).Await(3))
	d.CreateTopic(target, 1, nil)
	d.bridge.Restart() // it would remember for a moment that the topic was missing

	results, err := d.Replay(d.ctx, admin.Replay{Letters: []admin.LetterRef{{Offset: 2}, {Offset: 0}, {Offset: 2}, {Offset: 1}}})
	if err != nil || len(results) != 4 || results[0].Source == "" || results[0] != results[2] {
		t.Fatalf("got %+v, %v", results, err)
	}
	if got := kit.Values(d.Collect(target).Await(3)); !slices.Equal(got, inOrder) {
		t.Errorf("got %v, want %v", got, inOrder)
	}
}

func TestReplayUndoesNoLaterRequest(t *testing.T) {
	d := newDesk(t)
	d.Produce(d.Request("old", "delay-id", "a", "delay-for", "30"))
	d.Collect(d.DeadLetters).Await(1)
	d.Produce(d.Request("new", "delay-id", "a", "delay-for", "1h"))
	later := d.await("a")

	expectRefusal(t, d.replay(0, set("delay-for", "2h")), admin.CodeChanged, "came after this letter")
	if err := d.replay(0, set("delay-for", "2h"), set("delay-id", "a")); err != nil {
		t.Fatal(err)
	}
	if got := d.await("a", later.Revision); string(got.Value) != "old" {
		t.Errorf("got %q", got.Value)
	}
}

func TestALetterThatLostItsValueIsNotReplayed(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	env.DeadLetters = env.CreateTopic(env.Topic("small"), 1, kit.TopicConfig{"max.message.bytes": "2000"})
	env.Vars["BRIDGE_DEAD_LETTER_TOPIC"] = env.DeadLetters
	d := openDesk(t, env)
	large := make([]byte, 5000)
	_, _ = rand.Read(large)
	d.Produce(d.Request(string(large), "delay-for", "30"))
	d.Collect(d.DeadLetters).Await(1)
	expectRefusal(t, d.replay(0, set("delay-for", "0")), "over-limit", "does not hold the message's value")
}
