package admin

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

const shownOccurrences = 10

// Loop is a schedule's rule for repeating, in the words of its headers.
type Loop struct {
	Description string       `json:"description"`
	Every       string       `json:"every,omitempty"`
	Backoff     string       `json:"backoff,omitempty"`
	MaxInterval string       `json:"max_interval,omitempty"`
	Cron        string       `json:"cron,omitempty"`
	Timezone    string       `json:"timezone,omitempty"`
	Times       int64        `json:"times,omitempty"`
	End         Instant      `json:"end,omitempty"`
	Missed      delay.Missed `json:"missed"`
}

func describeLoop(l *delay.Loop) *Loop {
	if l == nil {
		return nil
	}
	loop := &Loop{Every: spell(l.Every), MaxInterval: spell(l.MaxInterval), Cron: l.Cron, Times: l.Times, Missed: missedRule(l)}
	if !l.End.IsZero() {
		loop.End = Instant(l.End.UnixMilli())
	}
	switch {
	case l.Cron != "":
		loop.Timezone = cmp.Or(l.Zone, "UTC")
		loop.Description = fmt.Sprintf("on %s in %s", strings.Join(strings.Fields(l.Cron), " "), loop.Timezone)
	case l.Months != 0:
		loop.Every, loop.Timezone = monthlyOf(l).String(), cmp.Or(l.Zone, "UTC")
		loop.Description = fmt.Sprintf("every %s in %s", loop.Every, loop.Timezone)
	case l.Power:
		loop.Backoff = "power"
		loop.Description = fmt.Sprintf("after %s, then its powers, up to %s", loop.Every, loop.MaxInterval)
	case l.Factor > 1:
		loop.Backoff = strconv.FormatFloat(l.Factor, 'f', -1, 64)
		loop.Description = fmt.Sprintf("after %s, growing ×%s up to %s", loop.Every, loop.Backoff, loop.MaxInterval)
	default:
		loop.Description = "every " + loop.Every
	}
	return loop
}

func monthlyOf(l *delay.Loop) timeparse.Monthly {
	return timeparse.Monthly{Months: l.Months, Day: l.Day, Clock: l.TimeOfDay}
}

// movedMonthly is the rule of a monthly loop that starts anew. It takes the start's day, unless the
// start is where its own day falls: a loop for the 31st that is moved within 28 February stays one.
func movedMonthly(l *delay.Loop, start time.Time) (timeparse.Monthly, error) {
	zone, err := timeparse.Zone(cmp.Or(l.Zone, "UTC"))
	if err != nil {
		return timeparse.Monthly{}, fmt.Errorf("the loop's zone %q %w", l.Zone, err)
	}
	local := start.In(zone)
	rule := timeparse.MonthlyFrom(local, l.Months)
	if lastOfMonth := local.AddDate(0, 0, 1).Day() == 1; lastOfMonth {
		rule.Day = max(rule.Day, l.Day)
	}
	return rule, nil
}

func missedRule(l *delay.Loop) delay.Missed {
	if l.AllMissed {
		return delay.MissedAll
	}
	return delay.MissedOnce
}

// spell writes 24h for 24h0m0s, and nothing for no time.
func spell(d time.Duration) string {
	switch text := d.String(); {
	case d == 0:
		return ""
	case d%time.Hour == 0:
		return strings.TrimSuffix(text, "0m0s")
	case d%time.Minute == 0:
		return strings.TrimSuffix(text, "0s")
	default:
		return text
	}
}

// dueTimes lists o and the occurrences after it, less those that will be skipped as missed.
func dueTimes(l *delay.Loop, o delay.Occurrence, now time.Time) []Instant {
	var times []Instant
	for more := true; more && len(times) < shownOccurrences; o, more = DeliveredAfter(l, o, now) {
		times = append(times, Instant(o.Due.UnixMilli()))
	}
	return times
}

// DeliveredAfter returns the occurrence that goes after o, skipping the overdue ones that the bridge would.
func DeliveredAfter(l *delay.Loop, o delay.Occurrence, now time.Time) (delay.Occurrence, bool) {
	switch {
	case l == nil:
		return delay.Occurrence{}, false
	case l.AllMissed:
		return l.Next(o)
	}
	return l.FirstAfter(o, now)
}

// remainder is the loop that makes occurrence o its first, due at start, and then goes on as l would
// have: with as many left, and with the waits as far grown. It reports false if o is the last.
func remainder(l *delay.Loop, o delay.Occurrence, start time.Time) (delay.Repeat, bool) {
	if l == nil {
		return delay.Repeat{}, false
	}
	following, more := l.Next(o)
	if !more {
		return delay.Repeat{}, false
	}
	rest := delay.Repeat{Start: start, End: l.End, Missed: missedRule(l), Months: l.Months, Cron: l.Cron, Timezone: l.Zone}
	if l.Times > 0 {
		rest.Times = l.Times - o.Run + 1
	}
	if l.Cron != "" || l.Months != 0 {
		return rest, true
	}

	rest.Every = following.Due.Sub(o.Due)
	if rest.Every >= l.MaxInterval {
		return rest, true // the waits never grew, or grow no more
	}
	rest.MaxInterval = l.MaxInterval
	switch {
	case !l.Power:
		rest.Backoff = l.Factor
	case rest.Every == l.Every:
		rest.Power = true
	default:
		// Each power is the last one times s. If s is above the greatest factor, so that s² is
		// over 11 days, both reach the cap in one step.
		const greatestFactor = 1000
		rest.Backoff = min(l.Every.Seconds(), greatestFactor)
	}
	return rest, true
}
