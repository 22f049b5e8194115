package kit

import (
	"slices"

	"github.com/delaybridge/delaybridge/delay"
)

// EventLog reads the events topic.
type EventLog struct{ *Collector }

// CollectEvents starts reading it from its start.
func (e *Env) CollectEvents() EventLog { return EventLog{e.Collect(e.Events)} }

// Read returns the events among the records that match. A record that is no event fails the test.
func (l EventLog) Read(records []Delivery, matches func(delay.Event) bool) (events []delay.Event) {
	l.env.t.Helper()
	for _, record := range records {
		event, ok := delay.ReadEvent(record.Key, record.Value)
		if !ok {
			l.env.t.Fatalf("%q is not an event", record.Value)
		}
		if matches == nil || matches(event) {
			events = append(events, event)
		}
	}
	return events
}

// AwaitOf waits for at least count events of an id, and returns all that it has.
func (l EventLog) AwaitOf(id string, count int) (events []delay.Event) {
	l.env.t.Helper()
	Eventually(l.env.t, "the events of "+id, func() bool {
		events = l.Read(slices.DeleteFunc(slices.Clone(l.SoFar()), func(d Delivery) bool { return string(d.Key) != id }), nil)
		return len(events) >= count
	})
	return events
}

// Kinds returns the kind of each event.
func Kinds(events []delay.Event) (kinds []delay.EventKind) {
	for _, event := range events {
		kinds = append(kinds, event.Kind)
	}
	return kinds
}
