package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestLoopsFireAtTheirDueTimesAndThenEnd(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	start := time.Now().Add(time.Second).Truncate(time.Second)
	at := func(millis int64) string { return kit.Millis(start.Add(time.Duration(millis) * time.Millisecond)) }
	loops := map[string]struct {
		headers []string
		offsets []int64 // milliseconds after start
	}{
		"fixed":   {[]string{"delay-every", "300ms", "delay-times", "4"}, []int64{0, 300, 600, 900}},
		"ending":  {[]string{"delay-every", "500ms", "delay-end", at(1000), "delay-missed", "all"}, []int64{0, 500, 1000}},
		"backoff": {[]string{"delay-every", "200ms", "delay-backoff", "2", "delay-max-interval", "500ms", "delay-times", "5"}, []int64{0, 200, 600, 1100, 1600}},
	}
	for name, loop := range loops {
		env.Produce(env.Request(name, append(loop.headers, "delay-until", at(0))...))
	}

	deliveries := finalRecords(t, env, env.Target)
	expectNotEarly(t, deliveries...)
	offsets := map[string][]int64{}
	for _, d := range deliveries {
		name := string(d.Value)
		offsets[name] = append(offsets[name], d.Due().Sub(start).Milliseconds())
		if d.Run() != len(offsets[name]) {
			t.Errorf("delivery %d of %s has run %d", len(offsets[name]), name, d.Run())
		}
	}
	for name, loop := range loops {
		if !slices.Equal(offsets[name], loop.offsets) {
			t.Errorf("%s was due at %v, want %v", name, offsets[name], loop.offsets)
		}
	}
}

func TestALoopThatMissedOccurrencesDeliversOneAndCountsTheRest(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	start := time.Now().Add(-100 * time.Second).Truncate(time.Millisecond)
	env.Produce(env.Request("tick", "delay-until", kit.Millis(start), "delay-every", "1s"))

	got := env.Collect(env.Target).Await(2)
	if first := got[0]; first.Run() != 1 || !first.Due().Equal(start) {
		t.Errorf("the overdue delivery has run %d and is due at %v, want 1 at %v", first.Run(), first.Due(), start)
	}
	second := got[1]
	if want := start.Add(time.Duration(second.Run()-1) * time.Second); second.Run() <= 100 || !second.Due().Equal(want) {
		t.Errorf("the next delivery has run %d and is due at %v, want a run over 100 on the same beat", second.Run(), second.Due())
	}
}

func TestJitterMovesDeliveriesButNotTheirDueTime(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	values, due := numbered("message", 40), in(0)
	for _, value := range values {
		env.Produce(env.Request(value, "delay-until", due, "delay-jitter", "2s"))
	}
	inprocess.Start(env)

	got := finalRecords(t, env, env.Target)
	expectValuesInAnyOrder(t, got, values...)
	if slices.Equal(kit.Values(got), values) {
		t.Error("40 jittered messages kept their order")
	}
	for _, d := range got {
		if d.Header("delayed-due") != due {
			t.Errorf("%s is due at %s, want %s", d.Value, d.Header("delayed-due"), due)
		}
	}
}
