package delay

import (
	"cmp"
	"strconv"
	"time"

	"github.com/delaybridge/delaybridge/internal/parse/cron"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

const (
	shortestEvery      = 100 * time.Millisecond
	shortestPowerEvery = 2 * time.Second // the powers of less would grow slowly, or shrink
	leastFactor        = 1.1
	greatestFactor     = 1000
	maxPastOccurrences = 10_000
)

// addLoop gives request its loop, and moves Due, which holds the start that
// the request names if any, to the first occurrence.
func (f *fields) addLoop(request *Request, run int64, at time.Time, zone *time.Location) error {
	request.Loop = &Loop{}
	if err := f.readBounds(request.Loop, zone); err != nil {
		return err
	}
	var err error
	if f.has(fieldCron) {
		err = f.readCron(request, at, zone)
	} else {
		err = f.readEvery(request, at, zone)
	}
	if err != nil {
		return err
	}

	loop := request.Loop
	if request.Ensure {
		return nil // what is past is skipped, and a program may go on sending a loop that has ended
	}
	if !loop.End.IsZero() && loop.End.Before(request.Due) {
		return f.refuse(CodeConflict, fieldEnd,
			"is before the first occurrence, at "+request.Due.Format(time.RFC3339Nano)+"; write a later end")
	}
	if !loop.AllMissed {
		return nil
	}
	if past := loop.occurrencesBy(Occurrence{Due: request.Due, Run: run}, at); past > maxPastOccurrences {
		return f.refuse(CodeOverLimit, fieldUntil, "leaves "+strconv.FormatInt(past, 10)+
			" occurrences already past, and at most 10000 are made up for; start later, or set delay-missed to once")
	}
	return nil
}

func (f *fields) readBounds(loop *Loop, zone *time.Location) (err error) {
	if f.has(fieldTimes) {
		if loop.Times, err = timeparse.Count(f[fieldTimes]); err != nil || loop.Times < 1 {
			return f.refuse(CodeBadValue, fieldTimes, "is not a count; write a whole number from 1, or leave it out for no end")
		}
	}
	if f.has(fieldEnd) {
		if loop.End, err = f.instant(fieldEnd, zone); err != nil {
			return err
		}
	}
	switch {
	case !f.has(fieldMissed):
		loop.AllMissed = loop.Times > 0
	case f.isKeyword(fieldMissed, "all"):
		loop.AllMissed = true
	case !f.isKeyword(fieldMissed, "once"):
		return f.refuse(CodeBadValue, fieldMissed, "is not a rule for missed occurrences; write once or all")
	}
	return nil
}

func (f *fields) readCron(request *Request, at time.Time, zone *time.Location) error {
	loop := request.Loop
	loop.Cron = string(f.trimmed(fieldCron))
	schedule, err := cron.Parse(loop.Cron)
	if err != nil {
		return f.unreadable(fieldCron, err)
	}
	if zone == nil {
		zone = time.UTC
	} else {
		loop.Zone = zone.String()
	}
	after := at
	if request.Due.After(at) {
		after = request.Due.Add(-time.Nanosecond) // a match at the very start counts
	}
	first, ok := schedule.Next(after, zone)
	if !ok {
		return f.refuse(CodeBadValue, fieldCron, "never matches; name a day that its months have")
	}
	if f.has(fieldResume) {
		return nil // the occurrence that was pending is still owed, even if it is past
	}
	request.Due, err = f.withinReach(fieldCron, first, at)
	return err
}

func (f *fields) readEvery(request *Request, at time.Time, zone *time.Location) error {
	rule, err := timeparse.Repetition(string(f[fieldEvery]))
	if err != nil {
		return f.unreadable(fieldEvery, err)
	}
	if rule.Months != 0 {
		return f.readMonthly(request, rule, at, zone)
	}
	loop := request.Loop
	if loop.Every, err = f.length(fieldEvery, shortestEvery); err != nil {
		return err
	}
	if request.Jitter >= loop.Every {
		return f.refuse(CodeConflict, fieldJitter, "is not less than "+f.describe(fieldEvery)+"; write a shorter jitter")
	}
	if err := f.readBackoff(loop); err != nil {
		return err
	}
	if request.Due.IsZero() {
		loop.StartsAfterWait = true
		request.Due, err = f.withinReach(fieldEvery, roundUp(at.Add(loop.Every)), at)
	}
	return err
}

func (f *fields) readBackoff(loop *Loop) error {
	switch {
	case !f.has(fieldBackoff):
		return nil
	case f.isKeyword(fieldBackoff, "power"):
		if loop.Every < shortestPowerEvery {
			return f.refuse(CodeConflict, fieldBackoff, "needs a wait of 2s or more, not "+f.describe(fieldEvery)+"; wait longer, or write a factor")
		}
		loop.Power = true
	default:
		factor, err := timeparse.Number(string(f[fieldBackoff]))
		if err != nil || factor != 1 && (factor < leastFactor || factor > greatestFactor) {
			return f.refuse(CodeBadValue, fieldBackoff, "is not a backoff; write a factor from 1.1 to 1000, 1 for no growth, or power")
		}
		if factor != 1 {
			loop.Factor = factor
		}
	}

	limit, err := f.length(fieldMaxInterval, 0)
	if err != nil {
		return err
	}
	if f.has(fieldMaxInterval) && limit < loop.Every {
		return f.refuse(CodeConflict, fieldMaxInterval, "is shorter than "+f.describe(fieldEvery)+"; make it at least as long")
	}
	if loop.grows() {
		loop.MaxInterval = max(cmp.Or(limit, defaultMaxInterval), loop.Every)
	}
	return nil
}
