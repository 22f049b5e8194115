package delay

import (
	"cmp"
	"math"
	"time"

	"github.com/delaybridge/delaybridge/internal/parse/cron"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

const defaultMaxInterval = 24 * time.Hour

// A Loop is the rule by which a schedule repeats: by the calendar if Cron or
// Months is set, else by waits. It is plain data, and may be saved and rebuilt.
// A loop with no wait, or with a Cron or Zone that cannot be read, has no next
// occurrence.
type Loop struct {
	// Every is the first wait, in whole milliseconds.
	Every time.Duration
	// Factor multiplies each wait to give the next. 0 means no growth.
	Factor float64
	// Power makes the waits s, s², s³ seconds, where s is Every in seconds.
	Power bool
	// MaxInterval caps growing waits. 0 means 24 hours, or Every if longer.
	MaxInterval time.Duration
	// StartsAfterWait is set if the first occurrence used up the first wait.
	StartsAfterWait bool

	// Months is a wait in calendar months, in place of Every.
	Months int
	// Day is the day of the month that Months leads to. A shorter month has its last day instead.
	Day int
	// TimeOfDay is what the clocks of Zone show then.
	TimeOfDay time.Duration

	// Cron is a cron expression.
	Cron string
	// Zone is the time zone of Cron or Months. "" means UTC.
	Zone string

	// Times is the number of occurrences in all. 0 means no end.
	Times int64
	// End is the latest time that an occurrence may be due. Zero means none.
	End time.Time
	// AllMissed asks for every overdue occurrence, not only the first.
	AllMissed bool
}

// An Occurrence is one turn of a schedule.
type Occurrence struct {
	Due time.Time
	// Run counts from 1.
	Run int64
}

// Next returns the occurrence that follows o, and false if o is the last.
func (l *Loop) Next(o Occurrence) (Occurrence, bool) {
	return l.FirstAfter(o, o.Due)
}

// FirstAfter returns the first occurrence that follows o and is due after t,
// and false if the loop ends before that. Those passed over count in Run. It
// gives what repeated calls of [Loop.Next] would, without visiting each.
func (l *Loop) FirstAfter(o Occurrence, t time.Time) (Occurrence, bool) {
	next, ok := l.endlessFirstAfter(o, t)
	if !ok || l.Times > 0 && next.Run > l.Times || !l.End.IsZero() && next.Due.After(l.End) {
		return Occurrence{}, false
	}
	return next, true
}

// occurrencesBy counts the occurrences due by t, given the first.
func (l *Loop) occurrencesBy(first Occurrence, t time.Time) int64 {
	if first.Due.After(t) {
		return 0
	}
	if !l.End.IsZero() && l.End.Before(t) {
		t = l.End
	}
	next, _ := l.endlessFirstAfter(first, t)
	return min(next.Run-1, cmp.Or(l.Times, math.MaxInt64)) - (first.Run - 1)
}

// endlessFirstAfter is FirstAfter without Times and End.
func (l *Loop) endlessFirstAfter(o Occurrence, t time.Time) (Occurrence, bool) {
	if t.Before(o.Due) {
		t = o.Due
	}
	if l.Cron != "" {
		return l.firstMatchAfter(o, t)
	}
	if l.Months > 0 {
		return l.firstMonthAfter(o, t)
	}
	if l.Every < time.Millisecond {
		return Occurrence{}, false
	}
	due, run, limit := o.Due.UnixMilli(), o.Run, t.UnixMilli()
	for due <= limit {
		wait, steady := l.waitAfter(run)
		steps := int64(1)
		if steady {
			steps += (limit - due) / wait
		}
		due += steps * wait
		run += steps
	}
	return Occurrence{Due: time.UnixMilli(due).UTC(), Run: run}, true
}

func (l *Loop) firstMatchAfter(o Occurrence, t time.Time) (Occurrence, bool) {
	schedule, err := cron.Parse(l.Cron)
	if err != nil {
		return Occurrence{}, false
	}
	zone, err := timeparse.Zone(cmp.Or(l.Zone, "UTC"))
	if err != nil {
		return Occurrence{}, false
	}
	due, ok := schedule.Next(t, zone)
	return Occurrence{Due: due, Run: o.Run + schedule.Count(o.Due, t, zone) + 1}, ok
}

func (l *Loop) grows() bool {
	return l.Factor > 1 || l.Power && l.Every > time.Second
}

// waitAfter returns the milliseconds from occurrence run to the next, and
// whether all later waits are the same.
func (l *Loop) waitAfter(run int64) (wait int64, steady bool) {
	every := l.Every.Milliseconds()
	if !l.grows() {
		return every, true
	}
	earlierWaits := max(run-1, 0)
	if l.StartsAfterWait {
		earlierWaits++
	}
	factor := l.Factor
	if l.Power {
		factor = l.Every.Seconds()
	}
	// 1000 × 1.1 is a hair over 1100 in floating point, and must not be
	// rounded up to 1101.
	const roundingError = 1e-13
	grown := math.Ceil(float64(every) * math.Pow(factor, float64(earlierWaits)) * (1 - roundingError))
	longest := max(cmp.Or(l.MaxInterval, defaultMaxInterval).Milliseconds(), every)
	if grown >= float64(longest) {
		return longest, true
	}
	return max(int64(grown), every), false
}
