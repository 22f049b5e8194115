// Package cli is the commands of bridge.
package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
)

// Run runs the process's command line and returns its exit status. The version may be empty.
func Run(ctx context.Context, version string) int {
	return execute(ctx, newRootCommand(cmp.Or(version, checkoutVersion())))
}

func newRootCommand(version string) *cobra.Command {
	root := &cobra.Command{
		Use:   "bridge",
		Short: "Delayed, recurring and cancellable messages for Kafka",
		Long: `Delayed, recurring and cancellable messages for Kafka.

Send a record with the headers delay-target and delay-for to the request topic, and the bridge
delivers it to the target when it is due. Every command takes its settings from BRIDGE_* variables.`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(),
		newDevCommand(),
		newSendCommand(),
		newCancelCommand(),
		newApplyCommand(),
		newWatchCommand(),
		newExplainCommand(),
		newListCommand(),
		newGetCommand(),
		newHistoryCommand(),
		newStatsCommand(),
		newTargetsCommand(),
		newDeadLettersCommand(),
		newExportCommand(),
		newImportCommand(),
		newDoctorCommand(),
		newAdoptCommand(),
		newBenchCommand(),
		newHealthcheckCommand(),
		newVersionCommand(),
	)
	return root
}
