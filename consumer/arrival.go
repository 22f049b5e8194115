package consumer

// clockSlack covers, in milliseconds, how far this instance's idea of Redis's time may trail the
// broker's. Without it, fresh records of two partitions would be ordered by that error.
const clockSlack = 1000

// arrivalAfter returns the arrival time of the record that follows previous on its partition.
func arrivalAfter(previous, timestamp, now int64) int64 {
	if timestamp > now+clockSlack {
		// A record dated in the future must not take all later ones with it.
		timestamp = now
	}
	return max(previous, timestamp)
}
