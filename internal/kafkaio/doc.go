// Package kafkaio talks to Kafka. It keeps kafka-go's connection pools
// and admin calls, but chooses the broker for each request itself, because
// kafka-go routes by a metadata cache that no error ever refreshes.
//
// # The two clients
//
// Everything is published through franz-go's kgo, which is idempotent, obeys throttles and
// negotiates its versions. kafka-go serves the rest: connections, partitioners, codecs, and its
// Client for most group and admin calls. These requests are encoded with franz-go's kmsg and sent
// over kafka-go's connections: ApiVersions, Metadata, Fetch, ListOffsets, OffsetForLeaderEpoch,
// Heartbeat, LeaveGroup, DescribeGroups, CreateTopics, FindCoordinator for a transactional id, and
// the two of SASL.
//
// The clients share the code that makes TLS, and the SASL mechanism. This package logs in for
// kafka-go, and kgo logs in by itself. So an error of kgo's may quote a refused login, and must go
// through explain.
//
// These parts of the libraries are not used:
//
//   - Reader, Client.Fetch: They return aborted records, ignore LogAppendTime and stall on empty
//     batches; Reader also turns empty into null.
//   - Writer: It is not idempotent, waits to fill batches, and one bad message fails its
//     neighbours.
//   - ConsumerGroup: Its assignment cannot carry shards, and it stops heartbeats while a member
//     drains.
//   - Client.Heartbeat: It reads the error code from the wrong field, so it never reports a
//     rebalance.
//   - Transport's routing: No error refreshes its metadata, and it has no topic ids.
//   - franz-go's record decoder: It inflates a whole batch at once. Streaming bounds memory by one
//     record, and keeps the neighbours of a record that is too large.
//
// # Versions
//
// The bridge asks each broker for its API versions, and uses the highest that both speak. If a
// broker lacks one of these, bridge run exits with status 2 and bridge doctor fails, and both name
// it. A broker that is down at the start is checked when it is first used, and calls to it then
// fail with the same words.
//
//   - Produce 3, or 7 with zstd, for headers.
//   - Fetch 4 and ListOffsets 2, for read_committed.
//   - Metadata 4, to ask about a topic without creating it.
//   - OffsetCommit 2 and OffsetFetch 2, for the marks.
//   - JoinGroup 1, for time to drain in a rebalance.
//   - Any version of FindCoordinator, SyncGroup, Heartbeat, LeaveGroup and DescribeGroups.
//
// Those are the versions of Kafka 0.11. Some things are weaker without later ones:
//
//   - Topic ids (Metadata 10 and Fetch 13), which a ZooKeeper cluster may also lack: A request
//     topic is known by its name. doctor warns.
//   - Leader epochs (Metadata 7 and OffsetForLeaderEpoch 3): A truncated log shows only by its
//     length and timestamps, as a recreated topic does. doctor warns.
//   - InitProducerID: Publishing is not idempotent, so a lost acknowledgement can repeat a
//     delivery. doctor warns.
//   - Metadata 8, DescribeGroups 3: doctor cannot see every missing ACL, and says so.
//   - Fetch 8: The broker may throttle by holding a reply back. The bridge waits a minute for it,
//     but the cancel guard counts that time as a stall.
//   - CreateTopics 4: The bridge's own topics get three replicas, or one on each broker if there
//     are fewer, and the dead-letter topic gets one partition.
//   - CreateTopics, DescribeConfigs: Create the topics yourself, and make sure that the request and
//     dead-letter topics are not compacted. Without DescribeConfigs the state topic stays off.
package kafkaio
