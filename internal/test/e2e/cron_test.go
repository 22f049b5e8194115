package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

func TestACronFollowsTheClocksOfItsZoneAcrossARestart(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	bridge := inprocess.Start(env)
	// Kathmandu is 5:45 from UTC, so these hours would not match for hours in any other zone.
	hour := time.Now().In(time.FixedZone("", (5*60+45)*60)).Hour()
	env.Produce(env.Request("tick", "delay-cron", fmt.Sprintf("*/2 * %d,%d * * *", hour, (hour+1)%24),
		"delay-timezone", "Asia/Kathmandu", "delay-times", "3"))
	env.Collect(env.Target).Await(1)
	bridge.Restart()

	got := finalRecords(t, env, env.Target)
	expectValues(t, got, "tick", "tick", "tick")
	expectNotEarly(t, got...)
	first := env.Collect(env.Requests).Await(1)[0].Timestamp.Truncate(2 * time.Second).Add(2 * time.Second)
	for i, d := range got {
		if want := first.Add(time.Duration(i) * 2 * time.Second); !d.Due().Equal(want) || d.Run() != i+1 {
			t.Errorf("run %d was due at %v, want run %d at %v", d.Run(), d.Due(), i+1, want)
		}
	}
}

func TestACronThatIsYearsOverdueDeliversOnceAndCountsTheRest(t *testing.T) {
	t.Parallel()
	env := kit.New(t, kit.WithRequestConfig(kit.TopicConfig{"message.timestamp.type": "CreateTime", "retention.ms": "-1"}))
	inprocess.Start(env)
	request := env.Request("tick", "delay-id", "clock", "delay-cron", "* * * * * *", "delay-timezone", "Australia/Lord_Howe")
	request.Timestamp = time.Now().AddDate(-20, 0, 0).Truncate(time.Second)
	sent := time.Now()
	env.Produce(request)
	got := env.Collect(env.Target).Await(2)
	env.Produce(env.Cancel("clock"))
	awaitPending(t, env, 0)

	if got[0].Run() != 1 || got[1].Due().Before(sent) {
		t.Errorf("first came run %d, then one due at %v", got[0].Run(), got[1].Due())
	}
	for _, d := range got {
		if want := int(d.Due().Sub(request.Timestamp) / time.Second); d.Run() != want {
			t.Errorf("the occurrence due at %v is run %d, want %d", d.Due(), d.Run(), want)
		}
	}
}

func TestJitterLongerThanACronsGapsKeepsItsRunsInOrder(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	inprocess.Start(env)
	// The last run has no next one to stay ahead of, so the loop has no end.
	env.Produce(env.Request("tick", "delay-id", "clock", "delay-cron", "* * * * * *", "delay-jitter", "1h", "delay-missed", "all"))
	got := env.Collect(env.Target).Await(4)[:4]
	env.Produce(env.Cancel("clock"))
	awaitPending(t, env, 0)

	expectNotEarly(t, got...)
	var runs []int
	for i, d := range got {
		runs = append(runs, d.Run())
		if want := got[0].Due().Truncate(time.Second).Add(time.Duration(i) * time.Second); !d.Due().Equal(want) {
			t.Errorf("run %d is due at %v, want %v", d.Run(), d.Due(), want)
		}
	}
	if !slices.Equal(runs, []int{1, 2, 3, 4}) {
		t.Errorf("runs = %v", runs)
	}
}

func TestJitterIsTheSameWhenARequestIsReadAgain(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	// Overdue by more than the jitter, so that all go at once, in the order of their jittered times.
	values, due := numbered("message", 40), in(-2*time.Hour)
	for _, value := range values {
		env.Produce(env.Request(value, "delay-until", due, "delay-jitter", "1h"))
	}
	first := inprocess.Start(env)
	order := kit.Values(finalRecords(t, env, env.Target))
	first.Stop()
	if slices.Equal(order, values) {
		t.Fatal("40 jittered messages kept their order")
	}

	other := kit.New(t)
	other.Vars["BRIDGE_REQUEST_TOPICS"] = env.Requests
	inprocess.Start(other)
	expectValues(t, finalRecords(t, other, env.Target)[len(order):], order...)
}
