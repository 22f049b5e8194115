// Package snapshot copies shards to the state topic, and rebuilds those that Redis has lost from there.
// Intake then replays the log from the snapshot's checkpoints.
//
// # Taking a snapshot
//
// A shard's owner copies its entries and tombstones to the state topic, one shard at a time,
// resting three times as long as it scans. The two newest are kept. One is taken when any of these
// holds:
//
//   - The shard has none, or Kafka has lost it: What an earlier release stored is safe at once.
//   - The log since the last has 100,000 requests and twice what Redis holds, and no burst is going
//     out: A rebuild follows what is pending, and each request pays a constant share.
//   - A change is three quarters of the interval old. The interval is BRIDGE_SNAPSHOT_EVERY, or a
//     quarter of the shortest retention: Retention never reaches what only the log has.
//   - The two that are kept differ, and the newer is that old: The older is never left behind by
//     retention, and finished payloads go.
//   - A quarter of a log that is cut by size is new, or the log's start has passed the last
//     snapshot: The same holds for retention.bytes and deleted records.
//
// A scan is not one moment, so the checkpoints are noted first and a replay from them corrects the
// rest. It cannot make a replacement's note again, so the notes are copied once more at the end.
// Meanwhile a pin holds the shard's horizon, so that no tombstone goes unseen. The snapshot
// counts only if the pin held throughout, under one owner and one Redis process.
//
// An ensure may open a window of delay-unique-for and replace nothing, so the replay has to start
// from the window that held at the checkpoints. One that is opened meanwhile keeps that with it.
//
// # Rebuilding a shard
//
// Intake notices when a checkpoint is not where it left it, and delivery when the shard's token, or
// its count of finishes, has gone back. A shard that is only a little behind is brought up by the
// log. One that is empty, far behind its snapshot, or behind both that are kept, is closed: no
// script but its rebuild's runs on it, so no mark moves. A shard also closes itself when its keys
// do not add up. Every script that changes it checks its counts, and its owner looks for lost lanes
// every 3 s.
//
// The owner then rebuilds it, while intake waits:
//
//  1. It reads the newest snapshot through, and goes to the one before if that is not whole.
//  2. It sets the checkpoints to the snapshot's, and empties the sorted sets.
//  3. It deletes the entries from below those checkpoints, and the windows of later ensures. It
//     indexes the others anew. Without a snapshot, that keeps all that Redis still has.
//  4. It loads the snapshot, less what is finished, and opens the shard. Intake reads on from the
//     lowest checkpoint.
//
// A member that is removed from a sorted set by hand is noticed within 3 s if its shard has up to
// 128 targets. One that falls due before that counts as finished.
//
// # Rare limits of a rebuild
//
//   - A target is failing, paused or behind: Its finished work is recorded only up to its oldest
//     unfinished occurrence, and its later work since the last snapshot is delivered again. Beyond
//     16 such targets, they share one record. With over 200, it holds for all the others too.
//   - The group's offsets are lost or reset too: The state topic has a copy of the record, so only
//     the last seconds' work is delivered again. If it is off, or the namespace or the request log
//     has changed since, all that the rebuild gives back is, unless it was cancelled or replaced.
//     If Redis is whole, the record is back within seconds.
//   - The group is renamed, and Redis is lost before the new one has started: The state topic
//     passes for another deployment's, so its snapshots are not used. Start with the old name
//     first.
//   - Without snapshots, retention has deleted a cancel but not its schedule: That request comes
//     back. It takes two partitions, or an old copy of Redis; send all requests for an id with one
//     key.
//   - Without snapshots, retention has deleted the request that opened a window: A repeat that the
//     window shut out may be let in, and its own window then shut out a request that was let in.
//   - Producers' timestamps are out of order by more than BRIDGE_TOMBSTONE_TTL, or in the future: A
//     request cancelled from another partition may come back, and the dead letter or event of a
//     request dated in the future is repeated. LogAppendTime avoids both.
//   - The request topic was recreated or taken out of the settings, or the deployment has moved to
//     another cluster: The old topic's requests are rebuilt as the last snapshot has them. Those
//     that came later are lost, and those finished since are delivered again.
//   - The allow list has changed: A refused request stays refused. A pending one whose target is
//     now denied becomes a dead letter if it is read from the log, again at each such rebuild. This
//     is exact for the last 16 denied targets of a partition.
package snapshot
