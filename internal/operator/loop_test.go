package operator

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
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
