package admin

import (
	"strings"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/settings"
)

func parsedLoop(t *testing.T, r delay.Repeat, at time.Time) (*delay.Loop, delay.Occurrence) {
	t.Helper()
	message, err := delay.Message{Target: "t"}.Repeat(r)
	if err != nil {
		t.Fatalf("%+v: %v", r, err)
	}
	request, err := delay.Parse(message.Headers, at)
	if err != nil {
		t.Fatalf("%+v: %v", r, err)
	}
	return request.Loop, delay.Occurrence{Due: request.Due, Run: 1}
}

func waitsAfter(l *delay.Loop, o delay.Occurrence) (waits []time.Duration) {
	for next, more := l.Next(o); more; next, more = l.Next(o) {
		waits, o = append(waits, next.Due.Sub(o.Due)), next
	}
	return waits
}

func TestAMovedLoopKeepsItsRemainingWaits(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	const year = 365 * 24 * time.Hour
	for _, r := range []delay.Repeat{
		{Every: time.Minute},
		{Every: time.Second, Backoff: 2},
		{Every: time.Second, Backoff: 1.5, MaxInterval: 10 * time.Second, Start: now},
		{Every: 3 * time.Second, Power: true},
		{Every: 300 * time.Second, Power: true, Start: now, MaxInterval: year},
		{Every: 2000 * time.Second, Power: true, Start: now, MaxInterval: year},
	} {
		r.Times = 8
		loop, o := parsedLoop(t, r, now)
		for ; o.Run < r.Times; o, _ = loop.Next(o) {
			start := now.Add(time.Hour)
			rest, repeats := remainder(loop, o, start)
			if !repeats {
				t.Fatalf("%+v: run %d is taken for the last", r, o.Run)
			}
			movedLoop, first := parsedLoop(t, rest, now)
			got, want := waitsAfter(movedLoop, first), waitsAfter(loop, o)
			same := first.Due.Equal(start) && len(got) == len(want) && movedLoop.AllMissed == loop.AllMissed
			for i := 0; same && i < len(got); i++ {
				// A wait was rounded up to a millisecond before it grew again.
				same = (got[i] - want[i]).Abs() <= want[i]/1000
			}
			if !same {
				t.Errorf("%+v moved at run %d: starts at %v with waits %v, want %v", r, o.Run, first.Due, got, want)
			}
		}
		if _, repeats := remainder(loop, o, now); repeats {
			t.Errorf("%+v: the last occurrence is taken for a loop", r)
		}
	}
}

func TestAMovedCalendarLoopResumesAtItsFirstMatch(t *testing.T) {
	now := time.Now().UTC()
	year := now.Year() + 1
	end := time.Date(year+1, 1, 1, 0, 0, 0, 0, time.UTC)
	loop, o := parsedLoop(t, delay.Repeat{Cron: "0 9 * * *", Timezone: "Asia/Tokyo", Times: 5, End: end, Missed: delay.MissedOnce}, now)
	o, _ = loop.Next(o)

	rest, _ := remainder(loop, o, time.Date(year, 6, 1, 12, 0, 0, 0, time.UTC))
	movedLoop, first := parsedLoop(t, rest, now)
	if want := time.Date(year, 6, 2, 0, 0, 0, 0, time.UTC); !first.Due.Equal(want) || movedLoop.Times != 4 || !movedLoop.End.Equal(end) || movedLoop.AllMissed {
		t.Errorf("got %+v from %v, want 4 times from %v", movedLoop, first.Due, want)
	}
}

func TestAMovedMonthlyLoopKeepsItsDayOnlyWhereThatFalls(t *testing.T) {
	year := time.Now().Year() + 1
	at := func(month time.Month, day, hour int) time.Time {
		return time.Date(year, month, day, hour, 0, 0, 0, time.UTC)
	}
	loop, o := parsedLoop(t, delay.Repeat{Months: 1, Start: at(time.March, 31, 9)}, time.Now())
	if got, want := describeLoop(loop).Description, "every 1 month on day 31 at 09:00:00 in UTC"; got != want {
		t.Errorf("described as %q, want %q", got, want)
	}
	o, _ = loop.Next(o)
	e := entry.Entry{Target: "t", ID: "a", Partition: delay.AnyPartition, Loop: loop, Progress: entry.Progress{Due: o.Due.UnixMilli(), Run: o.Run}}
	for start, want := range map[time.Time]time.Time{
		at(time.April, 30, 15): at(time.May, 31, 15),
		at(time.April, 20, 9):  at(time.May, 20, 9),
	} {
		message, err := moved(&e, start, new(Move))
		if err != nil {
			t.Fatal(err)
		}
		request, err := delay.Parse(message.Headers, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		if next, _ := request.Loop.Next(delay.Occurrence{Due: request.Due, Run: 1}); !request.Due.Equal(start) || !next.Due.Equal(want) {
			t.Errorf("moved to %v: due at %v and %v, want the second at %v", start, request.Due, next.Due, want)
		}
	}
}

func TestAPreviewWarns(t *testing.T) {
	a := Admin{settings: settings.Settings{AllowedTargets: []string{"*"}}}
	plan, err := a.Preview(Request{Target: "t", Cron: "0 0 9 1 * MON"})
	if err != nil || len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], "Spring") {
		t.Errorf("%q, %v", plan.Warnings, err)
	}
}
