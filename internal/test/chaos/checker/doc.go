// Package checker judges what a run of the bridge wrote against the promises of docs/guarantees.md.
//
// It imports nothing of the bridge and works out due times and winners by itself, so that a mistake
// there cannot hide here. Times are Unix milliseconds and durations milliseconds, by one clock.
//
// # The rules
//
// The checker takes every time from the broker's stamps, and works out due times and winners by
// itself. A stall is a time in which a request took over 50 ms to be sent and acknowledged. The
// rules for pauses, limits and expiry allow for the length of each, so that a slow machine does not
// break them. A Kafka fault is a broker's stop, a cut, lost acknowledgements, or traffic held for a
// kill.
//
//   - Lost: An occurrence or dead letter is missing, and its id has no later request; or a loop has
//     a gap that delay-missed or an expired letter does not allow.
//   - Early: The broker appended it before its due time or its delayed-fire.
//   - Delivered though cancelled or replaced: A later request for its id was acknowledged 1 s or
//     more before its due time; or in a pause, 1 s or more before the resume was sent.
//     An ensure or a request with delay-unique-for is excused while Redis is full.
//   - Delivered though a repeat: It has delay-unique-for and is within its id's window, or is an
//     ensure of a schedule that has not run out. Such a request replaces nothing either.
//   - Malformed: Its message, id, run, due time, target, partition or error code is not the
//     request's; delayed-fire is outside the jitter; or delayed-last is not on just the last run.
//     Under delay-missed: once, a run that skips all the rest is the last.
//   - Duplicate: Never allowed under exactly-once, where the checker reads what is committed.
//     Otherwise only if a kill, a pause or a cut that is long enough for a takeover, or a loss of
//     Redis lies between the two copies. The first must be written between 3 s before that fault's
//     burst (5 s for Redis) and 3 s after the fault, and the second by 3 s after the recovery. One
//     fault explains one extra copy. A loss of several keys explains two, since shards may notice
//     it one after another.
//   - Duplicate, on a target that lags: The same, but the second copy may come until 3 s after that
//     target has caught up. After a loss of Redis, the first may be from 5 s before its oldest
//     unfinished occurrence was due.
//   - Duplicate, on the failing target: Also if it became forbidden during a Kafka fault that may
//     have hidden the first copy's acknowledgement, and the outage lies between the two copies.
//   - Out of order: Allowed for a request that a full Redis may have refused, behind one that
//     was sent meanwhile. On one partition, only if Redis was also lost just then. A loop may also
//     be overtaken between a run that expired and its next delivery.
//   - Delivered in a pause: It was written from 1 s after the pause was acknowledged until the
//     resume was sent. Allowed only from a freeze, or a write under way in a Kafka fault, that had
//     begun by the end of that second.
//   - Over the limit: A second has over 1.2 times the limit. Allowed only around a freeze or a
//     Kafka fault, which bunch writes, and in the second after a loss of Redis, whose turns are
//     handed out again.
//   - Expired before its time: An expired letter was written before the expiry.
//   - Delivered long after its expiry: By over 1 s. Allowed only if a freeze or a Kafka fault held
//     the write.
//   - Delivered though its letter says not: An occurrence has a delivery, and an expired letter
//     that does not say that a fault hides whether it had gone. With one that does, the two count
//     as a duplicate.
//   - An untrue event: It names a delivery or a letter that is not in Kafka; or says that an
//     occurrence was stopped, which arrives; or contradicts another; or is uncertain with no fault
//     near it.
//   - A missing or repeated event: Allowed only around a fault, or a drop that was counted.
package checker
