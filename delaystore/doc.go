// Package delaystore keeps pending schedules in Redis: sharded sorted sets with
// tombstones and checkpoints, changed by one Lua script for each atomic step.
//
// It is a part of the bridge, not a library: a Store is made from the bridge's
// internal settings, and speaks in its internal types.
//
// # Keys
//
// This is a released format: docs/storage.md says what a change must keep. That page lists a
// shard's keys.
//
// A member is bytes 2 to 15 of the entry and then the id, so members with one score sort by
// arrival.
//
// A target's main LANE is its name, which is empty for the dead-letter topic. TARGET/PARTITION
// holds what waits for a failing partition, TARGET/refused what the target refused while its dead
// letter cannot be written, and TARGET/expired what has expired.
//
// The fields of the state hash:
//
//   - format, shards: 2, 16.
//   - c:SOURCE: Checkpoint: the next offset, the last arrival time, the last record's leader epoch
//     plus one and, for a topic known by name, the latest timestamp read. The last two are left out
//     from the end while they are 0.
//   - t:SOURCE: The partition's frontier, its horizon, intake's position and, if a quota has
//     throttled it, when it last did.
//   - sources: The partitions that delivery waits for; ! marks an etf1 one.
//   - frontier, horizon: The lowest among sources. A frontier of -1 holds delivery for a takeover.
//   - owner, finishes: The fencing token, and a count by which the owner notices a rollback.
//   - journal, journaled: The TOPIC and the offset from which the next owner reads the journal, and
//     how many names it has gained since the last snapshot.
//   - released, unsure: The token of the last owner that stopped cleanly, and the fire time up to
//     which it could not vouch that all its deliveries were recorded.
//   - blind: When the shard last lost requests, or applied some ahead of a full Redis. Until the
//     frontier passes it, cancels are uncertain.
//   - disowned: When intake last voided the lease for such a loss.
//   - sweep: Present while a cancel-all has work left: the last member of labels that was looked
//     at.
//   - ensured: Present once the shard has had an ensure.
//   - full: When intake last found Redis full.
//   - ahead, a:SOURCE, p:SOURCE: While intake reads ahead: the highest score of a tombstone that it
//     may clear, the partition's frontier and horizon, and the pass's last step. A write deletes
//     them.
//   - snapshot: The id of the newest snapshot that the shard was saved to or weighed against, and
//     the time of the one that it used.
//   - changed, unsaved: The time of the first change since a snapshot last began, and of the first
//     before that, until a snapshot is whole.
//   - pin: While a snapshot scans: its id, the horizon that it holds, and when that lapses.
//   - rebuild, loaded: While the shard is closed: wanted, or the rebuild's token and last step; and
//     once it loads, the entries done, their total, and 1 if it waits for room.
//   - counts: How many entries there are, and how many of the shard's keys exist besides state and
//     the lanes, as the last script left them.
//   - damaged: When a key was last found to differ from counts, or a lane from heads.
//   - u:SOURCE: The checkpoint at the upgrade from format 1.
//
// SOURCE is TOPIC.PARTITION, where TOPIC is the first five bytes of the xxHash64 of Kafka's topic
// id, in base64url. For a topic that was first read without an id, they are those of the SHA-256 of
// its name. A request with no id gets {~SOURCE}OFFSET.CHECK, in base 36; such ids take their shards
// in turn by partition. A request topic may have 65,536 partitions.
//
// These hashes have the first shard's tag, and may be deleted:
//
//   - throttles: The last time at which an instance was throttled, for each kind of request.
//   - policies: Target → a copy of its policy, and *version, which changes with each write.
//   - locks: letters, or a call's digest → who is replaying or dismissing dead letters or making
//     that call, and when that lapses.
//   - waiting: An instance → the arrival of its oldest request that a full Redis has not stored,
//     and when that lapses.
//   - replies: A call's digest → the status, in two bytes, and the body of its reply. The sorted
//     set replies-lapses says when each goes.
//   - activity: A time and an instance's id → JSON with what it stored and delivered in the 2 s
//     before. activity-lapses likewise.
//   - rates: Target → the first microsecond for which no permit is reserved, and the rate_at of its
//     limit.
//
// # Format 1
//
// Format 1 had one sorted set, pending, for all of a shard's schedules, scored by their next
// attempt, and retries for the fire times of those that had failed. A shard's owner moves the
// members into lanes when it takes the shard, a thousand at a time, and format is 1>2 meanwhile.
// Entries are not rewritten: those of format 1 differ only in that their progress may hold a
// failure, which is ignored. A mark of format 1 is read as it is, and grammar 2 begins where that
// release stopped reading.
package delaystore
