package main

import (
	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/settings"
)

func newCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel a schedule by its id",
		Long: `Cancel a schedule by writing a cancel to the first of BRIDGE_REQUEST_TOPICS.

It stops every occurrence that is due 1 s or more after Kafka has the cancel. An unknown or finished
id is no error. Put -- before an id that starts with a dash.`,
		Example:           "  bridge cancel order-42",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := settings.Load()
			if err != nil {
				return err
			}
			record, err := delay.Message{ID: args[0]}.Cancel()
			if err != nil {
				return withExitCode(exitUsage, err)
			}
			return sendRequest(cmd, s, record)
		},
	}
}
