// Package statetopic keeps what must outlive Redis and the group's offsets in a compacted Kafka
// topic.
//
// # The records
//
// This is a released format: docs/storage.md says what a change must keep.
//
// The state topic is compacted and has 6 partitions. Partition 0 has only small records, so it is
// read whole. A shard's chunks are on partition 2 + SHARD mod 4. A value is "delaybridge 2", a line
// feed and a body, where 2 is the format. A key of an unknown kind is passed over, as is a value
// without that start and any record with headers, which every delivery has.
// internal/statetopic/testdata/format2.json is a sample, which that package's TestFormat2Opens
// opens.
//
//   - owner: JSON: the group of the deployment that has claimed the topic. It is spelt so in every
//     format, and a newer format stops only the owner.
//   - mark/SOURCE: JSON: the writer's group and namespace; the offset commit's metadata as mark;
//     and the offset, epoch and newest timestamp of a checkpoint at or past it.
//   - policy/TARGET: JSON: paused, the rate (0 is no limit), and the times of their last changes,
//     paused_at and rate_at.
//   - snapshot/SHARD/ID: JSON: a snapshot's manifest, below.
//   - chunk/SHARD/ID/NUMBER: Up to 256 KiB of a snapshot's bytes, numbered from 0.
//   - roll: Empty. It is written to a partition segment.ms after its last deletion, since Kafka
//     compacts only the segments that a write has ended.
//
// A partition's owner writes its mark every 2 s while requests arrive or anything is due, and when
// it stops. A copy is read only for a partition whose commit has no mark, and is used only if the
// group and the namespace are the reader's and the request log still holds the checkpoint. So a
// former owner's late record can only repeat work, and the present owner writes over it within
// about 30 s. The bridge waits 3 s for copies that it cannot read, and then warns and goes on
// without them.
//
// A snapshot's bytes are one zstd stream. For each entry or tombstone it has the id, the entry and,
// where a route first appears, its name; each has its length before it, as an unsigned varint. The
// manifest is written before the first chunk and again after the last:
//
//   - began: The offset of the manifest's first record, which orders a shard's snapshots. One that
//     had not ended when the next began is void.
//   - chunks: How many there are. Until the snapshot is whole, how many there may be, so that the
//     next owner can delete them.
//   - from, to: The offsets between which they lie.
//   - digest: The xxHash64 of the bytes and then the JSON of the fields below, in base 36. It is
//     absent until the snapshot is whole.
//   - at, horizon, entries: When the scan began, the shard's horizon then, and how many records the
//     scan gave.
//   - changed: Whether the shard had changed since the snapshot before.
//   - checkpoints: SOURCE → the four numbers of a checkpoint, from before the scan.
//   - journal: The shard's position in the journal, from before the scan. Absent if it has none.
//
// A snapshot is deleted with a null value for each chunk and then for its manifest. No two
// snapshots share a key, so a former owner's late chunk harms none.
//
// The hash NAMESPACE:{u0}:topics has the topic's name in state and the group that claimed it in
// state_group, which lets the instances of a renamed group claim it again. While the topic is off,
// state_off and state_fix say why. events, events_group, events_off and events_fix are the same for
// the events topic, and events_gap is the last time at which an event may have been lost. Running
// instances write the hash again within about 30 s if it is lost.
//
// Partition 1 has what was done with dead letters, since their number has no bound. The key is
// letter/PARTITION/OFFSET, and the body is JSON: the state, the time at, and the letter's own
// timestamp as letter_at, so that it does not apply to another letter at that offset. Each write
// also deletes records of letters that retention has removed.
//
// No transaction writes to this topic, since an open one would hide what follows it.
//
// # Its settings
//
// If the cluster refuses the last four, the topic is made without them. Chunks need a
// max.message.bytes of 300,000.
//
//   - cleanup.policy=compact, without delete. Otherwise: The topic is off.
//   - segment.ms=600000. Otherwise: Deleted snapshots stay for a week, and the topic may grow too
//     long to be read in the 3 s that a rebuild waits for the record of finished work.
//   - min.cleanable.dirty.ratio=0.1. Otherwise: It grows larger between compactions.
//   - max.compaction.lag.ms=3600000. Otherwise: Finished payloads stay without a bound.
//   - delete.retention.ms=3600000. Otherwise: The keys of deleted snapshots stay for a day.
//
// # When it is off
//
// The topic is off if it is forbidden, cannot be compacted, has too few partitions or another
// program's records, or is another deployment's. It turns on within about 30 s of a fix.
//
// # When the deployment changes
//
// What becomes of the topic:
//
//   - The request topics change order: The deployment keeps its topic, also if Redis is lost.
//   - The group is renamed, or the first request topic is dropped: It keeps its topic if Redis is
//     whole.
//   - A second deployment reads the same request topic: It inherits nothing and delivers all that
//     is retained. Give it a BRIDGE_STATE_TOPIC of its own.
//   - You want everything retained delivered again: Stop every instance, and delete the group, the
//     namespace's keys and the state topic. Schedules whose requests have passed the retention are
//     lost.
//   - The topic is deleted: While Redis is whole, the bridge creates it again and takes new
//     snapshots.
//   - A topic of yours already has the default name: The bridge keeps no state in it, but refuses
//     it as a target until BRIDGE_STATE_TOPIC names another. Set that before you upgrade.
package statetopic
