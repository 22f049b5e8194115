package main

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/spelling"
)

const dueLayout = "2006-01-02T15:04:05.000Z07:00"

// describeSchedule lists the deliveries that a bridge would make of a request sent at at.
func describeSchedule(request delay.Request, at time.Time, count int) string {
	zone := time.UTC
	if request.Loop != nil {
		if named, err := spelling.Zone(request.Loop.Zone); err == nil {
			zone = named
		}
	}
	rows := []string{"RUN\tDUE\tDAY\tWHEN"}
	occurrence, more := delay.Occurrence{Due: request.Due, Run: 1}, true
	for ; more && len(rows) <= count; occurrence, more = deliveredAfter(request.Loop, occurrence, at) {
		due := occurrence.Due.In(zone)
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s", occurrence.Run, due.Format(dueLayout), due.Format("Mon"), relativeTo(at, due)))
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.Join(rows, "\n")) // a Builder cannot fail
	_ = table.Flush()
	if more {
		text.WriteString(describeEnd(request.Loop) + "\n")
	}
	if request.Due.Before(at) {
		text.WriteString("What is already due is delivered at once.\n")
	}
	if request.Jitter > 0 {
		text.WriteString("Jitter puts off each delivery by up to " + spellSpan(request.Jitter) + ".\n")
	}
	return text.String()
}

// deliveredAfter skips the overdue occurrences that the bridge would.
func deliveredAfter(loop *delay.Loop, occurrence delay.Occurrence, at time.Time) (delay.Occurrence, bool) {
	switch {
	case loop == nil:
		return delay.Occurrence{}, false
	case loop.AllMissed:
		return loop.Next(occurrence)
	}
	return loop.FirstAfter(occurrence, at)
}

func describeEnd(loop *delay.Loop) string {
	var limits []string
	if loop.Times > 0 {
		limits = append(limits, "run "+strconv.FormatInt(loop.Times, 10))
	}
	if !loop.End.IsZero() {
		limits = append(limits, loop.End.Format(dueLayout))
	}
	if limits == nil {
		return "The loop goes on until it is cancelled or replaced."
	}
	return "The loop goes on until " + strings.Join(limits, " or ") + "."
}

// relativeTo gives "in 5s", "now" or "2d3h ago".
func relativeTo(now, due time.Time) string {
	switch span := due.Sub(now.Add(time.Millisecond - 1).Truncate(time.Millisecond)); {
	case span > 0:
		return "in " + spellSpan(span)
	case span < 0:
		return spellSpan(-span) + " ago"
	}
	return "now"
}

// spellSpan writes a positive duration as delay-for reads it, with days and no zero parts.
func spellSpan(span time.Duration) string {
	var text string
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if span >= unit.length {
			text += strconv.FormatInt(int64(span/unit.length), 10) + unit.name
			span %= unit.length
		}
	}
	if span > 0 {
		text += span.String()
	}
	return text
}
