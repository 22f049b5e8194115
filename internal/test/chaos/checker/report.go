package checker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// Violation is a kind of broken promise.
type Violation string

// The violations.
const (
	Lost              Violation = "lost"
	Early             Violation = "early"
	Uncancelled       Violation = "delivered though cancelled or replaced"
	Unignored         Violation = "delivered though a repeat"
	Malformed         Violation = "malformed"
	UntracedDuplicate Violation = "duplicate with no fault to allow it"
	OutOfOrder        Violation = "out of order"
	Unpaused          Violation = "delivered in a pause"
	OverLimit         Violation = "over the limit"
	ExpiredEarly      Violation = "expired before its time"
	Stale             Violation = "delivered long after its expiry"
	FalseLetter       Violation = "delivered though its letter says not"

	FalseEvent      Violation = "event that the topics contradict"
	FalseStop       Violation = "delivered though its event says stopped"
	FalseNotPending Violation = "not-pending, of a cancel that stopped something"
	TwoVerdicts     Violation = "both cancelled and not-pending"
	NeedlessDoubt   Violation = "uncertain with no fault to allow it"
	MissingEvent    Violation = "event missing"
	RepeatedEvent   Violation = "event repeated with no fault to allow it"
)

var violations = []Violation{
	Lost, Early, Uncancelled, Unignored, Malformed, UntracedDuplicate, OutOfOrder, Unpaused, OverLimit, ExpiredEarly, Stale, FalseLetter,
	FalseEvent, FalseStop, FalseNotPending, TwoVerdicts, NeedlessDoubt, MissingEvent, RepeatedEvent,
}

// Report is the verdict on a history, and the evidence that the history was worth judging.
type Report struct {
	// Violations has no key for a kind that was not found.
	Violations map[Violation]int
	Examples   map[Violation][]string
	// Disputed holds all the requests of a few ids for which the wrong thing was delivered.
	Disputed [][]*Request

	Requests, Deliveries, DeadLetters int
	// Owed counts the occurrences and dead letters that no later request could excuse.
	Owed int
	// Ordered counts the deliveries that the promise of order covers.
	Ordered int
	// Duplicates counts all, whether traced to a fault or not.
	Duplicates int
	Races      Races
	Repeats    Repeats
	// Jittered and LastRuns count the outputs with delayed-fire and with delayed-last.
	Jittered, LastRuns int
	Pauses, Outages    Holds
	// StoppedInPause counts the overdue schedules that a cancel or replacement in a pause had to stop.
	StoppedInPause int
	// ExcusedInPause counts the deliveries in a pause that a fault or a stall explains.
	ExcusedInPause int
	Limit          LimitUse
	Expiry         Expiries
	Events         EventCounts
	// Stalled is for how long the machine or the broker stood still.
	Stalled int64
	// Harmless counts the faults that allow no duplicate, and Unshielded those of them whose
	// duplicates no other fault would have explained.
	Harmless, Unshielded int
	Faults               map[string]*Effect // by kind
}

// Effect is what the faults of one kind did.
type Effect struct {
	Count int
	// Live counts those that met traffic.
	Live       int
	Duplicates int
	// Reach is how long before its burst the oldest write that was repeated on the main target had been made.
	Reach int64
	// Stopped counts the timely cancels and replacements that were sent, for an occurrence that was due, while one lasted.
	Stopped int
	// Outlived counts the schedules that were due and delivered after a loss of Redis, though retention had
	// deleted their requests before it. OutlivedLoops are those among them that had begun to fire before it.
	Outlived, OutlivedLoops int
}

func newReport(h History) Report {
	r := Report{
		Violations: make(map[Violation]int), Examples: make(map[Violation][]string),
		Requests: len(h.Requests), Faults: make(map[string]*Effect), Events: EventCounts{ByKind: make(map[EventKind]int)},
	}
	for i := range h.Outputs {
		r.DeadLetters += count(h.Outputs[i].ErrorCode != "")
	}
	r.Deliveries = len(h.Outputs) - r.DeadLetters
	for _, f := range h.Faults {
		if r.Faults[f.Kind] == nil {
			r.Faults[f.Kind] = new(Effect)
		}
		r.Faults[f.Kind].Count++
	}
	return r
}

func (r *Report) note(v Violation, format string, args ...any) {
	// The 1st, 2nd, 4th, 8th and so on are more likely to differ than the first few.
	r.Violations[v]++
	if n := r.Violations[v]; n&(n-1) == 0 {
		r.Examples[v] = append(r.Examples[v], fmt.Sprintf(format, args...))
	}
}

