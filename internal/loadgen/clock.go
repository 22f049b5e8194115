package loadgen

import "time"

// Clock is how far Redis's clock, which decides what is due, is ahead of this machine's.
type Clock time.Duration

// Now is the time by that clock.
func (c Clock) Now() time.Time { return time.Now().Add(time.Duration(c)) }

// Until is how long it is until t by that clock.
func (c Clock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// clockFrom compares a reading of Redis's clock, in whole milliseconds, with the local times around
// it. Clocks that may agree are taken to, since a correction would add more error than it removes.
func clockFrom(before time.Time, redisMillis int64, after time.Time) Clock {
	if before.UnixMilli() <= redisMillis && redisMillis <= after.UnixMilli() {
		return 0
	}
	// The largest offset that fits, so that no delivery is called early by mistake.
	return Clock(time.UnixMilli(redisMillis + 1).Sub(before))
}
