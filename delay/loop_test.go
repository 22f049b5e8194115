package delay_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
)

func TestLoopsAreDueAtTheirWaits(t *testing.T) {
	t.Parallel()
	const hour, day = 3_600_000, 86_400_000
	for text, want := range map[string][]int64{
		"every=1s|backoff=1.1|times=4":         {1000, 2100, 3310, 4641},
		"every=100ms|backoff=1.5|times=4":      {100, 250, 475, 813},
		"every=1s|backoff=1|times=3":           {1000, 2000, 3000},
		"for=5s|every=1s|backoff=2|times=3":    {5000, 6000, 8000},
		"every=3s|backoff=power|times=3":       {3000, 12000, 39000},
		"every=1h|backoff=1000|times=3":        {hour, hour + day, hour + 2*day},
		"every=2d|backoff=2|times=3":           {2 * day, 4 * day, 6 * day},
		"every=100500us|times=2":               {101, 202},
		"cron=@hourly|times=2":                 {hour, 2 * hour},
		"cron=@hourly|for=0|times=1":           {hour},
		"cron=@hourly|for=2h|times=1":          {2 * hour},
		"cron=@hourly|for=2h1ms|times=1":       {3 * hour},
		"cron=@hourly|until=1.6e9|times=1":     {hour},
		"cron=@hourly|end=2024-01-15T14:00Z":   {hour, 2 * hour},
		"cron=@daily|timezone=+05:30|times=1":  {6*hour + hour/2},
		"cron=0 0 29 2 *|end=2028-12-31T0:00Z": {44*day + 12*hour, 1505*day + 12*hour},
	} {
		got := dueTimes(mustParse(t, text), len(want)+1)
		for i := range got {
			got[i] -= requestTime.UnixMilli()
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: due after %v ms, want %v", text, got, want)
		}
	}
}

func TestMissedDefaultsToAllOnlyForCountedLoops(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"every=1s": false, "every=1s|times=2": true, "every=1s|missed=all": true, "every=1s|times=2|missed=once": false,
	} {
		if got := mustParse(t, text).Loop.AllMissed; got != want {
			t.Errorf("%s: AllMissed = %t", text, got)
		}
	}
}

func TestFirstAfterEqualsRepeatedNext(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		text := pick("every=100ms", "every=7s|backoff=1.1", "every=2s|backoff=power|max-interval=1h", "every=333ms|backoff=2.5",
			"cron=*/7 * * * * *", "cron=15,45 1-3 * * *|timezone=America/New_York", "cron=0 0 L * *|timezone=Australia/Lord_Howe") +
			pick("", "|for=0", "|for=50d") + pick("", "|times=1", "|times=40") + pick("", "|end=2024-11-03T06:00:00Z")
		request := mustParse(t, text)
		first := delay.Occurrence{Due: request.Due, Run: 1}

		before, want, more := first, first, true
		for steps := 1 + random.IntN(300); more && steps > 0; steps-- {
			before = want
			want, more = request.Loop.Next(want)
		}
		instants := []time.Time{before.Due}
		if more {
			instants = append(instants, want.Due.Add(-time.Nanosecond))
		}
		for _, instant := range instants {
			if got, ok := request.Loop.FirstAfter(first, instant); ok != more || got != want {
				t.Fatalf("%s after %v: got %v %t, want %v %t", text, instant, got, ok, want, more)
			}
		}
	}
}

// Each of these has most of a billion occurrences or more to pass over.
var overdueLoops = map[string]time.Duration{
	"for=0|every=100ms":                          100 * time.Millisecond,
	"cron=* * * * * *|timezone=America/New_York": time.Second,
}

func TestALongOverdueLoopCatchesUpInOneStep(t *testing.T) {
	t.Parallel()
	now := requestTime.AddDate(25, 0, 0)
	for text, step := range overdueLoops {
		request := mustParse(t, text)
		got, ok := request.Loop.FirstAfter(delay.Occurrence{Due: request.Due, Run: 1}, now)
		if want := (delay.Occurrence{Due: now.Add(step), Run: int64(now.Sub(request.Due)/step) + 2}); !ok || got != want {
			t.Errorf("%s: got %v %t, want %v", text, got, ok, want)
		}
	}
}

func TestADamagedLoopEndsInsteadOfSpinning(t *testing.T) {
	t.Parallel()
	for _, loop := range []delay.Loop{{}, {Every: -time.Second}, {Cron: "nonsense"}, {Cron: "@daily", Zone: "Mars/Olympus"}} {
		if next, ok := loop.Next(delay.Occurrence{Due: requestTime, Run: 1}); ok {
			t.Errorf("%+v goes on at %v", loop, next)
		}
	}
}

func BenchmarkFirstAfter25Years(b *testing.B) {
	for text := range overdueLoops {
		request := mustParse(b, text)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				request.Loop.FirstAfter(delay.Occurrence{Due: request.Due, Run: 1}, requestTime.AddDate(25, 0, 0))
			}
		})
	}
}
