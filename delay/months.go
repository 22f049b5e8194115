package delay

import (
	"cmp"
	"time"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

const (
	mostMonths    = maxYearsAhead * 12
	shortestMonth = 28 * 24 * time.Hour
)

// monthsAfter counts calendar months in zone, or in UTC if that is nil.
func monthsAfter(at time.Time, months int, zone *time.Location) time.Time {
	if months == 0 {
		return at
	}
	local := at.In(cmp.Or(zone, time.UTC))
	return timeparse.MonthlyFrom(local, months).After(local, 1)
}

// readMonthly is readEvery for a wait in calendar months.
func (f *fields) readMonthly(request *Request, rule timeparse.Monthly, at time.Time, zone *time.Location) (err error) {
	switch {
	case rule.Months < 0:
		return f.refuse(CodeBadValue, fieldEvery, "is negative; write a length such as 1 month")
	case rule.Months > mostMonths:
		return f.refuse(CodeOverLimit, fieldEvery, "is longer than 10 years; write a shorter time")
	case f.has(fieldBackoff):
		return f.refuse(CodeConflict, fieldBackoff, "cannot grow the months of "+f.describe(fieldEvery)+"; write days, as in 30d, or remove this")
	case request.Jitter >= time.Duration(rule.Months)*shortestMonth:
		return f.refuse(CodeConflict, fieldJitter, "is not less than "+f.describe(fieldEvery)+" at 28 days a month; write a shorter jitter")
	case rule.Day != 0 && request.Due.IsZero():
		return f.refuse(CodeConflict, fieldEvery, "names a day, and so needs a first occurrence; add delay-until")
	}
	loop := request.Loop
	if zone != nil {
		loop.Zone = zone.String()
	}
	if rule.Day == 0 {
		rule = timeparse.MonthlyFrom(f.firstDate(request.Due, at).In(cmp.Or(zone, time.UTC)), rule.Months)
	}
	loop.Months, loop.Day, loop.TimeOfDay = rule.Months, rule.Day, rule.Clock
	if request.Due.IsZero() {
		loop.StartsAfterWait = true
		request.Due, err = f.withinReach(fieldEvery, monthsAfter(roundUp(at), rule.Months, zone).UTC(), at)
	}
	return err
}

// firstDate is the date whose day a monthly loop keeps. If whole months lead to the start, which
// may have cut its day short, that is the request's.
func (f *fields) firstDate(start, at time.Time) time.Time {
	wait, _ := timeparse.AnyPeriod(string(f[fieldFor])) // it fails only if the header is absent
	if start.IsZero() || wait.Months > 0 && wait.Exact == 0 {
		return roundUp(at)
	}
	return start
}

func (l *Loop) firstMonthAfter(o Occurrence, t time.Time) (Occurrence, bool) {
	zone, err := timeparse.Zone(cmp.Or(l.Zone, "UTC"))
	if err != nil {
		return Occurrence{}, false
	}
	rule, from, limit := timeparse.Monthly{Months: l.Months, Day: l.Day, Clock: l.TimeOfDay}, o.Due.In(zone), t.In(zone)
	if before := from.Add(-time.Millisecond); rule.After(before, 0).Equal(from) {
		from = before // a clock change at midnight may have pushed o out of its month
	}
	months := (limit.Year()-from.Year())*12 + int(limit.Month()-from.Month())
	for steps := max(months/l.Months, 1); ; steps++ {
		if due := rule.After(from, steps); due.After(t) {
			return Occurrence{Due: due.UTC(), Run: o.Run + int64(steps)}, true
		}
	}
}
