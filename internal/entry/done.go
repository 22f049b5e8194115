package entry

import (
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Done is a mark of finished work that a request partition keeps in Kafka:
// every occurrence that fired by Through, of every request below Offset, has
// been delivered or superseded. Its JSON is a released format.
type Done struct {
	Offset  int64 `json:"offset"`
	Through int64 `json:"through"`
}

// Covers reports whether the entry's current occurrence is finished work.
func (d Done) Covers(e *Entry) bool {
	return e.Offset < d.Offset && e.Due <= d.Through && e.FireAt() <= d.Through
}

// Skip moves the entry past what is covered, and reports false if nothing is left.
func (d Done) Skip(e *Entry) bool {
	for d.Covers(e) {
		if e.Loop == nil || !e.moveTo(e.Loop.FirstAfter(e.occurrence(), time.UnixMilli(d.Through-e.Jitter))) {
			return false
		}
	}
	return true
}

// Includes reports whether d covers all that other does.
func (d Done) Includes(other Done) bool {
	return d.Offset >= other.Offset && d.Through >= other.Through
}

// And returns what both cover.
func (d Done) And(other Done) Done {
	return Done{min(d.Offset, other.Offset), min(d.Through, other.Through)}
}

// Marks is a partition's Done, with one of their own for the targets that lag behind it.
type Marks struct {
	Done
	Targets map[TargetDigest]Done `json:"targets,omitempty"`
	// Others holds for the lagging targets that have no room in Targets.
	Others SharedDone `json:"others,omitzero"`
	// Empty is the last moment at which nothing was pending: the partition was read to Offset, and the time was Through.
	Empty Done `json:"empty,omitzero"`
	// Ensures means that the partition has had an ensure, for which finished schedules keep their definitions a while.
	Ensures bool `json:"ensures,omitempty"`
}

// SharedDone is one mark for many targets. It covers no more than the partition's, so one that
// only seems to be among them comes to no harm.
type SharedDone struct {
	Done
	Digests string `json:"digests"` // the end of each, run together
}

// With returns the mark that also holds for a target.
func (s SharedDone) With(target TargetDigest, done Done) SharedDone {
	if s.Digests != "" {
		done = done.And(s.Done)
	}
	return SharedDone{done, s.Digests + target.end()}
}

// over reports whether the entry's request has nothing left to deliver. One that took
// its offset after the log was truncated arrived later.
func (m Marks) over(e *Entry) bool { return e.Offset < m.Empty.Offset && e.Arrival <= m.Empty.Through }

// Covers is that of the mark that holds for the entry.
func (m Marks) Covers(e *Entry) bool { return m.over(e) || m.Of(e.Target).Covers(e) }

// Skip is that of the mark that holds for the entry.
func (m Marks) Skip(e *Entry) bool { return !m.over(e) && m.Of(e.Target).Skip(e) }

// TargetDigest stands for a target's name where room is short.
type TargetDigest string

func (d TargetDigest) end() string { return string(d[max(0, len(d)-4):]) }

// DigestOf returns a target's digest.
func DigestOf(target string) TargetDigest {
	return TargetDigest(strconv.FormatUint(xxhash.Sum64String(target), 36))
}

// Of returns the mark that holds for a target.
func (m Marks) Of(target string) Done {
	if len(m.Targets) == 0 {
		return m.Done
	}
	return m.OfDigest(DigestOf(target))
}

// OfDigest is Of for a target that is known by its digest.
func (m Marks) OfDigest(target TargetDigest) Done {
	if done, lags := m.Targets[target]; lags {
		return done
	}
	if m.Others.Digests != "" && strings.Contains(m.Others.Digests, target.end()) {
		return m.Others.And(m.Done)
	}
	return m.Done
}
