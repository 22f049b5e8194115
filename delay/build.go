package delay

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// A Message is something to deliver later. Its methods return the record to
// write to the request topic, checked as the bridge will check it. Their
// errors are [*Error]s. The record's Topic is left for the writer to set.
type Message struct {
	// Target is the topic to deliver to.
	Target string
	// ID names the schedule, so that it can be replaced or cancelled. It may be "".
	ID string

	Key, Value []byte
	// Headers are delivered with the message. Any delay-* and delayed-* among
	// them are left out, so a delivery's headers can be passed on to a retry.
	Headers []kafka.Header

	// Partition is the target's partition. With nil, the key decides.
	Partition *int32
	// Jitter puts off each delivery by up to this long.
	Jitter time.Duration
	// UniqueFor has the bridge ignore, for this long, later schedules for the ID
	// that also set it. Give them all one Key, so that they share a partition.
	UniqueFor time.Duration
	// ExpireAfter makes a dead letter of an occurrence that cannot go within this long of its time.
	ExpireAfter time.Duration
	// Labels are up to 8 names, without commas, under which schedules can be listed and cancelled together.
	Labels []string
	// Ensure makes the request safe to send at every start of a program: it changes nothing if the ID's schedule is the same.
	Ensure bool
}

// Repeat describes a loop. Set Every, Months or Cron; the rest is optional.
type Repeat struct {
	// Every is the wait between occurrences, 100 ms or more.
	Every time.Duration
	// Backoff multiplies each wait by a factor from 1.1 to 1000.
	Backoff float64
	// Power makes the waits s, s², s³ seconds, where s is Every in seconds.
	Power bool
	// MaxInterval caps waits that grow. The default is 24 hours.
	MaxInterval time.Duration

	// Months is a wait in calendar months, counted from the first date.
	Months int

	// Cron has 5 fields, or 6 with seconds first, or is a shorthand such as @daily.
	Cron string
	// Timezone is the IANA name of the zone of Cron or Months. The default is UTC.
	Timezone string

	// Start is the first occurrence, or for Cron the earliest that it may be.
	// By default the loop starts with a wait.
	Start time.Time
	// End is the latest time that an occurrence may be due.
	End time.Time
	// Times is the number of occurrences in all.
	Times int64
	// Missed defaults to MissedAll if Times is set, else to MissedOnce.
	Missed Missed
}

// Missed says what a loop does about occurrences that passed undelivered.
type Missed string

// The rules for missed occurrences.
const (
	MissedOnce Missed = "once" // deliver the first, and skip the others
	MissedAll  Missed = "all"  // deliver every one, in order
)

// After returns the request to deliver m once, wait after Kafka stamps the request.
func (m Message) After(wait time.Duration) (kafka.Message, error) {
	return m.schedule(headerList{}.with(HeaderFor, wait.String()))
}

// At returns the request to deliver m once, at due.
func (m Message) At(due time.Time) (kafka.Message, error) {
	return m.schedule(headerList{}.with(HeaderUntil, formatInstant(due)))
}

// Repeat returns the request to deliver m in a loop.
func (m Message) Repeat(r Repeat) (kafka.Message, error) {
	if r.Power && r.Backoff != 0 {
		return kafka.Message{}, &Error{CodeConflict, "delay-backoff cannot be both a factor and power; set Backoff or Power"}
	}
	if r.Months != 0 && r.Every != 0 {
		return kafka.Message{}, &Error{CodeConflict, "delay-every cannot be both a length and months; set Every or Months"}
	}
	return m.schedule(headerList{}.
		withIf(r.Months != 0, HeaderEvery, strconv.Itoa(r.Months)+" months").
		withIf(r.Every != 0, HeaderEvery, r.Every.String()).
		withIf(r.Backoff != 0, HeaderBackoff, strconv.FormatFloat(r.Backoff, 'f', -1, 64)).
		withIf(r.Power, HeaderBackoff, "power").
		withIf(r.MaxInterval != 0, HeaderMaxInterval, r.MaxInterval.String()).
		withIf(r.Cron != "", HeaderCron, r.Cron).
		withIf(r.Timezone != "", HeaderTimezone, r.Timezone).
		withIf(!r.Start.IsZero(), HeaderUntil, formatInstant(r.Start)).
		withIf(!r.End.IsZero(), HeaderEnd, formatInstant(r.End)).
		withIf(r.Times != 0, HeaderTimes, strconv.FormatInt(r.Times, 10)).
		// Always present, so that a Repeat with no Every or Cron is refused
		// and does not pass for a single delivery at Start.
		with(HeaderMissed, string(r.missed())))
}

func (r Repeat) missed() Missed {
	switch {
	case r.Missed != "":
		return r.Missed
	case r.Times != 0:
		return MissedAll
	}
	return MissedOnce
}

// Cancel returns the request to stop the schedule named m.ID. Any Key works,
// but the schedule's own puts both on one partition, where order is exact.
func (m Message) Cancel() (kafka.Message, error) {
	headers := headerList{}.with(HeaderAction, "cancel").withIf(m.ID != "", HeaderID, m.ID)
	return checked(kafka.Message{Key: m.Key, Headers: headers})
}

// CancelAll returns the request to stop every earlier schedule that has the label.
func CancelAll(label string) (kafka.Message, error) {
	return checked(kafka.Message{Headers: headerList{}.with(HeaderAction, "cancel-all").with(HeaderLabel, label)})
}

func (m Message) schedule(timing headerList) (kafka.Message, error) {
	if slices.ContainsFunc(m.Labels, func(label string) bool { return strings.Contains(label, ",") }) {
		return kafka.Message{}, &Error{CodeBadValue, "a label has a comma, which would make two of it; use another character"}
	}
	var headers headerList
	for _, header := range m.Headers {
		if !IsRequestHeader(header.Key) && !IsDeliveryHeader(header.Key) {
			headers = append(headers, header)
		}
	}
	headers = headers.with(HeaderTarget, m.Target).
		withIf(m.ID != "", HeaderID, m.ID).
		withIf(m.Ensure, HeaderAction, "ensure").
		withIf(len(m.Labels) > 0, HeaderLabel, strings.Join(m.Labels, ",")).
		withIf(m.Jitter != 0, HeaderJitter, m.Jitter.String()).
		withIf(m.UniqueFor != 0, HeaderUniqueFor, m.UniqueFor.String()).
		withIf(m.ExpireAfter != 0, HeaderExpireAfter, m.ExpireAfter.String())
	if m.Partition != nil {
		headers = headers.with(HeaderPartition, strconv.Itoa(int(*m.Partition)))
	}
	return checked(kafka.Message{Key: m.Key, Value: m.Value, Headers: append(headers, timing...)})
}

func checked(record kafka.Message) (kafka.Message, error) {
	if _, err := Parse(record.Headers, time.Now()); err != nil {
		return kafka.Message{}, err
	}
	return record, nil
}

func formatInstant(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

type headerList []kafka.Header

func (l headerList) with(name, value string) headerList {
	return append(l, kafka.Header{Key: name, Value: []byte(value)})
}

func (l headerList) withIf(wanted bool, name, value string) headerList {
	if !wanted {
		return l
	}
	return l.with(name, value)
}
