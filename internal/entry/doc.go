// Package entry defines what the bridge stores for a request, and its bytes.
//
// # The bytes
//
// This is a released format: docs/storage.md says what a change must keep.
//
// Fixed-width numbers are big-endian. Other numbers are varints, and texts have a varint length (-1
// for null).
//
//   - 1: Format.
//   - 2–7: Arrival: the request's timestamp, kept from falling along a partition or passing the
//     clock by over 1 s.
//   - 8–13: The request's offset.
//   - 14: A digest of the source.
//   - 15: Size class: the entry, inflated, takes about 2^(class/4) bytes.
//   - 16–20, 21–22: Topic, partition.
//   - 23: Kind: 0 schedule, plus 1 if its id is opaque, plus 2 if its timestamp differs from its
//     arrival; 4 finished; 5 cancel.
//   - 24–29 of a tombstone: The request's timestamp. A tombstone ends here, unless a finished one
//     keeps for ensure a digest (8 bytes), the time that it counted from, its last due time and run
//     (6 each), and its labels.
//   - 24–31: Route ref: the first 8 bytes of the SHA-256 of the route's name. An empty target is
//     the dead-letter topic.
//   - 32–37, if kind has 2: The request's timestamp.
//   - Progress: Flags; due minus arrival; if flagged, the run.
//   - Labels: If the progress flags them: their length in two bytes, and they themselves, separated
//     by commas.
//   - Message: Flags; if flagged, the partition, jitter, expiry, loop, origin, key and headers; the
//     value, to the end.
//
// internal/entry/encode.go names the flags. The delay-* headers are not kept, nor is a key that
// equals the id. A common header name, such as traceparent, takes one byte (headernames.go). A
// value of 1 KiB or more is compressed with zstd when that saves an eighth.
//
// A loop by calendar months also keeps its day of the month and time of day, since a short month or
// a clock change moves its due time.
//
// An imported schedule's origin is the delayed-source and the timestamp of its first request.
//
// A window of delay-unique-for is a cancel's tombstone with the version of the request that opened
// it, and the window's end for its timestamp. Its id is {w}u + id, or for an imported request {w}i
// + 12 bytes of the SHA-256 of its origin and id. It is kept in the id's shard, where no producer's
// id can start with another shard's tag; the shard of {w} uses {W}. Its size class is 0 if its
// request may have done nothing else: an ensure, or an imported window. Such a one may be followed by
// the 29 bytes of an earlier window, which judges the requests before it. If it was opened during a
// snapshot, those are of the first window that gave way in that time, and the snapshot's token ends it.
//
// Two more tombstones have such ids. A cancel-all leaves {w}l + label, with the score 2^53 until it
// is swept. An ignored ensure leaves {w}e + id.
//
// A note is a schedule with the route +events -, the version of the request that gave rise to it,
// and the id {w}n + the member that it is about. It is due 1.1 s after that request. Its value has
// the kind (one letter); the cause's topic, partition and offset (5, 2 and 6 bytes); and the
// schedule's route name and first bytes, each after a length of two bytes. A late finish appends
// the schedule's new head and progress after a length of one byte, which is 0 if nothing is left.
//
// A cancel that yields to another request of the same millisecond is kept too, as a tombstone under
// 256 zero bytes + id, until every horizon is 1 s past it. It stops that millisecond's schedules
// from other partitions in any order of reading. In format 1, its topic and partition are zero if
// it stands for cancels from two partitions.
//
// A finished tombstone of size class 0 is a placeholder. It has the version of a request that was
// applied ahead of a full Redis, and yields to that request once there is room to store it.
// Reading ahead leaves one where an unread ensure or a tie needs the id to have an entry.
package entry
