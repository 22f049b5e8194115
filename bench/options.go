//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// recordDir holds the figures of record, whose plot goes with the docs.
	recordDir = "docs/benchmark"
	trialDir  = ".cache/bench"
	maxShrink = 1000
)

type options struct {
	scenarios    []scenario
	runs, shrink int
	out          string
	command      string

	kafkaAddr string
	kafkaPID  int
	redisURL  string
	redisArgs []string
	binary    string
	vars      map[string]string

	profile, serve, reportOnly bool
}

func parseOptions(args []string) (options, error) {
	o := options{vars: map[string]string{}, command: "make bench"}
	if len(args) > 0 {
		o.command += " ARGS='" + strings.Join(args, " ") + "'"
	}
	known := slices.Concat(scenarios, longScenarios)
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.IntVar(&o.runs, "runs", 3, "runs of each scenario")
	flags.IntVar(&o.shrink, "shrink", 1, "divide every count by this, to try the tools out")
	flags.StringVar(&o.out, "out", "", "`folder` of the results to merge into (default "+recordDir+", or "+trialDir+" with any flag but -runs and -report)")
	flags.StringVar(&o.kafkaAddr, "kafka", "", "use the running broker at this `address`, without warming it up")
	flags.IntVar(&o.kafkaPID, "kafka-pid", 0, "that broker's process `id`, to count its CPU")
	flags.StringVar(&o.redisURL, "redis", "", "use the running server at this `URL`, except where a scenario sets Redis up")
	flags.StringVar(&o.binary, "bridge", "", "measure the binary at this `path` instead of building one")
	flags.BoolVar(&o.profile, "profile", false, "write CPU and heap profiles of the bridge for each phase")
	flags.BoolVar(&o.serve, "serve", false, "only start Kafka, warm it up and keep it running for -kafka")
	flags.BoolVar(&o.reportOnly, "report", false, "only write the table and the plot again from the saved results")
	flags.Func("redis-config", "set Redis's `name=value`, such as appendonly=yes (repeatable)", pair(func(name, value string) {
		o.redisArgs = append(o.redisArgs, "--"+name, value)
	}))
	flags.Func("set", "give the bridge the variable `NAME=value` (repeatable)", pair(func(name, value string) { o.vars[name] = value }))
	flags.Usage = func() {
		fmt.Fprint(flags.Output(), "Usage: make bench ARGS='[flags] [scenarios]'\n\nScenarios:\n")
		for _, s := range known {
			fmt.Fprintf(flags.Output(), "  %-17s %s\n", s.name, s.description)
		}
		fmt.Fprint(flags.Output(), "\nFlags:\n")
		flags.PrintDefaults()
	}

	// Flags may come before, between or after the names.
	for ; flags.Parse(args) == nil && flags.NArg() > 0; args = flags.Args()[1:] {
		at := slices.IndexFunc(known, func(s scenario) bool { return s.name == flags.Arg(0) })
		if at < 0 {
			return o, fmt.Errorf("there is no scenario %q; -h lists them", flags.Arg(0))
		}
		o.scenarios = append(o.scenarios, known[at])
	}
	if len(o.scenarios) == 0 {
		o.scenarios = scenarios
	}
	if o.runs < 1 || o.shrink < 1 || o.shrink > maxShrink {
		return o, fmt.Errorf("-runs must be 1 or more, and -shrink from 1 to %d", maxShrink)
	}
	if o.out == "" {
		o.out = recordDir
		flags.Visit(func(given *flag.Flag) {
			if given.Name != "runs" && given.Name != "report" {
				o.out = trialDir
			}
		})
	}
	return o, nil
}

func pair(take func(name, value string)) func(string) error {
	return func(text string) error {
		name, value, found := strings.Cut(text, "=")
		if !found {
			return errors.New("it has no =")
		}
		take(name, value)
		return nil
	}
}

func (o options) jsonPath() string { return filepath.Join(o.out, "results.json") }

func (o options) plotPath() string {
	if filepath.Clean(o.out) == recordDir {
		return "docs/lateness.svg"
	}
	return filepath.Join(o.out, "lateness.svg")
}
