// Package backup is the file that bridge export writes and bridge import reads, and the requests
// that its lines become. The file is a released format: see docs/backup.md before changing it.
//
// # The file
//
//   - Bytes are spelt as in the API. A null key or value is left out.
//   - A schedule may also have partition, jitter, expire_after, labels and etf1, and its loop may
//     have cron, timezone, times and end. The every of a monthly loop names its day and time, as in
//     1 month on day 31 at 09:00:00. A letter is a schedule with no target or due time.
//   - topics identifies the request topics. On brokers without topic ids it goes by their names, so
//     a move between two such clusters may need --revive.
//   - count is the number of lines between the first and the last. Remove it from a file that you
//     filter.
//   - A newer format is refused before anything is sent. An unknown kind or field makes a bad line.
//
// # The requests of an import
//
// Each line but a policy becomes a request on the first request topic, with delay-unique-for: 24h
// and delay-resume. That window belongs to the id together with its first request, so it does not
// shut out the id's producers.
//
// These are the values of delay-resume. S and MS are the source and the time, in Unix milliseconds,
// of the schedule's first request.
//
//   - "schedule source=S requested=MS", then any of run=N, after-wait and etf1: Schedules it. It
//     goes with a schedule's headers, and delay-until is the due time of run N, also for a cron.
//   - "letter source=S requested=MS": Writes the record to the dead-letter topic. It goes with
//     delay-unique-for.
//   - "skipped source=S requested=MS": Opens the import's window for a line that was left out. It
//     goes with delay-unique-for.
//   - "window": Opens the id's own window, unless one is open. It goes with delay-until, which ends
//     the window.
//
// A letter's or an etf1 message's own delay-* and delayed-* headers travel with delayed-kept-
// before their names.
//
// Imported requests are placed by the murmur2 hash of their ids, or of their {tag}. A window is
// exact in a rebuild only for producers that place theirs the same way.
package backup
