//go:build linux

package main

import (
	"context"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/internal/bench"
)

const (
	valueBytes      = 256
	largeValueBytes = 10_000
	burstCount      = 400_000
	million         = 1_000_000
)

type scenario struct {
	name, description string
	measure           func(context.Context, *trial) error
}

// Those that measure lateness come first, before the others have left gigabytes for the kernel to
// write to disk.
var scenarios = []scenario{
	{results.Steady5k, "5,000 messages a second for 10 s, each due 2 s later; in turn with a plain Kafka hop that produces each at its due time.", steady(5_000)},
	{results.Steady20k, "The same as steady-5k, at 20,000 a second.", steady(20_000)},
	{results.Idle, "No traffic for 8 s, with 10,000 messages pending.", idle},
	{results.Burst, "400,000 messages, all stored before they fall due together. Intake runs from the first send until Redis has the last, and drain from the due time until the last has reached the consumer and left Redis; Kafka is inside both.",
		burst(bench.Load{Count: burstCount, Size: valueBytes})},
	{results.Asynq, "The burst on Asynq, timed in the same way, with no Kafka: 50 writers, 50 workers, 100 ms check intervals. The task id is the message's id and the payload its key and value. Its CPU shows as the load's.", asynqBurst},
	{"unbatched", "A burst of 40,000 from 50 producers that each send one request at a time.",
		burst(bench.Load{Count: 40_000, Size: valueBytes, Unbatched: true})},
	{"large", "A burst of 20,000 values of 10 KB of random bytes.", burst(bench.Load{Count: 20_000, Size: largeValueBytes})},
	{"large-json", "A burst of 20,000 values of 10 KB of JSON.", burst(bench.Load{Count: 20_000, Size: largeValueBytes, Compressible: true})},
	{"cluster", "A burst of 200,000 on a Redis Cluster of three nodes.", cluster},
	{results.Million, "1,000,000 messages sent at once and due from 1 to 6 s after the start, so stored and delivered at the same time.", endToEnd},
	{results.Herd, "1,000,000 messages due in one millisecond, while more requests keep coming. SLOWLOG counts the time that Redis waits for a core too.", herd},
	{results.Cancel, "1,000,000 messages are stored, then 95% are cancelled. BRIDGE_TOMBSTONE_TTL is shortened to about the time that the cancels take.", cancelMost},
	{results.Scale, "Bursts of 200,000 with few (1,000,000) and then many (10,000,000) other messages pending, due at random over a day.", scale},
}
