package shard

import (
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
)

// Timely is how long before the due time a cancel has to be readable. So
// nothing is read for delivery that fires more than this after the frontier.
const Timely = time.Second

// Allowed returns the latest fire time that may go once intake has reached frontier.
func Allowed(frontier int64) int64 { return frontier + Timely.Milliseconds() }

// Lease is the right to read a shard for delivery.
type Lease struct {
	Shard    int
	Owner    string
	Finishes int64 // counts the changes that the owner must not see undone, so a shard with fewer has been rolled back
}

// Claimed is a shard that has just been taken.
type Claimed struct {
	Lease
	Aside []Lane // the lanes that are not main ones
	// Held has the lanes that a policy holds, and until when.
	Held map[Lane]int64
	// Unsure is a fire time up to which an entry may have gone, though nothing records it.
	Unsure int64
	// LostAt is the latest arrival that the shard's last loss of requests may concern.
	LostAt int64
	// Crashed means that the last owner did not release it, and Unowned that it is new, or has lost what it knew of its owners.
	Crashed, Unowned bool
}

// Read asks for a shard's due entries, and holds the answer. The lanes share it, and each gives its first entries.
// The store moves the lease's Finishes on, so that nothing that the read has seen is undone unnoticed.
type Read struct {
	Lease
	// Unguarded is the time up to which delivery no longer waits for intake.
	Unguarded int64
	// Since is a time that the frontier has to pass before anything later than Unguarded is read.
	Since int64
	// Ahead also reads what fires within so many milliseconds. The reader must not send that early.
	Ahead int64
	// MaxBytes bounds each entry, and roughly their sum. With 0, the read only confirms the lease.
	MaxBytes int
	// Turn differs from read to read, so that all lanes are served when too many are due for one.
	Turn int
	// Busy lanes are passed over, and so are the members in Skip.
	Busy []Lane
	Skip map[Lane][]entry.Member
	// Limit, unless it is nil, returns the most entries to read from a lane.
	Limit func(Lane) int

	Err     error
	Now     int64
	Allowed int64 // no later fire time may be read until intake moves
	// Next is when there is more to read, or Never. It leaves out busy lanes and entries over MaxBytes.
	Next int64
	// NextExpiry is the earliest ExpiresAt, or Never.
	NextExpiry int64
	// Large is the size of an entry that was over MaxBytes, or 0.
	Large int
	Items []Item
	// Sweeping means that a cancel-all may have stopped some of them, and Ensured that the shard has had an ensure.
	Sweeping, Ensured bool
	// Unread has, for each lane that was looked at, a time before which nothing fires but what
	// was read or skipped. It is Never if nothing is left.
	Unread map[Lane]int64
}

// Item is a due entry and, for a Finish, what became of it.
type Item struct {
	entry.Stored
	Member entry.Member
	Data   string
	Lane   Lane
	// Trouble is its lane's, or nil.
	Trouble *Trouble
	// Stray marks a member whose entry is gone.
	Stray bool
	// Damage is why Data could not be decoded.
	Damage error

	// Again is the fire time of the entry's new Progress, or 0 if it is done.
	Again int64
}

// Transfer takes a member to a lane that is set aside. It keeps its fire time.
type Transfer struct {
	Member   entry.Member
	From, To Lane
	// Again is as in Item. A loop that has got that far is left alone, so a finish can be repeated.
	Again int64
}

// Finish records what delivery has done in one shard. All but its Items
// is ignored unless the lease still holds. The store moves the lease's Finishes on.
type Finish struct {
	Lease
	Transfers []Transfer
	Troubles  map[Lane]Trouble
	// Holds are the times before which a policy lets nothing of a lane go.
	Holds map[Lane]int64
	Items []*Item
	// Journaled says that the journal names the Items. Journal, unless it is zero, is where it has to be read from for what is not recorded.
	Journaled bool
	// Ensured has named schedules keep their definitions for a moment. An item that lacks its message brings its own, in Ended.
	Ensured bool
	Journal JournalPosition
	// Last, entries that expire before ExpireBefore go to their lanes for that, unless they are InHand.
	ExpireBefore int64
	InHand       []entry.Member

	Err error
	// Of the lanes that are set aside, a loop may have stayed in StillAside, and nothing is left in Emptied.
	StillAside, Emptied []Lane
}
