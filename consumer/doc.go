// Package consumer reads requests from Kafka into the store: group membership,
// the fetch manager, the bounded queue and the ledger of offsets.
//
// It is a part of the bridge, not a library: a Consumer is made from the
// bridge's internal types.
//
// # Intake
//
//   - Membership. The consumer group is the only one. Its leader deals the partitions and the 16
//     shards, and sends everyone its view of the request topics, so instances agree even while
//     their settings differ. The leader looks at the topics every 2 s and rebalances when they
//     change.
//   - Fetching. One request for each partition circulates through a delay queue. Each broker has
//     its own queue and runner, which sends all due requests as one long poll of 250 ms. A failed
//     request waits longer each time: up to 1 s, since all delivery waits for it, or 5 s if the
//     topic is forbidden. A rebalance or a rollback resets the manager, and requests from before
//     are ignored.
//   - Throttles. Kafka answers a fetch over quota with no records and a pause, and stops reading
//     that connection, so fetches have connections of their own. The runner waits the pause out,
//     for 15 s at most, and meanwhile stamps its partitions' times, which the cancel guard takes
//     for progress. Each throttle halves the size asked for.
//   - Truncation. A checkpoint holds the leader epoch of its last record. After a start, a failure
//     or a new leader, the runner asks where that epoch ends before it uses what it fetched. If
//     that is below a checkpoint, intake commits a lower mark, moves the shards back, and starts a
//     new generation. A topic known by name is also searched for records newer than all that were
//     read.
//   - Spacing. While no request of the last second was due within 50 ms, and there is no backlog,
//     fetches are 25 ms apart. A fetch and a script for every few requests would take the CPU that
//     delivery needs. It costs the first urgent request after such a flow up to 25 ms.
//   - The queue holds 5,000 requests or 4 MiB. When it is full, fetching stops. The writer takes
//     whatever is waiting, never waits for more, and sends one script for each shard in one
//     pipeline.
//   - A refused request is stored like any other, as an entry for the dead-letter topic that is due
//     at once. One path thus gives it retries and replay safety. It is counted as failed and the
//     others as succeeded, and the ledger commits the offset below which all are stored.
//   - Checkpoints. Each shard records how far it has each partition, and each write is a
//     compare-and-set on those checkpoints. A retry, a replay or a former owner's late write finds
//     them moved and changes nothing. A tick, two to five times a second, moves the shards that no
//     write has.
//   - Where to read is the lowest checkpoint, never the committed offset. Moving the group's
//     offsets therefore neither repeats nor skips anything.
//
// # The frontier and the horizon
//
// A runner notes Redis's time t and then fetches. The reply shows the partition's last stable
// offset, and once that offset is stored, the partition is read through t. Each shard keeps that
// time beside its checkpoint, so that it rolls back with the data, and returns nothing that is due
// more than 1 s after the lowest such time. A cancel that was readable 1 s before the due time is
// therefore stored first. Producers' clocks play no part.
//
// The price is that one unread partition pauses all delivery, as after kill -9 until the takeover.
// The guard ends that wait for a partition that has made no progress for BRIDGE_CANCEL_GUARD, and
// only for that one. Its timer restarts on taking a shard, on a rollback, while Redis or the
// group's coordinator is out of reach, and while Redis is full or being rebuilt.
//
// Tombstones go by a second time, the horizon: the record timestamp below which a partition has
// nothing more to give. It equals the frontier, except that an open transaction holds it back and a
// backlog is judged by its records' timestamps. A cancel's tombstone goes when every horizon is
// BRIDGE_TOMBSTONE_TTL past it; a finished schedule's, 1 s past. In a long backlog with many
// tombstones, partitions more than a minute ahead of the slowest are slowed down.
//
// A horizon that is 5 s old is also the cue to ask Kafka for open transactions, so looking for them
// costs Kafka nothing while all is well.
//
// # A full Redis
//
// When Redis refuses a write, intake reads ahead: it goes on fetching from the checkpoints, moves
// none, and stores nothing.
//
//   - It removes each stored schedule that a later request cancels or replaces. That frees memory,
//     and gives a frontier of its own, so delivery goes on and cancels stay timely. If an ensure
//     lies between the two, a placeholder keeps that from starting the schedule again.
//   - It cannot judge an ensure, or a request that a window may ignore. In a rebuild such a request
//     may have replaced a stored schedule once already, so that shard's delivery waits for intake.
//   - If that frees next to nothing, it clears the tombstones that no unread request needs, before
//     their time.
//   - A write voids that frontier, since the pass has gone by the cancels of what is written now.
//     Delivery then waits for intake, or for the next pass.
//   - A pass therefore runs to the end of the log, and a quarter as long again, before intake tries
//     to store. It ends at once if maxmemory changes.
//   - The oldest request that is not stored gets a head start on the room: 200 ms on its own
//     instance's other partitions, and up to 2 s on other instances, which go on reading ahead.
//
// While Redis is full, these limits apply to cancels:
//
//   - Redis is full, and cancels free nothing: A cancel is remembered only until every partition is
//     read 1 s past it. A schedule that is older, and reaches another partition later still, is
//     delivered.
//   - Redis cannot hold what is pending, or the cancels that were read before their schedules:
//     Intake waits until maxmemory is raised. A shard whose snapshot does not fit delivers nothing
//     until then.
//
// # Ensure
//
// Intake judges an ensure by looking its id up, in one round trip for a batch, and reading the
// request as if it had been sent with the schedule found. Once ensures are in use, a finished
// schedule's tombstone keeps a digest of it until no ensure from before its last occurrence can be
// unread.
//
// # Marks
//
// What is already finished is known from the mark in each offset commit's metadata, a pair (O, T):
// every occurrence that fired by T, of every request below offset O, is done. The mark moves only
// to what all 16 shards have confirmed, and an emptied shard confirms nothing. Up to 16 targets
// that lag by over a second get a pair of their own, and 200 more share one, so that they do not
// hold the others' back. A lane that is never free of overdue requests confirms an earlier
// checkpoint, once all of them have arrived after it. What a shard confirms counts only once its
// notes from before then have become events, or the partition's frontier has moved ten times
// without that. A rebuild skips what the mark covers at intake, and also at delivery, since an old
// snapshot brings finished entries back. The state topic has a copy of each mark, for when the
// offsets are lost too.
//
// A mark is JSON. This is a released format: docs/storage.md says what a change must keep.
//
//	{"delaybridge":2,"topic":"bBz_BFk","first":0,"offset":120,"through":1705320000000,"policy":"1x3k","policy_since":0,"grammar":2,"grammar_since":0}
//
// Its fields:
//
//   - delaybridge: Format.
//   - topic: As in SOURCE. The mark of an earlier topic of the same name is ignored.
//   - first: The lowest offset ever read, to say which offsets a rebuild finds gone.
//   - offset, through: Every occurrence that fired by through, of every request below offset, is
//     done.
//   - targets: Absent unless a target lags. Up to 16 digests of targets, each with the offset and
//     through that hold for it instead.
//   - others: Absent unless more lag. One offset and through for up to 200 of them, and as digests
//     the last four characters of each digest.
//   - empty: The offset and the time (through) of the last moment at which nothing was pending.
//     What had arrived by then has nothing left to deliver.
//   - ensures: True once the partition has had an ensure.
//   - snapshots: The topic that has the snapshots, once there is one. A rebuild waits for that
//     topic if it is forbidden.
//   - grammar, grammar_since: The version of the header grammar, and the offset from which it has
//     read. Grammar 1 reads the requests before that.
//   - policy, policy_since: A digest of the settings that deny targets, and the offset from which
//     they have judged.
//   - denials: Absent until a target is denied. Up to 16 of {target, from, below}: a digest of the
//     target, and the offsets between which it was denied. Beyond 16 the oldest are merged, with an
//     empty target.
//
// Resetting the group's offsets erases the marks. While Redis is whole, the bridge writes them
// again within seconds.
//
// # Logs that change
//
// After an unclean election, an error names the offsets, and reading goes on from where the log
// diverged, even if it has grown again or the bridge was down. After two in a row, the offset that
// Kafka gives may be too late. If Redis is lost before the bridge has seen the truncation, no error
// names the offsets, and requests that took them are skipped if they were due by the last commit. A
// partition that was just added is not waited for until the group has found it, and a topic that a
// broker reports as deleted is not waited for until a broker reports it again.
//
// A request topic that was first read without an id stays known by its name, also after the cluster
// gains ids, so that upgrade loses and repeats nothing. A topic that was read with an id keeps that
// too, if a broker stops giving it, for as long as the group has its offsets.
//
// The bridge takes such a topic that is recreated for a truncated log: an error names the old
// offsets, and it reads the new topic from its start. But:
//
//   - It notices only if a partition is now shorter than what was read, or if records below that
//     point are stamped later than all that were read. Under LogAppendTime that always holds. With
//     producers' timestamps, new records that are no later are missed, and without a word if the
//     partition is no shorter.
//   - A new request with no delay-id replaces a pending one of the old topic if they have the same
//     partition and offset, and timestamps that differ by a multiple of 46,656 ms.
package consumer
