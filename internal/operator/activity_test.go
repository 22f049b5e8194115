package operator

import (
	"testing"
	"time"

	"github.com/delaybridge/delaybridge/internal/metrics"
)

func TestASampleCoversOnlyItsOwnInterval(t *testing.T) {
	m := metrics.New("test")
	m.Lateness.Observe(100)
	earlier := read(m)
	for range 90 {
		m.Lateness.Observe(0.002)
	}
	for range 10 {
		m.Lateness.Observe(0.4)
	}
	m.Offsets.WithLabelValues("failed").Add(30)
	later := read(m)
	later.at = earlier.at.Add(2 * time.Second)

	s := later.since(earlier)
	if s.Requests != 15 || s.Deliveries != 50 || *s.LatenessP50 < 1 || *s.LatenessP50 > 2.5 || *s.LatenessP99 < 250 || *s.LatenessP99 > 500 {
		t.Errorf("got %+v, with lateness %v and %v", s, *s.LatenessP50, *s.LatenessP99)
	}
	if idle := read(m).since(read(m)); idle.LatenessP99 != nil {
		t.Errorf("an interval with no delivery has a lateness of %v", *idle.LatenessP99)
	}
}

func TestOnlyTheLatestSamplesAreKept(t *testing.T) {
	var a activity
	for n := range 2 * keptSamples {
		a.add(Sample{At: Instant(n)}, false)
	}
	if got := a.samples(); len(got) != keptSamples || got[0].At != Instant(keptSamples) {
		t.Errorf("got %d samples, from %d", len(got), got[0].At)
	}
}
