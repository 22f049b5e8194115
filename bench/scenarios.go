//go:build linux

package main

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/internal/loadgen"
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
	{results.Steady5k, "5,000 messages a second for 10 s, each due 2 s later; in turn with a plain Kafka hop that produces each at its due time.", steady(5_000, steadyDelay, setup{}, openPlainHop)},
	{results.Steady20k, "The same as steady-5k, at 20,000 a second.", steady(20_000, steadyDelay, setup{}, openPlainHop)},
	{results.Short5k, "The same as steady-5k, each due 1 s later, so that finishing leaves a tombstone.", steady(5_000, time.Second, setup{}, openPlainHop)},
	{results.Short20k, "The same as short-5k, at 20,000 a second.", steady(20_000, time.Second, setup{}, openPlainHop)},
	{"mixed", "5,000 schedules a second for 20 s, to 100 targets, due from a second to a month later, with JSON of 200 bytes to 10 KB; delays and sizes are even on a log scale. " +
		"A third are cancelled, a tenth have a label and a fiftieth are loops. Lateness is by the broker's timestamps, in whole milliseconds.", mixed},
	{results.SteadyOnce, "The same as steady-5k, exactly once, beside one producer that commits what is due in transactions, back to back. The consumer reads what is committed.",
		steady(5_000, steadyDelay, exactlyOnce, openTransactionalHop)},
	{results.Idle, "No traffic for 8 s, with 10,000 messages pending.", idle},
	{results.IdleDev, "`bridge dev` with no traffic for 8 s.", idleDev},
	{results.Takeover, "1,000 messages a second for 10 s, each due 2 s later and a fifth of them cancelled, on a broker with Kafka's defaults for groups. " +
		"The only instance is killed and restarted at once; or one of two is harmed for 5 s, and then has to rejoin.", takeover},
	{results.Burst, "400,000 messages, all stored before they fall due together. Intake runs from the first send until Redis has the last, and drain from the due time until the last has reached the consumer and left Redis; Kafka is inside both.",
		burst(loadgen.Load{Count: burstCount, Size: valueBytes}, setup{})},
	{results.BurstQuiet, "The same as burst, with events off.", burst(loadgen.Load{Count: burstCount, Size: valueBytes}, withoutEvents)},
	{results.BurstOnce, "The same as burst, exactly once.", burst(loadgen.Load{Count: burstCount, Size: valueBytes}, exactlyOnce)},
	{results.Asynq, "The burst on Asynq, timed in the same way, with no Kafka: 50 writers, 50 workers, 100 ms check intervals. The task id is the message's id and the payload its key and value. Its CPU shows as the load's.", asynqBurst},
	{"unbatched", "A burst of 40,000 from 50 producers that each send one request at a time.",
		burst(loadgen.Load{Count: 40_000, Size: valueBytes, Unbatched: true}, setup{})},
	{"large", "A burst of 20,000 values of 10 KB of random bytes.", burst(loadgen.Load{Count: 20_000, Size: largeValueBytes}, setup{})},
	{"large-json", "A burst of 20,000 values of 10 KB of JSON.", burst(loadgen.Load{Count: 20_000, Size: largeValueBytes, Compressible: true}, setup{})},
	{"cluster", "A burst of 200,000 on a Redis Cluster of three nodes.", cluster},
	{results.Million, "1,000,000 messages sent at once and due from 1 to 6 s after the start, so stored and delivered at the same time.", endToEnd},
	{results.Herd, "1,000,000 messages due in one millisecond, while more requests keep coming. SLOWLOG counts the time that Redis waits for a core too.", herd},
	{results.Neighbour, "One target gets 20 messages a second for 10 s. With its first, 1,000,000 fall due for another.", beside(backlog)},
	{results.BusyPair, "Two instances get the loads of million, herd, large and steady-20k in turn, and no fault.", busyPair},
	{results.Cancel, "1,000,000 messages are stored, then 95% are cancelled. BRIDGE_TOMBSTONE_TTL is shortened to about the time that the cancels take.", cancelMost},
	{results.Scale, "Bursts of 200,000 with few (1,000,000) and then many (10,000,000) other messages pending, due at random over a day. " +
		"Then the flow of steady-5k, before and while snapshots of them all are taken; and a flush, timed until delivery may go on.", scale},
	{results.Rebuild, "1,000 messages pending, and a flush straight after 300,000 and after 3,000,000 others were delivered. The pause lasts until every shard may deliver.",
		rebuild(300_000, 3*million)},
}

// longScenarios run only when they are named.
var longScenarios = []scenario{
	{"rebuild-long", "The same as rebuild, after 300,000 and 30,000,000. It is not run by default.", rebuild(300_000, 30*million)},
	{"neighbour-refused", "The same as neighbour, with 30,000 that the other target refuses. The bridge is then restarted. It is not run by default.", beside(refused)},
	{"neighbour-missing", "The same as neighbour, with 100,000 due within a second for 5,000 missing topics. It is not run by default.", beside(missing)},
	{"neighbour-loops", "The same as neighbour, with 20 loops under one key that are each 9,000 runs behind. It is not run by default.", beside(overdueLoops)},
	{"cancel-all", "1,000,000 messages with one label are cancelled 1.25 s before they fall due, while another target gets 20 a second. It is not run by default.", cancelByLabel},
	{"history", "One call for the id of the oldest of 5,000,000 events, which are written straight to their topic. It is not run by default.", history},
	{"limit", "5,000 messages due at once, for a target limited to 500 a second, by the broker's timestamps. It is not run by default.", limit},
	{"targets", "A burst of 400,000 dealt out in turn to 1, 100, 1,000 and 10,000 topics. It is not run by default.", manyTargets},
}
