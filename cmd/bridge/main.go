// Command bridge gives Kafka delayed, recurring and cancellable messages.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal starts a clean shutdown; a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, newRootCommand()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bridge",
		Short: "Delayed, recurring and cancellable messages for Kafka",
		Long: `Delayed, recurring and cancellable messages for Kafka.

Send a record with the headers delay-target and delay-for to the request topic, and the bridge
delivers it to the target when it is due. Every command takes its settings from BRIDGE_* variables.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(),
		newDevCommand(),
		newSendCommand(),
		newCancelCommand(),
		newWatchCommand(),
		newExplainCommand(),
		newListCommand(),
		newGetCommand(),
		newStatsCommand(),
		newDeadLettersCommand(),
		newDoctorCommand(),
		newBenchCommand(),
		newHealthcheckCommand(),
		newVersionCommand(),
	)
	return root
}
