package consumer

import "github.com/delaybridge/delaybridge/internal/shard"

// arrivalAfter returns the arrival time of the record that follows previous on its partition.
func arrivalAfter(previous, timestamp, now int64) int64 {
	if timestamp > now+shard.ArrivalSlack {
		// A record dated in the future must not take all later ones with it.
		timestamp = now
	}
	return max(previous, timestamp)
}
