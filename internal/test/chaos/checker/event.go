package checker

import "fmt"

// EventKind is what an event says, as the events topic spells it.
type EventKind string

// The kinds.
const (
	Delivered    EventKind = "delivered"
	DeadLettered EventKind = "dead-lettered"
	Cancelled    EventKind = "cancelled"
	Replaced     EventKind = "replaced"
	NotPending   EventKind = "not-pending"
	Uncertain    EventKind = "uncertain"
	Ignored      EventKind = "ignored"
)

// Nowhere stands for a place that a record does not give.
var Nowhere = Position{Partition: -1}

// Event is a committed record on the events topic.
type Event struct {
	Position
	Written int64 // the broker's time of appending it
	Key     string

	Kind          EventKind
	ID            string
	Source, Cause Position
	Target        Target
	Due           int64
	Run           int
	Requested     int64
	// Record is on the dead-letter topic if InDeadLetters, and otherwise on RecordTarget.
	Record        Position
	RecordTarget  Target
	InDeadLetters bool
	Code          string
}

func (e *Event) String() string {
	return fmt.Sprintf("%s at %s (id %q, source %s, run %d, due %d, cause %s, written %d)", e.Kind, e.Position, e.ID, e.Source, e.Run, e.Due, e.Cause, e.Written)
}

// EventCounts is the evidence that the rules for events were put to the test.
type EventCounts struct {
	ByKind map[EventKind]int
	// Raced counts the cancelled and replaced ones whose cause was not timely, so that only the bridge knew the outcome.
	Raced int
	// CalmCancels and CalmOutputs were far enough from the faults to be owed exactly one event.
	CalmCancels, CalmOutputs int
	// Repeats counts all, whether traced to a fault or not. Excused counts the missing ones that a documented limit allows.
	Repeats, Excused int
}
