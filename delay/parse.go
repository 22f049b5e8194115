package delay

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/parse/timeparse"
)

// AnyPartition is the partition of a request that leaves the choice to the key.
const AnyPartition = -1

const (
	maxIDBytes    = 256
	maxTopicBytes = 249
	maxYearsAhead = 10
	longestWait   = 3653 * 24 * time.Hour // ten years with three leap days
)

// A Request is what a record's delay-* headers ask for.
type Request struct {
	// Cancel is set for a cancel, which has only an ID.
	Cancel bool
	// CancelAll is set for a cancel-all, which has only one label in Labels.
	CancelAll bool
	// Ensure leaves the ID's schedule alone if it is the same. Otherwise the occurrences before the request's timestamp are skipped, Due too.
	Ensure bool
	// Labels are sorted, and separated by commas.
	Labels string
	// ID is the caller's name for the schedule, or "" if it has none.
	ID string
	// Target is "" in a cancel, and in some of the requests that bridge import writes.
	Target string
	// Partition is the target's partition, or [AnyPartition].
	Partition int32
	// Due is the first occurrence, in whole milliseconds. It may be past.
	Due time.Time
	// Jitter is the most by which each delivery is put off.
	Jitter time.Duration
	// Loop is nil for a message that is delivered once.
	Loop *Loop
	// UniqueFor is how long later schedules for the ID that also have one are ignored, or 0.
	UniqueFor time.Duration
	// ExpireAfter is how late an occurrence may go, or 0 for no limit.
	ExpireAfter time.Duration
}

// Parse reads and checks the headers of a record whose Kafka timestamp is at.
// It never looks at the clock, so a replay decides the same, and it keeps no
// reference to headers. Its error is an [*Error].
//
// A bridge may still refuse a request that passes, for its size or for a
// target that the bridge's settings deny.
func Parse(headers []kafka.Header, at time.Time) (Request, error) {
	var f fields
	unknown := f.collect(headers)
	switch {
	case !f.has(fieldAction), f.isKeyword(fieldAction, "schedule"):
	case f.isKeyword(fieldAction, "cancel"):
		return f.cancel()
	case f.isKeyword(fieldAction, "cancel-all"):
		return f.cancelAll()
	case !f.ensures():
		return Request{}, f.refuse(CodeBadValue, fieldAction, "is not an action; write schedule, ensure, cancel or cancel-all")
	case !f.has(fieldID):
		return Request{}, &Error{CodeMissingHeader, "delay-id is missing; ensure needs the id of the schedule to compare with"}
	case f.has(fieldResume):
		return Request{}, f.refuse(CodeConflict, fieldResume, "and ensure exclude each other; remove one")
	}
	if unknown >= 0 {
		name := headers[unknown].Key
		return Request{}, &Error{CodeUnknownHeader,
			quote(name) + " is not a known header, and the prefix delay- is reserved; did you mean " + nearestHeader(name) + "?"}
	}
	f.addSpringUnits(headers)
	if f.has(fieldResume) {
		return f.resumed(at)
	}
	if err := f.checkCombination(); err != nil {
		return Request{}, err
	}
	return f.schedule(at, 1)
}

func (f *fields) ensures() bool { return f.isKeyword(fieldAction, "ensure") }

func (f *fields) cancel() (Request, error) {
	if !f.has(fieldID) {
		return Request{}, &Error{CodeMissingHeader, "delay-id is missing; a cancel needs the id of the schedule to stop"}
	}
	id, err := f.id()
	if err != nil {
		return Request{}, err
	}
	return Request{Cancel: true, ID: id, Partition: AnyPartition}, nil
}

