package entry

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

func TestExpiryCountsFromTheFireTimeOrTheFirstRequest(t *testing.T) {
	for name, c := range map[string]struct {
		Entry
		want int64
	}{
		"it has none":     {Entry{Progress: Progress{Due: 500}}, 0},
		"it is due later": {Entry{Progress: Progress{Due: 500}, Timestamp: 100, ExpireAfter: 7}, 507},
		"it was overdue":  {Entry{Progress: Progress{Due: 500}, Timestamp: 900, ExpireAfter: 7}, 907},
		"it was imported": {Entry{Progress: Progress{Due: 500}, Timestamp: 900, ExpireAfter: 7, Origin: &resume.Origin{Requested: 600}}, 607},
	} {
		var stored Stored
		route := NewRoute("a", "b")
		c.Run = 1
		if err := stored.Decode("", string(c.Append(nil, route)), route.Name); err != nil || stored.ExpiresAt() != c.want {
			t.Errorf("%s: got %d, %v; want %d", name, stored.ExpiresAt(), err, c.want)
		}
	}
}

func TestALoopGoesOnAtItsFirstOccurrenceThatHasNotExpired(t *testing.T) {
	start := Entry{Progress: Progress{Due: 1000, Run: 1}, Jitter: 900, ExpireAfter: 2500, Loop: &delay.Loop{Every: time.Second, Times: 20, AllMissed: true}}
	for now := start.ExpiresAt() + 1; now < 30_000; now += 37 {
		want, more := start, true
		for more && want.ExpiresAt() < now {
			more = want.Advance(now)
		}
		if got := start; got.SkipExpired(now) != more || more && got.Progress != want.Progress {
			t.Fatalf("at %d it goes on at %+v, want %+v, %v", now, got.Progress, want.Progress, more)
		}
	}
}
