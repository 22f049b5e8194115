package delay

import (
	"slices"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
)

// A Delivery is what the delayed-* headers say about a delivered message.
type Delivery struct {
	// ID is the schedule's id. It is opaque if the request gave none.
	ID string
	// Due is this occurrence's due time, before jitter.
	Due time.Time
	// Run is the occurrence's number, from 1.
	Run int64
	// Source is the request's topic/partition/offset.
	Source string
	// Last is set on a loop's last occurrence.
	Last bool
}

// ReadDelivery reads the delayed-* headers of a record. It returns false if
// one is missing or malformed, as on a record that the bridge did not deliver.
func ReadDelivery(headers []kafka.Header) (Delivery, bool) {
	id, source := lastValue(headers, HeaderDelayedID), lastValue(headers, HeaderDelayedSource)
	due, dueErr := strconv.ParseInt(lastValue(headers, HeaderDelayedDue), 10, 64)
	run, runErr := strconv.ParseInt(lastValue(headers, HeaderDelayedRun), 10, 64)
	if id == "" || source == "" || dueErr != nil || runErr != nil {
		return Delivery{}, false
	}
	return Delivery{ID: id, Due: time.UnixMilli(due).UTC(), Run: run, Source: source, Last: lastValue(headers, HeaderDelayedLast) == "true"}, true
}

// Token names this delivery. A duplicate has the same token and no other
// delivery does, so a consumer can store it to drop duplicates.
func (d Delivery) Token() string {
	return d.Source + "@" + strconv.FormatInt(d.Due.UnixMilli(), 10)
}

// ReadDeadLetter returns why a record is on the dead-letter topic, and false
// if its headers do not say.
func ReadDeadLetter(headers []kafka.Header) (*Error, bool) {
	code := lastValue(headers, HeaderErrorCode)
	if code == "" {
		return nil, false
	}
	return &Error{Code: Code(code), Message: lastValue(headers, HeaderError)}, true
}

// lastValue takes the last of a repeated header: the bridge appends its own.
func lastValue(headers []kafka.Header, name string) string {
	for _, header := range slices.Backward(headers) {
		if sameName(header.Key, name) {
			return string(header.Value)
		}
	}
	return ""
}
