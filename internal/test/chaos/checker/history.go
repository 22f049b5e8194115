package checker

import (
	"cmp"
	"fmt"
)

// History is all that is known of a run that has ended: nothing is pending or in flight.
type History struct {
	// ExactlyOnce allows no duplicate. The Outputs are then the committed ones.
	ExactlyOnce bool
	// HasEvents means that the bridge had an events topic, and so owes events.
	HasEvents bool

	Requests []Request
	Outputs  []Output
	Events   []Event // each partition's in order
	Faults   []Fault // in the order of their start
	// Drops has the times at which an instance said that it had dropped events.
	Drops []int64

	// Pauses are those of the Paused target, and Outages those of the Failing one.
	Pauses, Outages []Span
	Limit           Limit
	// CaughtUp has, in order, the times at which the bridge said that a target had nothing overdue.
	CaughtUp [Targets][]int64
}

// Target is a target topic, named for what the run does to it.
type Target uint8

// The targets. All but the first lag on purpose.
const (
	Main Target = iota
	Paused
	Limited
	Failing
	// Targets is their number.
	Targets
)

func (t Target) String() string {
	return cmp.Or(map[Target]string{Main: "main", Paused: "paused", Limited: "limited", Failing: "failing"}[t], "none")
}

// Span is a stretch of time. That of a pause, an outage or a limit lasts from its
// acknowledgement until its end was first asked for.
type Span struct{ From, To int64 }

func (s Span) has(at int64) bool        { return s.From <= at && at < s.To }
func (s Span) overlaps(other Span) bool { return s.From <= other.To && other.From <= s.To }

// Limit is the Limited target's.
type Limit struct {
	Span
	Rate int // deliveries a second, or 0 for none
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
	// CancelAll has one label, and no id.
	CancelAll
)

func (a Action) cancels() bool { return a == Cancel || a == CancelAll }

// Request is a record that Kafka acknowledged.
type Request struct {
	Position
	Sent      int64 // it was meant to be sent then
	Timestamp int64 // as the log has it
	Acked     int64 // it was readable by then

	Action    Action
	ID        string // empty for an opaque one
	Labels    []string
	ErrorCode string // of a refused request
	Timing
	// Ensure and UniqueFor let a schedule be ignored. All requests for such an id are on one partition,
	// and an ensure has no Until.
	Ensure          bool
	UniqueFor       int64
	Target          Target
	TargetPartition int32
	Serial          int    // numbers the message, which a repeat shares
	Payload         uint32 // a checksum of the key, the value and the caller's headers
}

// Timing is a schedule's headers about time.
type Timing struct {
	For, Until  int64 // Until counts if it is not 0
	Jitter      int64
	ExpireAfter int64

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
	action := [...]string{Schedule: "schedule", Cancel: "cancel", Refused: "refused request", CancelAll: "cancel-all"}[r.Action]
	return fmt.Sprintf("%s %s (id %q, timestamp %d, acknowledged %d)", action, r.Position, r.ID, r.Timestamp, r.Acked)
}

// Output is a record on a target topic or on the dead-letter topic.
type Output struct {
	Position
	Written int64 // the broker's time of appending it

	Source    Position
	Target    Target // where it went, or was meant to
	ID        string
	Due       int64
	Fire      int64 // or 0 without the header
	Run       int
	Last      bool
	ErrorCode string // not empty for a dead letter; a refused request's has no ID, Due or Run
	Reason    string // of a dead letter
	Payload   uint32
}

func (o *Output) isDelivery() bool { return o.ErrorCode == "" }
func (o *Output) firedAt() int64   { return max(o.Due, o.Fire) }

// Cause is what a fault amounts to in the words of the promises.
type Cause uint8

// The causes. All but the first may make duplicates.
const (
	// Harmless is a restart, a rebalance, a short pause, a delay or a lost acknowledgement.
	Harmless Cause = iota
	Crash
	// Expulsion is a pause, or a cut from Kafka or Redis, that lasts long enough for a takeover.
	Expulsion
	RedisLoss
)

// Hindrance is how a fault may keep a write that is under way from the broker.
type Hindrance uint8

// The hindrances.
const (
	Unhindered Hindrance = iota
	// Freeze stops an instance's process.
	Freeze
	// KafkaFault takes the broker away, or holds up an instance's writes or their answers.
	KafkaFault
)

// Fault is one harm done to the system.
type Fault struct {
	Kind      string
	Cause     Cause
	Hindrance Hindrance
	// Kills means that an instance is killed, whatever else happens.
	Kills bool
	// Full means that Redis refused requests, and delivery went on without them.
	Full bool
	// Silences means that Redis keeps its data, but leaves calls unanswered.
	Silences bool
	// Piecemeal means that shards find the loss one by one. The first breaks off the instance's writes, and a later one's rebuild repeats them again.
	Piecemeal  bool
	Start, End int64
	// Faults come in bursts, with no time to recover between them. Since is the start of the
	// burst's first fault, and Recovered is when delivery had caught up after its last.
	Since, Recovered int64
	// LogStarts has, by partition, the offset below which retention had deleted the requests at Start.
	LogStarts []int64
}