// checkCombination looks at which headers are present, not at their values.
func (f *fields) checkCombination() error {
	loops := f.has(fieldEvery) || f.has(fieldCron)
	switch {
	case !f.has(fieldTarget):
		return &Error{CodeMissingHeader, "delay-target is missing; set it to the topic to deliver to"}
	case !loops && !f.has(fieldFor) && !f.has(fieldUntil):
		return &Error{CodeMissingHeader, "the request has no time; set delay-for, delay-until, delay-every or delay-cron"}
	case f.has(fieldFor) && f.has(fieldUntil):
		return f.refuse(CodeConflict, fieldFor, "and "+f.describe(fieldUntil)+" exclude each other; remove one")
	case f.has(fieldEvery) && f.has(fieldCron):
		return f.refuse(CodeConflict, fieldEvery, "and "+f.describe(fieldCron)+" exclude each other; remove one")
	case f.has(fieldBackoff) && !f.has(fieldEvery):
		return f.refuse(CodeConflict, fieldBackoff, "needs delay-every; add that, or remove this")
	case f.has(fieldMaxInterval) && !f.has(fieldBackoff):
		return f.refuse(CodeConflict, fieldMaxInterval, "needs delay-backoff; add that, or remove this")
	case f.has(fieldUniqueFor) && !f.has(fieldID):
		return f.refuse(CodeConflict, fieldUniqueFor, "needs delay-id; add that, or remove this")
	}
	for _, which := range [...]field{fieldTimes, fieldEnd, fieldMissed} {
		if !loops && f.has(which) {
			return f.refuse(CodeConflict, which, "needs a loop; add delay-every or delay-cron, or remove this")
		}
	}
	return nil
}

// schedule reads a schedule whose first occurrence has the given run.
func (f *fields) schedule(at time.Time, run int64) (Request, error) {
	var err error
	request := Request{Ensure: f.ensures()}
	if request.Labels, err = f.labels(); err != nil {
		return Request{}, err
	}
	if request.Target, err = f.target(); err != nil {
		return Request{}, err
	}
	if request.ID, err = f.id(); err != nil {
		return Request{}, err
	}
	if request.Partition, err = f.partition(); err != nil {
		return Request{}, err
	}
	if request.Jitter, err = f.length(fieldJitter, 0); err != nil {
		return Request{}, err
	}
	if request.UniqueFor, err = f.uniqueFor(); err != nil {
		return Request{}, err
	}
	if request.ExpireAfter, err = f.length(fieldExpireAfter, time.Millisecond); err != nil {
		return Request{}, err
	}
	zone, err := f.zone()
	if err != nil {
		return Request{}, err
	}
	if request.Due, err = f.start(at, zone); err != nil {
		return Request{}, err
	}
	if f.has(fieldEvery) || f.has(fieldCron) {
		if err := f.addLoop(&request, run, at, zone); err != nil {
			return Request{}, err
		}
	}
	return request, nil
}

func (f *fields) id() (string, error) {
	switch id := f[fieldID]; {
	case id != nil && len(id) == 0:
		return "", f.refuse(CodeBadValue, fieldID, "is empty; give the schedule a name, or leave the header out")
	case len(id) > maxIDBytes:
		return "", f.refuse(CodeOverLimit, fieldID, "has "+strconv.Itoa(len(id))+" bytes; use at most 256")
	default:
		return string(id), nil
	}
}

// uniqueFor refuses 0, which is more often a setting that was never made than a wish.
func (f *fields) uniqueFor() (time.Duration, error) {
	return f.length(fieldUniqueFor, time.Millisecond)
}

func (f *fields) target() (string, error) {
	name := f.trimmed(fieldTarget)
	if !isTopicName(name) {
		return "", f.refuse(CodeBadValue, fieldTarget, "is not a topic name; use up to 249 letters, digits, dots, dashes and underscores")
	}
	target := string(name)
	if strings.HasPrefix(target, "__") {
		return "", f.refuse(CodeTargetDenied, fieldTarget, "starts with __, which marks Kafka's own topics; choose another topic")
	}
	return target, nil
}

