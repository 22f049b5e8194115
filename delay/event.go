package delay

import (
	"encoding/json"
	"time"
)

// An EventKind says what befell a schedule. Later releases may add kinds.
type EventKind string

// The kinds of event.
const (
	EventDelivered    EventKind = "delivered"     // Kafka has the occurrence
	EventDeadLettered EventKind = "dead-lettered" // it was refused, expired or undeliverable
	EventCancelled    EventKind = "cancelled"     // the occurrence at Due, and every later one, is never delivered
	EventReplaced     EventKind = "replaced"      // the same, for a later request's sake
	EventNotPending   EventKind = "not-pending"   // the cancel came too late, or the id is unknown
	EventUncertain    EventKind = "uncertain"     // a fault hides whether the cancel or replacement was in time
	EventIgnored      EventKind = "ignored"       // the request changed nothing, by delay-unique-for or ensure
)

// An Event is a record on the events topic. What does not apply to its kind is zero.
type Event struct {
	Kind EventKind `json:"event"`
	// ID is the schedule's id. It is opaque if the request gave none.
	ID string    `json:"id"`
	At time.Time `json:"at"`

	// Target, Due and Run are those of the occurrence.
	Target string    `json:"target,omitempty"`
	Due    time.Time `json:"due,omitzero"`
	Run    int64     `json:"run,omitempty"`
	// Requested is the timestamp of the schedule's request, and Source its topic/partition/offset.
	Requested time.Time `json:"requested,omitzero"`
	Source    string    `json:"source,omitempty"`
	// Cause is the topic/partition/offset of the cancel, the replacement or the ignored request.
	Cause string `json:"cause,omitempty"`
	// Record is the topic/partition/offset of the delivery or the dead letter.
	Record string `json:"record,omitempty"`
	// Code is that of the dead letter.
	Code Code `json:"code,omitempty"`
}

// ReadEvent reads the key and the value of a record, and returns false if that is not an event.
// The ID is the key's bytes, which JSON could not hold unless they are text.
func ReadEvent(key, value []byte) (Event, bool) {
	var e Event
	if json.Unmarshal(value, &e) != nil || e.Kind == "" || e.At.IsZero() {
		return Event{}, false
	}
	e.ID = string(key)
	return e, true
}
