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
	Malformed         Violation = "malformed"
	UntracedDuplicate Violation = "duplicate with no fault to allow it"
	UntracedDisorder  Violation = "out of order with no fault to allow it"
)

var violations = []Violation{Lost, Early, Uncancelled, Malformed, UntracedDuplicate, UntracedDisorder}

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
	// Duplicates and OutOfOrder count all, whether traced to a fault or not.
	Duplicates, OutOfOrder int
	Races                  Races
	// Harmless counts the faults that allow no duplicate, and Unshielded those of them whose
	// duplicates no other fault would have explained.
	Harmless, Unshielded int
	Faults               map[string]*Effect // by kind
}

// Effect is what the faults of one kind did.
type Effect struct {
	Count int
	// Live counts those that met traffic.
	Live                   int
	Duplicates, OutOfOrder int
	// Reach is how long before its burst the oldest write that was repeated had been made.
	Reach int64
}

func newReport(h History) Report {
	r := Report{
		Violations: make(map[Violation]int), Examples: make(map[Violation][]string),
		Requests: len(h.Requests), Faults: make(map[string]*Effect),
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
		total = Effect{total.Count + e.Count, total.Live + e.Live, total.Duplicates + e.Duplicates, total.OutOfOrder + e.OutOfOrder, max(total.Reach, e.Reach)}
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
	row("last-second ones that won", r.Races.Won)
	row("last-second ones that lost", r.Races.Lost)
	row("faults that allow no duplicate", r.Harmless)
	row("  with no other fault to blame", r.Unshielded)
	row("duplicates", r.Duplicates)
	row("out of order", r.OutOfOrder)
	fmt.Fprintln(table, "\nVIOLATION\tCOUNT")
	for _, v := range violations {
		row(string(v), r.Violations[v])
	}

	fmt.Fprintln(table, "\nFAULT\tCOUNT\tLIVE\tDUPLICATES\tREACH (ms)\tOUT OF ORDER")
	effect := func(name string, e Effect) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", name, e.Count, e.Live, e.Duplicates, e.Reach, e.OutOfOrder)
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
