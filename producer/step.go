package producer

import (
	"time"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/journal"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// clock is the time of one step.
type clock struct {
	redis time.Time // decides what is due, and is never ahead of Redis's own
	local time.Time // measures waits, since Redis's may jump
}

// event is something that has happened outside the scheduler.
type event interface{ apply(*scheduler) }

type (
	// arrived says that this instance has stored a schedule.
	arrived struct {
		shard  int
		fireAt int64
	}
	// claimed answers a claim.
	claimed struct {
		shards   []shard.Claimed
		marks    map[entry.Source]entry.Marks
		policies shard.Policies
		err      error
	}
	// steered gives the policies as they are now known.
	steered struct{ policies shard.Policies }
	// polled answers a group of polls.
	polled struct {
		polls []*poll
		// readAt is the local time from before the reads.
		readAt      time.Time
		deadLetters *kafkaio.Route // nil if nothing was read
	}
	// written answers a send: the first count messages are in Kafka, and err says why the rest are not.
	written struct {
		to    kafkaio.TopicPartition
		count int
		err   error
	}
	// replayed answers the replay of a shard's journal.
	replayed struct {
		shard int
		journal.Taken
		err error
	}
	// produced answers the beginning of a transaction, with a result for each of its batches and records.
	produced struct {
		*transaction
		errs      []error
		journaled []journaled
		// eventsErr is why its events could not be added.
		eventsErr error
	}
	// ended answers the end of a transaction. An error means that the outcome of its commit is unknown.
	ended struct {
		*transaction
		err error
	}
	// announced answers an announcement.
	announced struct{ deliveries []*delivery }
	// eventsSwitched says whether the events topic can be used.
	eventsSwitched struct{ on bool }
	// throttled says that a broker wants no writes until a local time.
	throttled struct{ until time.Time }
	// stopped says that the generation is over.
	stopped struct{}
)

// journaled is the result of writing a record to the journal.
type journaled struct {
	offset int64
	err    error
}

// poll is one visit to a shard: it records what was done, and then reads what is due.
type poll struct {
	finish    shard.Finish
	read      shard.Read // not made if it has no Owner
	marks     map[entry.Source]entry.Marks
	policies  shard.Policies
	doubts    journal.Doubts
	mayRetake bool
	sweeping  bool // at the last read
	// permits are the shard's, which the poll holds until it is answered. It adds those that its deliveries need.
	permits map[string][]shard.Permits
	// deliveries are the read's items, prepared.
	deliveries []*delivery
}

// actions is what the driver must do after a step, in this order.
type actions struct {
	// writeUntil is the local time after which nothing may be written to Kafka, or zero for no limit.
	writeUntil time.Time
	abort      bool // the sends under way
	sends      []send
	// Under exactly-once there are transactions in place of those three, and a replay follows each claim.
	end, begin []*transaction
	replay     []shard.Lease
	trouble    error // why a transaction failed, if no partition is to blame

	announce announcement
	claim    []int
	polls    [][]*poll // each group shares its round trips
	reports  []report
	// wait is how soon to step again if nothing happens.
	wait time.Duration
	// done means that the scheduler has stopped, and has nothing more to wait for.
	done bool
	// release comes with done, and has the shards of which nothing is left unrecorded.
	release []shard.Claimed
}

// send is a batch for one partition.
type send struct {
	kafkaio.MessageBatch
	// deadline is a local time after which it may be given up, or zero.
	deadline time.Time
}

// report is for the metrics and the log.
type report struct {
	outcome outcome
	*delivery
	err error
}

type outcome int

const (
	delivered outcome = iota
	deadLettered
	retried
	skipped // a mark says that it had gone already
	stray
)
