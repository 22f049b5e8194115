package entry

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

// Kind tells a schedule from the two kinds of tombstone.
type Kind uint8

// The kinds. A tombstone keeps only its id and version.
const (
	Schedule Kind = iota
	Finished
	Cancel
)

// Entry is the latest request for one id. Times are Unix milliseconds.
type Entry struct {
	Kind   Kind
	ID     string
	Opaque bool // the bridge made the id up

	// The request's version.
	Source    Source
	Offset    int64
	Timestamp int64
	// Arrival orders entries that are due together. It is Timestamp, except
	// that it never falls along a partition nor runs far ahead of the clock.
	Arrival int64

	RequestTopic string
	Target       string // empty for a refused request, which goes to the dead-letter topic
	Partition    int32  // or delay.AnyPartition
	Jitter       int64
	ExpireAfter  int64 // or 0
	Loop         *delay.Loop
	ETF1         bool // read in etf1's dialect
	// Origin is nil unless the schedule was imported.
	Origin *resume.Origin
	// Labels are separated by commas.
	Labels string
	// Ended is nil except in some tombstones of finished schedules.
	Ended *Definition

	Progress

	Key, Value []byte
	Headers    []kafka.Header
}

// Progress is the part of a schedule that changes while it is pending.
type Progress struct {
	Due int64
	Run int64
}

// AppendSource appends the value of the delayed-source header.
func (e *Entry) AppendSource(dst []byte) []byte {
	if e.Origin != nil {
		return append(dst, e.Origin.Source...)
	}
	dst = append(append(dst, e.RequestTopic...), '/')
	dst = append(strconv.AppendUint(dst, uint64(e.Source.Partition), 10), '/')
	return strconv.AppendInt(dst, e.Offset, 10)
}

// FirstRequest returns the request that first made the schedule, in whichever deployment.
func (e *Entry) FirstRequest() resume.Origin {
	if e.Origin != nil {
		return *e.Origin
	}
	return resume.Origin{Source: string(e.AppendSource(nil)), Requested: e.Timestamp}
}

// FireAt is the due time plus its jitter, which a replay derives again.
func (e *Entry) FireAt() int64 {
	span := e.Jitter
	if span > 0 && e.Loop != nil {
		// Occurrences must fire in order, or a Done could cover one that has not.
		if next, more := e.Loop.Next(e.occurrence()); more {
			span = min(span, next.Due.UnixMilli()-e.Due-1)
		}
	}
	if span <= 0 {
		return e.Due
	}
	seed := e.Source.append(make([]byte, 0, 24))
	seed = binary.BigEndian.AppendUint64(seed, uint64(e.Offset))
	seed = binary.BigEndian.AppendUint64(seed, uint64(e.Due))
	return e.Due + int64(xxhash.Sum64(seed)%uint64(span+1))
}

// Advance moves on from an occurrence delivered at now, and reports false if it was the last.
func (e *Entry) Advance(now int64) bool {
	switch {
	case e.Loop == nil:
		return false
	case e.Loop.AllMissed:
		return e.moveTo(e.Loop.Next(e.occurrence()))
	default:
		// Time spent in jitter does not count as having missed anything.
		return e.moveTo(e.Loop.FirstAfter(e.occurrence(), time.UnixMilli(now-(e.FireAt()-e.Due))))
	}
}

// ExpiresAt is the last moment at which the occurrence may go, or 0 if there is none.
func (e *Entry) ExpiresAt() int64 {
	if e.ExpireAfter == 0 {
		return 0
	}
	requested := e.Timestamp
	if e.Origin != nil {
		requested = e.Origin.Requested
	}
	return max(e.FireAt(), requested) + e.ExpireAfter
}

// SkipExpired moves on from an occurrence that has expired to the first that has not, and reports false if there is none.
func (e *Entry) SkipExpired(now int64) bool {
	for e.Loop != nil && e.moveTo(e.Loop.FirstAfter(e.occurrence(), time.UnixMilli(now-e.ExpireAfter-e.Jitter-1))) {
		if e.ExpiresAt() >= now {
			return true
		}
	}
	return false
}

func (e *Entry) occurrence() delay.Occurrence {
	return delay.Occurrence{Due: time.UnixMilli(e.Due), Run: e.Run}
}

func (e *Entry) moveTo(o delay.Occurrence, exists bool) bool {
	if exists {
		e.Progress = Progress{Due: o.Due.UnixMilli(), Run: o.Run}
	}
	return exists
}
