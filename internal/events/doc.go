// Package events tells, on the events topic, what befalls each schedule that has an id.
//
// # Rare limits
//
// docs/events.md has the common ones.
//
//   - Redis has lost data: Each cancel that is read before intake has caught up gets uncertain. A
//     schedule that two requests would stop, from two partitions or by label, may get an event for
//     each.
//   - The cancel guard has given up, or is 0: After a loss of Redis, a cancelled occurrence may be
//     delivered. A cancel that is read before its schedule may get both verdicts.
//   - A schedule is read over a second after a cancel from another partition that outranks it: The
//     cancel has not-pending already, and the schedule gets replaced.
//   - A crash comes between a delivery and its event, and the schedule is then cancelled: The
//     delivery has no event, and the cancel gets uncertain.
package events
