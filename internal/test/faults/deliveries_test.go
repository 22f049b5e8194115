package faults

import (
	"slices"
	"time"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// timely is how long before the due time a cancel must be readable for it to win.
const timely = time.Second

// occurrence names one delivery. A duplicate repeats it.
type occurrence struct{ source, due string }

// repeats returns the deliveries that had been made before.
func repeats(deliveries []kit.Delivery) []kit.Delivery {
	seen := make(map[occurrence]bool, len(deliveries))
	return slices.DeleteFunc(slices.Clone(deliveries), func(d kit.Delivery) bool {
		key := occurrence{d.Header("delayed-source"), d.Header("delayed-due")}
		again := seen[key]
		seen[key] = true
		return !again
	})
}

func byValue(deliveries []kit.Delivery) map[string][]kit.Delivery {
	groups := make(map[string][]kit.Delivery)
	for _, d := range deliveries {
		groups[string(d.Value)] = append(groups[string(d.Value)], d)
	}
	return groups
}

// wantNone fails the test with the number of offenders and the first few.
func (r *rig) wantNone(what string, offenders []string) {
	r.t.Helper()
	if len(offenders) > 0 {
		r.t.Errorf("%d %s, such as %q", len(offenders), what, offenders[:min(len(offenders), 5)])
	}
}

func valuesWhere(deliveries []kit.Delivery, matches func(kit.Delivery) bool) (values []string) {
	for _, d := range deliveries {
		if matches(d) {
			values = append(values, string(d.Value))
		}
	}
	return values
}

// wantAll checks that each value was delivered, and that nothing was early.
func (r *rig) wantAll(deliveries []kit.Delivery, values []string) {
	r.t.Helper()
	got := byValue(deliveries)
	r.wantNone("lost", slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(got[value]) > 0 }))
	r.wantNone("early", valuesWhere(deliveries, func(d kit.Delivery) bool { return d.Seen.Before(d.Due()) || d.Timestamp.Before(d.Due()) }))
}

// wantOnly is wantAll, and that nothing else was delivered.
func (r *rig) wantOnly(deliveries []kit.Delivery, values []string) {
	r.t.Helper()
	r.wantAll(deliveries, values)
	others := byValue(deliveries)
	for _, value := range values {
		delete(others, value)
	}
	r.wantNone("delivered that should not be", valuesWhere(deliveries, func(d kit.Delivery) bool { return others[string(d.Value)] != nil }))
}

// wantOnce is wantOnly, with no duplicates.
func (r *rig) wantOnce(deliveries []kit.Delivery, values []string) {
	r.t.Helper()
	r.wantOnly(deliveries, values)
	r.wantNone("duplicates", kit.Values(repeats(deliveries)))
}

// wantNoRepeatsBy checks that no occurrence due by the given time was delivered twice.
func (r *rig) wantNoRepeatsBy(deliveries []kit.Delivery, finished time.Time) {
	r.t.Helper()
	r.wantNone("finished and delivered again", valuesWhere(repeats(deliveries), func(d kit.Delivery) bool { return !d.Due().After(finished) }))
}

// wantEveryRun checks that none of the loops skipped an occurrence.
func (r *rig) wantEveryRun(deliveries []kit.Delivery, loops []string) {
	r.t.Helper()
	got := byValue(deliveries)
	r.wantNone("loops with a gap", slices.DeleteFunc(slices.Clone(loops), func(loop string) bool {
		runs, last := make(map[int]bool), 0
		for _, d := range got[loop] {
			runs[d.Run()], last = true, max(last, d.Run())
		}
		return last > 0 && len(runs) == last
	}))
}

// wantCancelledFrom checks that the ids had no occurrence for which a cancel that Kafka
// acknowledged at the given time was timely.
func (r *rig) wantCancelledFrom(deliveries []kit.Delivery, ids []string, acknowledged time.Time) {
	r.t.Helper()
	r.wantNone("delivered in spite of a timely cancel", valuesWhere(deliveries, func(d kit.Delivery) bool {
		return d.Due().After(acknowledged.Add(timely)) && slices.Contains(ids, string(d.Value))
	}))
}

// awaitDueAfter waits until each of the ids has had an occurrence that was due after the given time.
func (r *rig) awaitDueAfter(target *kit.Collector, ids []string, after time.Time) {
	r.t.Helper()
	kit.Eventually(r.t, "the loops to go on", func() bool {
		late := valuesWhere(target.SoFar(), func(d kit.Delivery) bool { return d.Due().After(after) })
		return !slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(late, id) })
	})
}

// sleepUntil lets due times pass. No test depends on waking promptly.
func sleepUntil(instant time.Time) { time.Sleep(time.Until(instant)) }
