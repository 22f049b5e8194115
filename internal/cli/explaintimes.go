package cli

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// describeSchedule lists the deliveries that a bridge would make of a request sent at at.
func describeSchedule(request delay.Request, resumed resume.State, at time.Time, count int) string {
	zone := time.UTC
	if request.Loop != nil {
		if named, err := timeparse.Zone(request.Loop.Zone); err == nil {
			zone = named
		}
	}
	rows := []string{"RUN\tDUE\tDAY\tWHEN"}
	occurrence, more := admin.FirstOccurrence(request, at)
	if !more {
		return fmt.Sprintf("It has no occurrence left, so it only cancels a schedule for %q that differs from it.\n", request.ID)
	}
	occurrence.Run = max(occurrence.Run, resumed.Run)
	for ; more && len(rows) <= count; occurrence, more = admin.DeliveredAfter(request.Loop, occurrence, at) {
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
	if request.Ensure {
		fmt.Fprintf(&text, "It is ignored if %q has the same schedule, and that has not run out.\n", request.ID)
	} else if request.Due.Before(at) {
		text.WriteString("What is already due is delivered at once.\n")
	}
	if request.Jitter > 0 {
		text.WriteString("Jitter puts off each delivery by up to " + spellSpan(request.Jitter) + ".\n")
	}
	if request.ExpireAfter > 0 {
		text.WriteString("What cannot go within " + spellSpan(request.ExpireAfter) + " of its time, or of the request if that is later, becomes a dead letter.\n")
	}
	if request.UniqueFor > 0 {
		fmt.Fprintf(&text, "For %s, later schedules for %q that also have delay-unique-for are ignored, as this one is if an earlier one's time is still running.\n",
			spellSpan(request.UniqueFor), request.ID)
	}
	return text.String()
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
