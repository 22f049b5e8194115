package shard

import "time"

// OverdueAfter keeps what is merely in flight from counting as overdue.
const OverdueAfter = time.Second

// Census counts pending entries.
type Census struct {
	Now int64
	// Before holds, for each time asked about, how many fire before it.
	Before []int64
	All    Backlog
	// ByTarget has the dead-letter topic under the empty name.
	ByTarget map[string]Backlog
}

// Backlog describes the pending entries of one or more lanes.
type Backlog struct {
	Pending  int64
	Earliest int64 // fire time, or 0
	// Overdue counts what has been due for OverdueAfter, and all that is Retrying.
	Overdue int64
	// Of what is due, Retrying waits for a failure to pass, and OnPolicy for a pause or a limit.
	Retrying, OnPolicy int64
	// Waited is how long the first entry has been due, and Late is that without the time for which a policy held it.
	Waited, Late int64
	// Trouble is that of the lane that has been failing longest.
	Trouble Trouble
}

// And returns the backlog of both.
func (b Backlog) And(other Backlog) Backlog {
	if b.Earliest == 0 || other.Earliest != 0 && other.Earliest < b.Earliest {
		b.Earliest = other.Earliest
	}
	if b.Trouble.Error == "" || other.Trouble.Error != "" && other.Trouble.Since < b.Trouble.Since {
		b.Trouble = other.Trouble
	}
	b.Pending, b.Overdue, b.Retrying, b.OnPolicy = b.Pending+other.Pending, b.Overdue+other.Overdue, b.Retrying+other.Retrying, b.OnPolicy+other.OnPolicy
	b.Waited, b.Late = max(b.Waited, other.Waited), max(b.Late, other.Late)
	return b
}
