//go:build linux

// Command bench measures the bridge on real Kafka and Redis, beside Asynq and a plain Kafka hop.
// It is a module of its own so that the product does not depend on Asynq. Run it with `make bench`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/delaybridge/delaybridge/bench/results"
	"github.com/delaybridge/delaybridge/bench/rig"
	"github.com/delaybridge/delaybridge/internal/backoff"
)

// serveLimit keeps a forgotten broker from running for ever.
const serveLimit = time.Hour

func main() {
	log.SetFlags(log.Ltime)
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal does not wait for the clean-up
	if err := run(ctx, o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	workspace, err := rig.NewWorkspace(".")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	if o.reportOnly {
		return report(o)
	}

	l, err := openLab(ctx, o, workspace)
	if err != nil {
		return err
	}
	defer l.kafka.Close()
	if o.serve {
		log.Printf("Kafka is warm. Until Ctrl-C, or for %s: make bench ARGS='-kafka %s -kafka-pid %d SCENARIO'", serveLimit, l.kafka.Addr, l.kafka.PID)
		backoff.Sleep(ctx, serveLimit)
		return nil
	}

	var failures error
	for _, scenario := range o.scenarios {
		outcome := l.measure(ctx, scenario)
		if ctx.Err() != nil {
			failures = errors.Join(failures, context.Cause(ctx))
			break
		}
		fmt.Println(outcome.Markdown(scenario.name))
		if outcome.Failure != "" {
			failures = errors.Join(failures, fmt.Errorf("%s: %s", scenario.name, outcome.Failure))
		}
		if err := results.Merge(o.jsonPath(), scenario.name, outcome); err != nil {
			return err
		}
	}
	return errors.Join(failures, report(o))
}

// report presents all that is saved, of this run and of earlier ones.
func report(o options) error {
	saved, err := results.Read(o.jsonPath())
	if err != nil {
		return err
	}
	fmt.Println(saved.TargetTable())
	log.Printf("The results are in %s", o.out)
	return errors.Join(
		os.WriteFile(filepath.Join(o.out, "results.md"), []byte(saved.Markdown()), 0o644),
		saved.PlotLateness(o.plotPath()))
}
