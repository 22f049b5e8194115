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
}

func bindOptions(flags *flag.FlagSet) *options {
	o := new(options)
	flags.Uint64Var(&o.seed, "seed", 1, "decides the requests and the faults")
	flags.IntVar(&o.requests, "requests", 1_000_000, "the least number of requests")
	flags.IntVar(&o.faults, "faults", 100, "the number of faults")
	flags.DurationVar(&o.duration, "duration", 9*time.Minute, "the time over which both are spread; slow recoveries stretch it")
	flags.StringVar(&o.mutant, "mutant", "", "run a bridge with the guard or the checkpoints off, and expect the checker to object")
	return o
}
