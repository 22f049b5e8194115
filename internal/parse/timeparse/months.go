package timeparse

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	errNoSuchDay   = errors.New("names a day or time that does not exist; write it as in 1 month on day 31 at 09:00")
	errMixedMonths = errors.New("mixes months with shorter units; repeat by whole months, or by days as in 45d")
)

// Monthly is a place in the calendar that comes round every so many months.
type Monthly struct {
	Months int
	// Day is from 1 to 31. A shorter month has its last day instead.
	Day int
	// Clock is the time of day, as clocks show it.
	Clock time.Duration
}

// MonthlyFrom returns the rule that repeats the day and time that local shows.
func MonthlyFrom(local time.Time, months int) Monthly {
	hour, minute, second := local.Clock()
	clock := time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(local.Nanosecond())
	return Monthly{Months: months, Day: local.Day(), Clock: clock}
}

// After returns the instant that is so many steps after the month of from, in from's zone.
func (m Monthly) After(from time.Time, steps int) time.Time {
	zone := from.Location()
	first := time.Date(from.Year(), from.Month()+time.Month(steps*m.Months), 1, 0, 0, 0, 0, time.UTC)
	lastDay := first.AddDate(0, 1, -1).Day()
	wall := first.AddDate(0, 0, min(m.Day, lastDay)-1).Add(m.Clock)
	// As under cron, a repeated time counts the first time, and a skipped one when the gap ends.
	if instants := instantsShowing(wall, zone); instants != nil {
		return instants[0]
	}
	_, before := wall.Add(-day).In(zone).Zone()
	gapEnd, _ := wall.Add(-time.Duration(before) * time.Second).In(zone).ZoneBounds()
	return gapEnd
}

// Interval spells the months alone, as in "3 months".
func (m Monthly) Interval() string {
	if m.Months == 1 {
		return "1 month"
	}
	return fmt.Sprintf("%d months", m.Months)
}

// String spells the rule as [Repetition] reads it: "1 month on day 31 at 09:00:00".
func (m Monthly) String() string {
	return fmt.Sprintf("%s on day %d at %s", m.Interval(), m.Day, time.Time{}.Add(m.Clock).Format("15:04:05.999"))
}

var placeInMonth = regexp.MustCompile(`(?i)^(.+) on day (\d\d?) at (\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,3}))?)?$`)

// Repetition reads a loop's wait if it is in calendar months, and else returns the zero Monthly
// and no error. Day is 0 unless the text names a day and time.
func Repetition(text string) (Monthly, error) {
	var rule Monthly
	if len(text) > maxLength {
		return rule, nil
	}
	if strings.Contains(text, ":") { // spares most loops the tidying
		if match := placeInMonth.FindStringSubmatch(tidy(text)); match != nil {
			hour, minute, second := smallNumber(match[3]), smallNumber(match[4]), smallNumber(match[5])
			text, rule.Day = match[1], smallNumber(match[2])
			if rule.Day < 1 || rule.Day > 31 || hour > 23 || minute > 59 || second > 59 {
				return Monthly{}, errNoSuchDay
			}
			rule.Clock = time.Duration((hour*3600+minute*60+second)*1000+smallNumber((match[6] + "000")[:3])) * time.Millisecond
		}
	}
	period, _ := AnyPeriod(text) // what is wrong with a wait of no months is for its own reader to say
	switch {
	case period.Months == 0:
		return Monthly{}, nil
	case period.Exact != 0:
		return Monthly{}, errMixedMonths
	}
	rule.Months = period.Months
	return rule, nil
}
