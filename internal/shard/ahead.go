package shard

// Lookahead is one shard's part in a step of reading ahead of a full Redis.
type Lookahead struct {
	Shard int
	// Moves give each partition's checkpoint in From, and how far it is read ahead in Times.
	Moves []Move
	// Changes are applied only as far as they remove something.
	Changes []Change
	// Timed records the Times. Clear then also removes the tombstones that they have passed, before their time.
	Timed, Clear bool
	// Rebuilding means that the requests may have been stored before Redis lost them.
	Rebuilding bool
	// Pass names the pass, and Steps counts its calls. The store moves Steps on.
	Pass  string
	Steps int

	Err error
	// Broken means that the shard was written to or rolled back, so that the pass records no more times.
	Broken bool
	// Held means that only intake can tell whether a request has replaced a schedule, so the pass moves no frontier.
	Held bool
	// Removed counts the schedules and tombstones that left nothing behind, and Stopped all the schedules.
	Removed, Stopped int64
}
