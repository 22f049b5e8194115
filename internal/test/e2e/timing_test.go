package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestADelayCountsFromTheBrokersTimestamp(t *testing.T) {
	t.Parallel()
	kit.RequireRealServers(t, "LogAppendTime")
	env := kit.New(t)
	inprocess.Start(env)
	request := env.Request("hello", "delay-for", "700ms")
	request.Timestamp = time.Now().Add(-time.Hour) // a producer whose clock is wrong
	env.Produce(request)

	got := env.Collect(env.Target).Await(1)[0]
	appended := env.Collect(env.Requests).Await(1)[0].Timestamp
	if want := appended.Add(700 * time.Millisecond); !got.Due().Equal(want) {
		t.Errorf("due at %v, want %v", got.Due(), want)
	}
	expectNotEarly(t, got)
}

func TestNothingGoesBeforeItsFractionOfASecond(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	target := env.Collect(env.Target)
	for second := range 3 {
		due := time.Now().Truncate(time.Second).Add(time.Duration(second+1)*time.Second + 871*time.Millisecond)
		env.Produce(env.Request("tick", "delay-until", due.Format(time.RFC3339Nano)))
	}
	got := target.Await(3)
	expectNotEarly(t, got...)
	for _, d := range got {
		if d.Due().UnixMilli()%1000 != 871 {
			t.Errorf("due at %v, want .871", d.Due())
		}
	}
}

func TestOverdueRequestsAreDeliveredOnceAcrossARestart(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env)
	env.Produce(
		env.Request("now", "delay-for", "0"),
		env.Request("2 s ago", "delay-until", in(-2*time.Second)),
		env.Request("2 days ago", "delay-until", in(-48*time.Hour)),
	)
	env.Collect(env.Target).Await(3)

	bridge.Restart()
	env.Produce(env.Request("after the restart", "delay-for", "0"))
	expectValuesInAnyOrder(t, finalRecords(t, env, env.Target), "now", "2 s ago", "2 days ago", "after the restart")
}

func TestAShortDelayOvertakesALongOneSentBefore(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	// The long delay outlasts the test's patience, so a poller that slept until it would fail it.
	env.Produce(env.Request("long", "delay-for", "50m"))
	awaitPending(t, env, 1)
	env.Produce(env.Request("short", "delay-for", "3s"))

	got := env.Collect(env.Target).Await(1)
	expectValues(t, got, "short")
	expectNotEarly(t, got...)
	awaitPending(t, env, 1)
}

func TestPendingMessagesAreDeliveredAfterARestartWithNoNewInput(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env)
	target := env.Collect(env.Target)
	// A loop is pending whenever the restart comes, however slow the machine is.
	env.Produce(env.Request("tick", "delay-every", "500ms"), env.Request("once", "delay-for", "4s"))
	env.AwaitCommitted()
	bridge.Stop()
	before := len(target.All())

	bridge.Start()
	target.Await(before + 2)
	expectNotEarly(t, target.AwaitValue("once"))
}

func TestMessagesWithOneKeyAndOneDueTimeKeepTheirOrder(t *testing.T) {
	t.Parallel()
	for name, idHeaders := range map[string]func(value string) []string{
		"without ids":       func(string) []string { return nil },
		"with a shared tag": func(value string) []string { return []string{"delay-id", "{account-7}" + value} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := kit.New(t)
			target := env.CreateTopic(env.Topic("wide"), 3, nil)
			inprocess.Start(env)
			values, due := numbered("message", 10_000), in(2*time.Second)
			var requests []*kgo.Record
			for _, value := range values {
				request := env.Request(value, append(idHeaders(value), "delay-target", target, "delay-until", due)...)
				request.Key = []byte("account-7")
				requests = append(requests, request)
			}
			env.Produce(requests...)
			expectValues(t, finalRecords(t, env, target), values...)
		})
	}
}

func TestMessagesGoByDueTimeRatherThanArrival(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	values, start := numbered("message", 50), time.Now().Add(-time.Minute)
	var requests []*kgo.Record
	for i, value := range slices.Backward(values) {
		requests = append(requests, env.Request(value, "delay-until", kit.Millis(start.Add(time.Duration(i)*time.Millisecond))))
	}
	// Sent before the bridge starts, so that none has gone out when the last arrives.
	env.Produce(requests...)
	inprocess.Start(env)
	expectValues(t, finalRecords(t, env, env.Target), values...)
}
