package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/settings"
)

// The exit statuses. Scripts depend on their numbers.
const (
	exitFailure   = 1
	exitUsage     = 2 // a bad setting, flag or argument
	exitNotFound  = 3
	exitUnhealthy = 4
	exitUncertain = 5 // of cancel --wait
	exitNoResult  = 6 // of cancel --wait
)

// exitError makes the process end with a given status.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

// withExitCode marks err, which must not be nil, to end the process with code.
func withExitCode(code int, err error) error { return &exitError{code: code, err: err} }

// execute runs the command line, prints its error if it has one, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// cobra's errors have no type, but whatever fails before a command's own code is a usage error.
	started := false
	beforeEachRun(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !started {
		root.PrintErrf("bridge: %s\nRun '%s --help' for usage.\n", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		root.PrintErrln("bridge:", line)
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	if settings.IsInvalid(err) {
		return exitUsage
	}
	return exitFailure
}

func beforeEachRun(cmd *cobra.Command, hook func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			hook()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		beforeEachRun(sub, hook)
	}
}
