// Package cron finds and counts the occurrences of a cron expression in a
// time zone.
//
// Across a clock change, a fixed time that is skipped fires once, when the gap
// ends, and a fixed time that repeats fires the first time only. An expression
// that has every hour follows real time. Cron libraries differ on all three,
// so the library here only parses and matches dates, and never sees a zone.
package cron

import (
	"fmt"
	"math"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	gocron "github.com/netresearch/go-cron"
)

// A Schedule is a parsed cron expression. It is safe for concurrent use.
type Schedule struct {
	pattern  pattern
	realTime bool
	foreign  bool
	doubts   []string
}

// schedules spares a parse for each occurrence. It is bounded because
// producers choose the keys. New fails only for a size below 1.
var schedules, _ = lru.New[string, *Schedule](4096)

// Parse reads 5 fields, 6 with seconds first, 7 with any year last, EventBridge's
// cron( ), or a shorthand such as @daily.
// An error is a phrase that follows the expression and names the fix.
func Parse(expression string) (*Schedule, error) {
	if schedule, found := schedules.Get(expression); found {
		return schedule, nil
	}
	if len(expression) > gocron.MaxSpecLength {
		return nil, errFieldCount
	}
	e, err := parseExpression(expression)
	if err != nil {
		return nil, blame(expression, err)
	}
	schedule := &Schedule{pattern: newPattern(e), foreign: e.foreign, doubts: e.doubts()}
	schedule.realTime = schedule.pattern.hours == everyHour
	schedules.Add(expression, schedule)
	return schedule, nil
}

// Foreign reports whether the expression has a form that the first grammar of requests refused.
func (s *Schedule) Foreign() bool { return s.foreign }

// Canonical is the same for two spellings of one expression, such as MON-WED and 1,2,3. It cannot be parsed.
func (s *Schedule) Canonical() string {
	p, d := &s.pattern, &s.pattern.days
	return fmt.Sprint(p.seconds, p.minutes, p.hours, p.nearestWeekday, d.Dom, d.Month, d.Dow, d.Year, d.DomConstraints, d.DowConstraints, d.DowOrDom)
}

// Doubts are phrases that follow the expression, and say where another scheduler would read it
// otherwise. They must not be changed.
func (s *Schedule) Doubts() []string { return s.doubts }

// Next returns the first occurrence later than after, in UTC, and false if the
// expression never matches.
func (s *Schedule) Next(after time.Time, zone *time.Location) (time.Time, bool) {
	for start := after.Unix() + 1; ; {
		span := s.spanFrom(start, zone)
		match, ok := s.pattern.first(span.firstReading)
		if !ok {
			return time.Time{}, false
		}
		if due := max(start, match-span.offset); due < span.end {
			return time.Unix(due, 0).UTC(), true
		}
		start = span.end
	}
}

// Count returns the number of occurrences later than after and not later than
// through. Its cost follows the days between them, not the occurrences.
func (s *Schedule) Count(after, through time.Time, zone *time.Location) int64 {
	var occurrences int64
	for start, end := after.Unix()+1, through.Unix()+1; start < end; {
		span := s.spanFrom(start, zone)
		// All the readings that a gap skipped share the span's first second.
		second := start + span.offset + 1
		occurrences += min(s.pattern.count(span.firstReading, second), 1)
		occurrences += s.pattern.count(max(span.firstReading, second), min(span.end, end)+span.offset)
		start = span.end
	}
	return occurrences
}

// A span is a stretch of time with no clock change. All are in seconds.
type span struct {
	end    int64 // the Unix time just past it
	offset int64 // east of UTC
	// firstReading is the lowest clock reading that fires in the span. It is
	// behind the clock just after a gap, and ahead of it while an hour repeats.
	firstReading int64
}

func (s *Schedule) spanFrom(start int64, zone *time.Location) span {
	local := time.Unix(start, 0).In(zone)
	result := span{end: math.MaxInt64, offset: offsetOf(local)}
	if _, end := local.ZoneBounds(); !end.IsZero() {
		result.end = end.Unix()
	}
	if result.end <= start {
		// For years that a zone describes by rule, ZoneBounds ends the year
		// after 365 days, which on the last day of a leap year is in the past.
		result.end = midnightOf(start) + secondsPerDay
	}
	if s.realTime {
		result.firstReading = start + result.offset
	} else {
		result.firstReading = highestReading(local.Add(-time.Second)) + 1
	}
	return result
}

// highestReading returns the latest time that the zone's clocks have shown so far.
func highestReading(local time.Time) int64 {
	highest := local.Unix() + offsetOf(local)
	if changed, _ := local.ZoneBounds(); !changed.IsZero() {
		before := changed.Add(-time.Second)
		highest = max(highest, before.Unix()+offsetOf(before))
	}
	return highest
}

func offsetOf(local time.Time) int64 {
	_, offset := local.Zone()
	return int64(offset)
}
