package loadgen

import (
	"testing"
	"time"
)

func deliver(a *Audit, n int, late time.Duration) {
	w := a.workload
	a.Arrive(w.AppendID(nil, n), w.AppendKey(nil, n), w.Value(n), w.Due(n).Add(late))
}

func TestAuditFindsEachBrokenPromise(t *testing.T) {
	// Of these four messages, 1 and 3 are cancelled.
	load := Load{Count: 4, Size: 8, Delay: time.Minute, Cancel: 0.5}
	for name, test := range map[string]struct {
		then   func(*Audit, *Workload)
		want   Tally
		passes bool
	}{
		"on time": {func(a *Audit, _ *Workload) { deliver(a, 2, 0) }, Tally{Delivered: 2, Cancelled: 2}, true},
		"lost":    {func(*Audit, *Workload) {}, Tally{Delivered: 1, Cancelled: 2, Lost: 1}, false},
		"early":   {func(a *Audit, _ *Workload) { deliver(a, 2, -time.Microsecond) }, Tally{Delivered: 2, Cancelled: 2, Early: 1}, false},
		"duplicated": {
			func(a *Audit, _ *Workload) { deliver(a, 2, 0); deliver(a, 2, 0) },
			Tally{Delivered: 2, Cancelled: 2, Duplicated: 1}, false,
		},
		"altered": {
			func(a *Audit, w *Workload) { a.Arrive(w.AppendID(nil, 2), w.AppendKey(nil, 2), w.Value(0), w.Due(2)) },
			Tally{Delivered: 2, Cancelled: 2, Altered: 1}, false,
		},
		"another run's message": {
			func(a *Audit, w *Workload) {
				other := *w
				other.run++
				a.Arrive(other.AppendID(nil, 2), w.AppendKey(nil, 2), w.Value(2), w.Due(2))
			},
			Tally{Delivered: 1, Cancelled: 2, Lost: 1}, false,
		},
		"a timely cancel loses": {
			func(a *Audit, w *Workload) {
				a.cancelAcknowledged(1, w.Due(1).Add(-cancelNotice))
				deliver(a, 1, 0)
				deliver(a, 2, 0)
			},
			Tally{Delivered: 3, Cancelled: 1, CancelledDelivered: 1}, false,
		},
		"a late cancel loses": {
			func(a *Audit, w *Workload) {
				a.cancelAcknowledged(1, w.Due(1).Add(-cancelNotice/2))
				deliver(a, 1, 0)
				deliver(a, 2, 0)
			},
			Tally{Delivered: 3, Cancelled: 1, LateCancels: 1}, true,
		},
	} {
		audit := NewAudit(NewWorkload(load, 0))
		deliver(audit, 0, time.Millisecond)
		test.then(audit, audit.workload)
		if got := audit.Report(time.Time{}).Tally; got != test.want || (got.Err() == nil) != test.passes {
			t.Errorf("%s: got %+v (%v), want %+v", name, got, got.Err(), test.want)
		}
	}
}

func TestReportGivesRatesAndPercentiles(t *testing.T) {
	w := NewWorkload(Load{Count: 1000, Delay: time.Minute}, 0)
	audit := NewAudit(w)
	for n := range w.Count {
		deliver(audit, n, time.Duration(n+1)*time.Millisecond)
	}
	r := audit.Report(w.Start.Add(3 * time.Second))
	if r.Overlapped || r.Intake != 3*time.Second || r.DrainRate() != 1000 || int(r.WholeLifeRate()+0.5) != 250 {
		t.Errorf("intake %s, drain %v, whole life %v, overlapped %t", r.Intake, r.DrainRate(), r.WholeLifeRate(), r.Overlapped)
	}
	for percent, want := range map[float64]int64{0: 1, 50: 500, 99: 990, 99.9: 999, 100: 1000} {
		if got := r.Lateness.Percentile(percent); got != time.Duration(want)*time.Millisecond {
			t.Errorf("percentile %v is %s", percent, got)
		}
	}
}

func TestAMessageCostsNoAllocation(t *testing.T) {
	w := NewWorkload(Load{Count: 1000, Size: 256, Spread: time.Second}, 0)
	audit, batch, target := NewAudit(w), w.NewBatch(), []byte("target")
	var sent receipts
	n := 0
	allocations := testing.AllocsPerRun(w.Count-1, func() {
		batch.Reset()
		batch.addSchedule("requests", n, target)
		m := &batch.Messages[0]
		m.Partition = 0
		sent.note(batch.Messages)
		audit.Arrive(idOf(m), m.Key, m.Value, w.Due(n))
		n++
	})
	if tally := audit.Report(time.Time{}).Tally; allocations > 0 || tally != (Tally{Delivered: w.Count}) {
		t.Errorf("%v allocations a message; %+v", allocations, tally)
	}
}

func TestClocksAreCorrectedOnlyWhenTheyDisagree(t *testing.T) {
	before := time.UnixMilli(10_000)
	for redisMillis, want := range map[int64]int64{10_001: 0, 40_000: 30_001, 5_000: -4_999} {
		if got := clockFrom(before, redisMillis, before.Add(2*time.Millisecond)); time.Duration(got) != time.Duration(want)*time.Millisecond {
			t.Errorf("Redis at %d: %s", redisMillis, time.Duration(got))
		}
	}
}