// Total adds up the effects of all kinds of fault.
func (r Report) Total() (total Effect) {
	for _, e := range r.Faults {
		total = Effect{
			Count: total.Count + e.Count, Live: total.Live + e.Live, Duplicates: total.Duplicates + e.Duplicates, Reach: max(total.Reach, e.Reach),
			Stopped: total.Stopped + e.Stopped, Outlived: total.Outlived + e.Outlived, OutlivedLoops: total.OutlivedLoops + e.OutlivedLoops,
		}
	}
	return total
}

func (r Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, value int) { fmt.Fprintf(table, "%s\t%d\n", name, value) }
	row("requests", r.Requests)
	row("deliveries", r.Deliveries)
	row("dead letters", r.DeadLetters)
	row("occurrences and dead letters owed", r.Owed)
	row("deliveries checked for order", r.Ordered)
	row("timely cancels and replacements", r.Races.Timely)
	row("  under 2 s before the due time", r.Races.Close)
	row("  on another partition", r.Races.CrossPartition)
	row("  sent and due within a fault", r.Races.InFault)
	row("  by a cancel-all", r.Races.ByLabel)
	row("last-second ones that won", r.Races.Won)
	row("last-second ones that lost", r.Races.Lost)
	row("repeats that must be ignored", r.Repeats.Ignored)
	row("  in a fault or its recovery", r.Repeats.InFault)
	row("repeats that must count", r.Repeats.Admitted)
	row("faults that allow no duplicate", r.Harmless)
	row("  with no other fault to blame", r.Unshielded)
	row("duplicates", r.Duplicates)
	row("outputs with delayed-fire", r.Jittered)
	row("deliveries with delayed-last", r.LastRuns)
	holds := func(name string, h Holds) {
		row(name+" that held deliveries back", h.Count)
		row("  deliveries held", h.Held)
		row("  faults met", h.Faults)
		row("  losses of Redis outlasted", h.RedisLosses)
	}
	holds("outages", r.Outages)
	holds("pauses", r.Pauses)
	row("  overdue schedules stopped in one", r.StoppedInPause)
	row("  deliveries in one that are excused", r.ExcusedInPause)
	row("limit, a second", r.Limit.Rate)
	row("  seconds that reached it, with no fault to blame", r.Limit.Reached)
	row("  most in such a second", r.Limit.Peak)
	row("  most in any second", r.Limit.PeakInFaults)
	row("  faults after which it was reached", r.Limit.Faults)
	row("deliveries that could have expired", r.Expiry.Delivered)
	row("expired letters", r.Expiry.Letters)
	row("  in a fault or its recovery", r.Expiry.InFault)
	row("  that say a fault hides the outcome", r.Expiry.Unsure)
	row("  of those, beside a delivery", r.Expiry.Beside)
	for _, kind := range slices.Sorted(maps.Keys(r.Events.ByKind)) {
		row("events: "+string(kind), r.Events.ByKind[kind])
	}
	row("  that say a last-second request won", r.Events.Raced)
	row("  repeated", r.Events.Repeats)
	row("  missing, as a limit allows", r.Events.Excused)
	row("cancels owed exactly one event", r.Events.CalmCancels)
	row("outputs owed exactly one event", r.Events.CalmOutputs)
	row("stalls of the machine or the broker (ms)", int(r.Stalled))
	fmt.Fprintln(table, "\nVIOLATION\tCOUNT")
	for _, v := range violations {
		row(string(v), r.Violations[v])
	}

	fmt.Fprintln(table, "\nFAULT\tCOUNT\tLIVE\tDUPLICATES\tREACH (ms)\tCANCELS WITHIN\tOUTLIVED THE LOG\tLOOPS")
	effect := func(name string, e Effect) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", name, e.Count, e.Live, e.Duplicates, e.Reach, e.Stopped, e.Outlived, e.OutlivedLoops)
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Faults)) {
		effect(kind, *r.Faults[kind])
	}
	effect("all", r.Total())
	table.Flush()

	for _, v := range violations {
		for _, example := range r.Examples[v] {
			fmt.Fprintf(&text, "%s: %s\n", v, example)
		}
	}
	for _, requests := range r.Disputed {
		fmt.Fprintf(&text, "a disputed id: %v\n", requests)
	}
	return text.String()
}
