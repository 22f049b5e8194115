// Package journal makes delivery exactly-once. Each transaction has a record for each of its shards
// that names what it delivers, so a shard's next owner can finish in Redis what Kafka has already.
//
// # The protocol
//
// An instance sends all that is due in one transaction, with a record for each of its shards in the
// journal, which names what the transaction delivers. Redis is told after the commit, as ever. So
// the journal has whatever Redis may have missed. To take a shard, an instance:
//
//  1. swaps the token in Redis;
//  2. writes a fence of 32 empty records to the shard's partition of the journal;
//  3. waits until every transaction with a record before the fence has ended;
//  4. finishes in Redis what the journal names, from the position that the shard holds, and only
//     then reads.
//
// An owner commits only if its record lies so close to its last that no fence fits between them. So
// a former owner's transaction is either before the fence, and replayed, or aborted. A
// transactional id for each shard would fence as well, but at sixteen times the transactions.
//
//   - Any doubt takes the shard again: a commit with no answer, a record that is not where it
//     should be, or a Redis that went back.
//   - The position moves with a later finish than those that it passes, whose lease shows that
//     Redis still has them. Snapshots keep it.
//   - After a loss of Redis, the journal may name requests that intake has yet to store. The
//     position then stays, and the shard is taken again before any of those is sent. A cancel-all
//     that is read again is swept first, so that the replay finds its notes. A replay holds 500
//     names at a time.
//   - Three lines of transactions run side by side: one for healthy partitions, one for those that
//     have refused a record in the last minute, and one for those that have failed otherwise. A
//     batch that Kafka took in an aborted transaction goes again in the first.
//   - Each shard has four transactional ids, and its owner clears them at once, which aborts what a
//     dead instance left open. An id is stuck while a partition of its last transaction is down.
//     The line then takes another, and leaves that partition out until its leader or its replicas
//     change.
//
// # The records
//
// This is a released format: docs/storage.md says what a change must keep.
//
// The journal is named after the state topic, with .journal, and has a partition for each shard. A
// fence is 32 records with no key and no value. A record with the key finished has the format in
// one byte, the time, and then a name for each occurrence of its transaction:
//
//   - The id: A text.
//   - The request's topic and partition: 5 and 2, as in an entry.
//   - Its offset and timestamp: Varints. The timestamp is 0 for an opaque id.
//   - The due time and run of the next occurrence: Varints. Both are 0 if there is none.
//
// The transactional ids are the journal's name, a dot and a number. SHARD has the numbers below 64
// that equal it modulo 16, and 64 is for the check at start.
//
// The dead letter of an entry that something else has damaged in Redis is not in the journal, so a
// crash may repeat it.
package journal
