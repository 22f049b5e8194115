// Package producer delivers what is due. A scheduler, which is a pure state
// machine, decides; a driver does its I/O with Redis and Kafka.
//
// It is a part of the bridge, not a library: a Poller is made from the bridge's
// internal types.
//
// # Delivery
//
// A shard keeps its pending entries in lanes: one sorted set for each target, by fire time. A read
// is shared among the lanes that are due, so one target's backlog takes no other's turn. If over 80
// are due, a read has some of them in rotation, those that fell due last, and the targets that were
// last served on time.
//
// The scheduler makes every decision, and has no I/O and no clock. Its step takes the time and some
// events, and returns actions: claim shards, poll them, send a batch, wait. The driver carries
// those out and posts what came of them as events. A simulation runs the same scheduler against
// models of Redis and Kafka.
//
//		read ─► waiting ─ due ─► queued ─ its partition is free ─► sent ─ acknowledged ─► finished ─► removed, or
//		           └────────────────┴───── failed, or out of date ───┴─► dropped, to be read again    the next occurrence
//
//	  - A poll records what is finished in a shard, and then reads what fires in the next 40 ms,
//	    passing over what is in hand. It is made 8 ms before the first fire time, so a steady flow
//	    never waits for Redis. An arrival in the same process brings it forward; otherwise there is
//	    one every 50 ms beside other instances, and every second alone. The script returns only
//	    members; their entries come by a plain HMGET.
//	  - Sending. Each message goes at its own millisecond, by a clock that is never ahead of Redis's.
//	    A partition has one batch under way at a time, which keeps its order. A refused batch is
//	    halved until the record at fault is alone.
//	  - A missing or unreachable topic holds its lane for half as long as it has been failing, from
//	    250 ms to 30 s. The lane is then tried with one entry. A shard's failing lanes come back at
//	    least 5 ms apart.
//	  - A partition that fails, or acknowledges nothing for 2 s, has its entries set aside in a lane
//	    of its own, which is held in the same way. Later entries for it follow them there until it is
//	    empty, so they keep their order and the target's other partitions go on. A batch with no
//	    answer is never given up: only its producer can repeat it without a duplicate.
//	  - Loops. An entry waits for a loop with its {tag} that is due again before it, until that
//	    occurrence can be read. A loop that is behind has up to 500 occurrences made from one read,
//	    and only the last that went is recorded.
//	  - Memory. A lane with 250 entries in hand is passed over, and reading stops at 16 MiB in hand,
//	    besides up to 48 MiB that waits for silent partitions.
//	  - Fencing. A shard holds its owner's token, and a read with another token is refused. To take a
//	    shard, an instance reads the token, confirms its generation with a heartbeat, and swaps the
//	    token only if it is unchanged. An owner keeps its heartbeats going until what it has in
//	    flight is finished.
//	  - Freezes. A read is trusted for two thirds of BRIDGE_TAKEOVER_AFTER, and at most for 2 s or
//	    half the session timeout. Unless another renews it, what is unsent is then dropped, and the
//	    producer's connections take no more bytes. They ask just before each write, since a process
//	    can be frozen at any point. If the shard has a new owner, the producer is closed.
//
// # Events and labels
//
// A delivery is recorded in Redis only once its event is written, or after 250 ms. Under
// exactly-once, the event is in its transaction.
//
// Only a shard's owner knows whether a cancel came in time. So the script that stores a cancel or a
// replacement also stores a note, as a schedule in a lane of its own, which the marks, the journal
// and the snapshots then treat as any other. The owner turns it into an event.
//
//   - While the schedule is being sent, its note waits. A finish that finds the entry gone adds to
//     the note what went after all.
//   - A cancel that finds nothing has its note held by the frontier. A schedule that is read
//     meanwhile from another partition takes that note's place.
//   - Before a verdict on something nearly due, the owner counts a finish. After a rollback or a
//     crash, it reads nothing until the frontier has passed that moment.
//
// A cancel-all is a tombstone in each shard. The owner sweeps the label's index in small steps, and
// until that is done checks each labelled entry that it reads.
//
// # Policies and expiry
//
// A pause and a limit hold a lane, as a failure does. Nothing of a held lane is in hand, so its
// entries can be cancelled.
//
//   - A policy is kept in the state topic, in Redis and in each instance. Its two halves each have
//     the time of their last change, so the copies merge in any order and fill in each other's
//     losses. Instances look at Redis's copy every 250 ms, and read the topic when they take a
//     shard. With neither to be had, delivery waits.
//   - A limit is a timetable in Redis with a permit for each delivery. A shard reserves the next 50
//     ms of it, and its lane is held until then. A permit lapses 150 ms after its time, which
//     bounds a burst.
//   - Expiry has an index of its own, since an entry can expire behind others. The owner moves what
//     has expired to a lane that no policy holds.
//   - An owner that stops cleanly says so. After any other change of owner, what was due by then
//     may have gone, and its letter says that.
//
// An expired letter cannot say that its message may have gone if Redis went back to just before a
// change of owner, and that owner stopped too.
//
// # What targets still share
//
//   - Thousands of targets fall due at once: One that has had no recent delivery may wait its turn
//     among them, once.
//
//   - A target's writes are slow, and its messages are large: Reading waits while 16 MiB are in
//     hand, for up to 2 s if the partition is silent.
//
//   - A target partition's leader is down or hung: Delivery pauses for that partition until it is
//     back, and up to 30 s more. Once, for up to 2 s, for the target's other partitions.
package producer
