package cron

import (
	"math/bits"
	"time"

	gocron "github.com/netresearch/go-cron"
)

const (
	secondsPerDay = 24 * 60 * 60
	everyHour     = 1<<24 - 1
)

// A pattern is a cron expression applied to clock readings, with no zone. A
// reading is held as the Unix time at which a clock in UTC shows it.
type pattern struct {
	// days matches the midnight of each matching day. The library is asked
	// only for days: it finds a time of day by trying every second.
	days                    gocron.SpecSchedule
	hours, minutes, seconds uint64 // bit n is set if n matches
	nearestWeekday          bool
}

func newPattern(e *expression) pattern {
	const sixty = 1<<60 - 1
	spec, days := e.spec, *e.spec
	days.Hour, days.Minute, days.Second, days.Location = 1, 1, 1, time.UTC
	return pattern{days: days, hours: spec.Hour & everyHour, minutes: spec.Minute & sixty, seconds: spec.Second & sixty, nearestWeekday: e.nearestWeekday}
}

// firstDay returns the first matching midnight that is not before midnight.
func (p *pattern) firstDay(midnight int64) (int64, bool) {
	from := time.Unix(midnight-1, 0).UTC()
	if !p.nearestWeekday {
		day := p.days.Next(from)
		return day.Unix(), !day.IsZero()
	}
	for day := p.days.Next(from.AddDate(0, 0, -2)); !day.IsZero(); day = p.days.Next(day) {
		if moved := offTheWeekend(day).Unix(); moved >= midnight {
			return moved, true
		}
	}
	return 0, false
}

// offTheWeekend returns the nearest weekday in the month of day, which is not its last.
func offTheWeekend(day time.Time) time.Time {
	switch {
	case day.Weekday() == time.Sunday:
		return day.AddDate(0, 0, 1)
	case day.Weekday() != time.Saturday:
		return day
	case day.Day() == 1:
		return day.AddDate(0, 0, 2)
	}
	return day.AddDate(0, 0, -1)
}

// first returns the first match that is not before from.
func (p *pattern) first(from int64) (int64, bool) {
	for day, ok := p.firstDay(midnightOf(from)); ok; day, ok = p.firstDay(day + secondsPerDay) {
		if passed := p.matchesBefore(from - day); passed < p.matchesBefore(secondsPerDay) {
			return day + p.timeOfMatch(passed), true
		}
	}
	return 0, false
}

// count returns the number of matches in [from, end). It takes one step a day.
func (p *pattern) count(from, end int64) int64 {
	if from >= end {
		return 0
	}
	var matches int64
	for day, ok := p.firstDay(midnightOf(from)); ok && day < end; day, ok = p.firstDay(day + secondsPerDay) {
		matches += p.matchesBefore(end-day) - p.matchesBefore(from-day)
	}
	return matches
}

// matchesBefore counts the matches in the first so many seconds of a matching day.
func (p *pattern) matchesBefore(elapsed int64) int64 {
	elapsed = min(max(elapsed, 0), secondsPerDay)
	hour, minute, second := elapsed/3600, elapsed/60%60, elapsed%60
	perMinute := countBelow(p.seconds, 60)
	matches := countBelow(p.hours, hour) * countBelow(p.minutes, 60) * perMinute
	if p.hours>>hour&1 == 1 {
		matches += countBelow(p.minutes, minute) * perMinute
		if p.minutes>>minute&1 == 1 {
			matches += countBelow(p.seconds, second)
		}
	}
	return matches
}

// timeOfMatch returns the seconds from midnight to a day's nth match, from 0.
func (p *pattern) timeOfMatch(n int64) int64 {
	perMinute, minutes := countBelow(p.seconds, 60), countBelow(p.minutes, 60)
	return nthMember(p.hours, n/perMinute/minutes)*3600 +
		nthMember(p.minutes, n/perMinute%minutes)*60 +
		nthMember(p.seconds, n%perMinute)
}

func countBelow(set uint64, limit int64) int64 {
	return int64(bits.OnesCount64(set & (1<<limit - 1)))
}

func nthMember(set uint64, n int64) int64 {
	for range n {
		set &= set - 1
	}
	return int64(bits.TrailingZeros64(set))
}

func midnightOf(reading int64) int64 {
	return reading - (reading%secondsPerDay+secondsPerDay)%secondsPerDay
}
