// Package doctor checks a deployment's Kafka, Redis and clocks, and says how to fix what is wrong.
// It only reads, so it is safe to run against production.
//
// It checks:
//
//   - Kafka: The connection; API versions and topic ids; the topics and the group, with their ACLs;
//     compaction; the timestamp type; whether the 200 largest targets exist and may be written.
//   - Replicas: Whether the bridge's topics and those targets have as many replicas, and as many in
//     sync, as their min.insync.replicas; and whether one of its own has a single replica in a
//     larger cluster.
//   - State topic: Whether it is on or, if not, the cause that the instances have found.
//   - Events: The same for the events topic, and whether any were dropped in the last hour.
//   - Exactly once: If that is set: whether the brokers have transactions, and the rights and
//     settings of the journal. Only a start shows a missing Write on the transactional ids.
//   - Kafka release: Under exactly-once, whether a broker may drop a transaction's markers.
//   - Transactions: Each request partition on which one has been open for 5 s.
//   - Retention, with snapshots: Whether every shard has a snapshot, and no change has gone without
//     one for half of a request topic's retention. It gives the outage that each topic allows, by
//     the command's own BRIDGE_SNAPSHOT_EVERY.
//   - Retention, without: For each request topic, its schedules whose request is gone or whose last
//     occurrence lies beyond the retention, as an endless loop's does. It reads up to 10,000
//     entries or 16 MiB of each shard, and says when that is a sample.
//   - Redis: The connection, version, ACL, eviction policy and evicted keys, append-only file and
//     memory.
//   - Identity: Whether the namespace belongs to this Kafka cluster and group, and whether the
//     running instances agree in partitioner and allow list.
//   - Clocks: This machine's and a broker's against Redis's, to 500 ms. The broker's is read from
//     requests as they arrive, so it is skipped on an idle topic.
package doctor