func isTopicName(name []byte) bool {
	if len(name) > maxTopicBytes || string(name) == "." || string(name) == ".." {
		return false
	}
	for _, c := range name {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '.', c == '-', c == '_':
		default:
			return false
		}
	}
	return true
}

func (f *fields) partition() (int32, error) {
	if !f.has(fieldPartition) {
		return AnyPartition, nil
	}
	partition, err := timeparse.Count(f[fieldPartition])
	if err != nil || partition < 0 || partition > math.MaxInt32 {
		return 0, f.refuse(CodeBadValue, fieldPartition, "is not a partition; write a number from 0, or leave it out to place by key")
	}
	return int32(partition), nil
}

// zone returns nil if the request names none.
func (f *fields) zone() (zone *time.Location, err error) {
	if f.has(fieldTimezone) {
		if zone, err = timeparse.Zone(string(f[fieldTimezone])); err != nil {
			return nil, f.unreadable(fieldTimezone, err)
		}
	}
	return zone, nil
}

// start returns the time that delay-for or delay-until names, or the zero time.
func (f *fields) start(at time.Time, zone *time.Location) (time.Time, error) {
	switch {
	case f.has(fieldFor):
		wait, err := timeparse.AnyPeriod(string(f[fieldFor]))
		if errors.Is(err, timeparse.ErrOutOfRange) {
			err = nil // wait is as far out as it can be, on the right side
		}
		if err != nil {
			return time.Time{}, f.unreadable(fieldFor, err)
		}
		due := monthsAfter(at, wait.Months, zone).Add(wait.Exact)
		if due.Before(at) {
			due = at
		}
		return f.withinReach(fieldFor, roundUp(due), at)
	case f.has(fieldUntil):
		due, err := f.instant(fieldUntil, zone)
		if err != nil {
			return time.Time{}, err
		}
		return f.withinReach(fieldUntil, due, at)
	}
	return time.Time{}, nil
}

// withinReach returns due, unless it is too far after at.
func (f *fields) withinReach(which field, due, at time.Time) (time.Time, error) {
	const surelyWithin = maxYearsAhead * 365 * 24 * 60 * 60 // spares most requests the calendar
	if due.Unix()-at.Unix() > surelyWithin && due.After(roundUp(at).AddDate(maxYearsAhead, 0, 0)) {
		return time.Time{}, f.refuse(CodeOverLimit, which, "is more than 10 years ahead; write an earlier time")
	}
	return due, nil
}

func (f *fields) instant(which field, zone *time.Location) (time.Time, error) {
	instant, err := timeparse.AnyInstant(f[which], zone)
	if err != nil {
		return time.Time{}, f.unreadable(which, err)
	}
	return roundUp(instant), nil
}

// length reads a duration of least or more, rounded up to whole milliseconds.
// It is 0 if the header is absent.
func (f *fields) length(which field, least time.Duration) (time.Duration, error) {
	if !f.has(which) {
		return 0, nil
	}
	period, err := timeparse.AnyPeriod(string(f[which]))
	length := period.Exact
	switch {
	case period.Months != 0:
		return 0, f.unreadable(which, timeparse.ErrUneven)
	case length < 0:
		return 0, f.refuse(CodeBadValue, which, "is negative; write a length such as 30s")
	case length > longestWait:
		return 0, f.refuse(CodeOverLimit, which, "is longer than 10 years; write a shorter time")
	case err != nil:
		return 0, f.unreadable(which, err)
	case length < least:
		return 0, f.refuse(CodeBadValue, which, "is too short; write "+least.String()+" or more")
	}
	return (length + time.Millisecond - 1).Truncate(time.Millisecond), nil
}

// roundUp returns the first whole millisecond that is not before t, in UTC.
func roundUp(t time.Time) time.Time {
	milliseconds := t.UnixMilli()
	if t.Nanosecond()%int(time.Millisecond) != 0 {
		milliseconds++
	}
	return time.UnixMilli(milliseconds).UTC()
}
