// Package chaos runs three instances of the real binary under a seeded mix of requests and faults,
// and has package checker judge what they wrote. Run it with `make chaos`.
//
// # The load
//
// The requests are schedules with plain, opaque and {tag} ids, due from 5 s ago to 30 s ahead;
// loops with and without backoff; jitter; expiry; labels, with a cancel-all twice a second; refused
// requests; repeats with delay-unique-for or ensure; and cancels and replacements, on the same
// partition or another. Many of those are aimed just outside the promised second, or at the due time
// itself. Cron, producers' transactions and Sentinel are left to the other tests.
//
// Most go to the main target. Three more lag on purpose, whatever the faults do meanwhile:
//
//   - Paused (10%): It is paused and resumed through the API, every 2.5 to 5 s.
//   - Limited (6%): Its limit is above its traffic, but every 8 s it also gets two seconds' worth
//     at once.
//   - Failing (6%): It is missing at first, and then forbidden and allowed every 2.5 to 5 s.
//     BRIDGE_RETRY_FOR outlasts the run.
//
// A pause or a failure, by turns, is kept through each loss of Redis and its recovery.
//
// Up to three faults follow each other at once; then the run waits until the main target has caught
// up. The load drops to a quarter while a recovery lasts over 15 s, and after the last request
// asked for. The seed fixes the faults and the mix, not the timing. BRIDGE_SESSION_TIMEOUT is 4 s,
// with the broker's minimum lowered to allow it, and BRIDGE_TAKEOVER_AFTER has its default.
// BRIDGE_CANCEL_GUARD is 10 minutes, so that no stall excuses a delivery. BRIDGE_SNAPSHOT_EVERY and
// BRIDGE_TOMBSTONE_TTL are 5 s.
//
// Retention is the shortest that promise 1 allows. Twice a second, during faults too, the run
// deletes the requests that two whole snapshots of every shard have, so a rebuild gets its older
// schedules and loops from snapshots alone. It reads each request back for the checker first.
// Before a loss of Redis it waits, for up to 10 s, until the log reaches back no further than 10 s.
//
// # The faults
//
// Besides crashes, pauses, restarts, network faults and losses of all Redis data, the faults are:
//
//   - Keys lost: Up to a quarter of the keys are deleted, at random. The run must show: As for
//     every kind of Redis loss, that schedules whose requests were deleted were delivered after it.
//   - Lane lost: One shard's due: set for the main target is deleted. The run must show: Also that
//     an instance reported it.
//   - Redis full: maxmemory is set 5% below what is used, until 3 to 6 s after Redis first refuses
//     a write. No duplicate is allowed. The run must show: Timely cancels that were sent and due
//     meanwhile.
//   - kill -9 in a snapshot: The victim's link to Redis is slowed. When one of its shards has a
//     pin, its traffic is held and it is killed. The run must show: After its death, the pin and a
//     manifest with no digest.
//   - kill -9 in a restore: The same after a flush, when a shard's loaded is above 0. It counts as
//     one loss of Redis. The run must show: After its death, rebuild and loaded.
//
// With CLUSTER=true there are three brokers and a Redis Cluster of three nodes with no replicas. A
// server's fault then strikes one node, and a network fault all of an instance's links.
//
// A kill that misses its moment is listed as missed and tried again, up to five times in all.
//
// Any finding that is not allowed fails the run. So does a run with too few cancels that raced,
// faults that met traffic, or harmless faults far enough from the others for a duplicate to be
// pinned on them; and one in which the limit was not reached, or too few pauses, failures and
// expiries met traffic and faults. It also fails if an instance logs lost offsets or a lost
// schedule, or logs deleted keys other than between the start of a fault that deleted single keys
// and 5 s after its recovery.
package chaos
