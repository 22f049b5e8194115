// Package checker judges what a run of the bridge wrote against the promises of docs/guarantees.md.
//
// It imports nothing of the bridge and works out due times and winners by itself, so that a mistake
// there cannot hide here. Times are Unix milliseconds and durations milliseconds, by one clock.
package checker

import "fmt"

// History is all that is known of a run that has ended: nothing is pending or in flight.
type History struct {
	Requests []Request
	Outputs  []Output
	Faults   []Fault // in the order of their start
}

// Position is a record's place in a topic.
type Position struct {
	Partition int32
	Offset    int64
}

func (p Position) String() string { return fmt.Sprintf("%d/%d", p.Partition, p.Offset) }

// Action is what a request asks for.
type Action uint8

// The actions.
const (
	Schedule Action = iota
	Cancel
	// Refused is a request that breaks the rules for headers, and is owed a dead letter.
	Refused
)

// Request is a record that Kafka acknowledged.
type Request struct {
	Position
	Timestamp int64 // as the log has it
	Acked     int64 // it was readable by then

	Action    Action
	ID        string // empty for an opaque one
	ErrorCode string // of a refused request
	Timing
	TargetPartition int32
	Payload         uint32 // a checksum of the key, the value and the caller's headers
}

// Timing is a schedule's headers about time.
type Timing struct {
	For, Until int64 // Until counts if it is not 0
	Jitter     int64

	// A loop has Times occurrences. Its waits start at Every and double if it has Doubling.
	Times      int
	Every      int64
	Doubling   bool
	MissedOnce bool
}

func (r *Request) runs() int { return max(1, r.Times) }

// due is when the given occurrence, counted from 1, is due.
func (r *Request) due(run int) int64 {
	if r.Action == Refused {
		return r.Timestamp
	}
	first := r.Until
	if first == 0 {
		first = r.Timestamp + r.For
	}
	if r.Doubling {
		return first + r.Every*(1<<(run-1)-1)
	}
	return first + r.Every*int64(run-1)
}

func (r *Request) String() string {
	action := [...]string{Schedule: "schedule", Cancel: "cancel", Refused: "refused request"}[r.Action]
	return fmt.Sprintf("%s %s (id %q, timestamp %d, acknowledged %d)", action, r.Position, r.ID, r.Timestamp, r.Acked)
}

// Output is a record on the target topic or on the dead-letter topic.
type Output struct {
	Position
	Written int64 // the broker's time of appending it

	Source    Position
	ID        string
	Due       int64
	Run       int
	ErrorCode string // not empty for a dead letter, which has no ID, Due or Run
	Payload   uint32
}

// Cause is what a fault amounts to in the words of the promises.
type Cause uint8

// The causes. All but the first may make duplicates.
const (
	// Harmless is a restart, a rebalance, a short pause or a delay.
	Harmless Cause = iota
	Crash
	// LongPause lasts past the group's session timeout.
	LongPause
	// LostAck is a broken path to Kafka. It alone can have a delivery put back for retry.
	LostAck
	RedisLoss
)

// Fault is one harm done to the system.
type Fault struct {
	Kind       string
	Cause      Cause
	Start, End int64
	// Faults come in bursts, with no time to recover between them. Since is the start of the
	// burst's first fault, and Recovered is when delivery had caught up after its last.
	Since, Recovered int64
}
