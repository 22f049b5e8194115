package shard

import (
	"strconv"
	"strings"
)

// Lane is a queue of pending entries within a shard, by fire time. Each target has a main lane. What
// cannot go because one partition is failing is set aside, in order, in a lane for that partition.
type Lane struct {
	Target string // empty for the dead-letter topic
	// Aside is 0 in the main lane, and otherwise a partition plus 1, refused or expired.
	Aside int64
}

const (
	refused, refusedName = -1, "refused"
	expired, expiredName = -2, "expired"
	// No topic's name has this in it.
	asideMark = "/"
)

// Main returns the target's main lane.
func (l Lane) Main() Lane { return Lane{Target: l.Target} }

// ForPartition returns the lane for one partition of the target.
func (l Lane) ForPartition(partition int32) Lane { return Lane{l.Target, int64(partition) + 1} }

// ForRefused returns the lane for what the target has refused, while its dead letters cannot be written.
func (l Lane) ForRefused() Lane { return Lane{l.Target, refused} }

// ForExpired returns the lane for what has expired, until its dead letters are written. No policy holds it.
func (l Lane) ForExpired() Lane { return Lane{l.Target, expired} }

// String is the lane's name in Redis.
func (l Lane) String() string {
	switch l.Aside {
	case 0:
		return l.Target
	case refused:
		return l.Target + asideMark + refusedName
	case expired:
		return l.Target + asideMark + expiredName
	}
	return l.Target + asideMark + strconv.FormatInt(l.Aside-1, 10)
}

// ParseLane is the inverse of String.
func ParseLane(name string) Lane {
	target, rest, aside := strings.Cut(name, asideMark)
	lane := Lane{Target: target}
	if partition, err := strconv.ParseInt(rest, 10, 32); err == nil {
		return lane.ForPartition(int32(partition))
	} else if rest == expiredName {
		return lane.ForExpired()
	} else if aside {
		return lane.ForRefused()
	}
	return lane
}

// Trouble is why a lane's entries have not gone. It is zero for a lane that has none.
type Trouble struct {
	// RetryAt is the time until which the lane is held, or 0. A held lane is tried with one entry.
	RetryAt int64
	Since   int64
	// MissingSince is when the target began to be missing or forbidden, or 0.
	MissingSince int64
	Error        string
}
