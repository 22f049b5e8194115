//go:build chaos

package chaos

import (
	"flag"
	"time"
)

// options describe one run. `make chaos` passes its variables as these flags.
type options struct {
	seed     uint64
	requests int
	faults   int
	duration time.Duration
	mutant   string
	delivery string
	cluster  bool
	keep     bool
	history  string
}

func bindOptions(flags *flag.FlagSet) *options {
	o := new(options)
	flags.Uint64Var(&o.seed, "seed", 1, "decides the requests and the faults")
	flags.IntVar(&o.requests, "requests", 1_000_000, "the least number of requests")
	flags.IntVar(&o.faults, "faults", 100, "the number of faults")
	flags.DurationVar(&o.duration, "duration", 9*time.Minute, "the time over which both are spread; slow recoveries stretch it")
	flags.StringVar(&o.delivery, "delivery", "at-least-once", "or exactly-once, under which the checker allows no duplicate")
	flags.StringVar(&o.mutant, "mutant", "", "run a bridge with a flaw in its guard, checkpoints, snapshots, journal, windows or events, and expect the checker to object")
	flags.BoolVar(&o.cluster, "cluster", false, "use three brokers and a Redis Cluster of three nodes")
	flags.BoolVar(&o.keep, "keep", false, "save the history and the logs though the run passes")
	flags.StringVar(&o.history, "history", "", "check this saved history, and make no run")
	return o
}
