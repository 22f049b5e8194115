package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/identity"
)

func newAdoptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "adopt",
		Short: "Move a stopped deployment, with what is pending, to another Kafka cluster",
		Long: `Give the Redis namespace to the Kafka cluster of BRIDGE_KAFKA_BROKERS.

The bridge refuses to start on a namespace that holds another cluster's messages. After this
command it starts, and delivers them to this cluster. Requests that the old cluster still has unread
stay there. Stop every instance first; the command fails while one runs.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			adoption, err := identity.Adopt(cmd.Context(), d.settings, d.kafka, d.store)
			if err != nil {
				return err
			}
			return writeAdoption(cmd.OutOrStdout(), adoption)
		}),
	}
}

func writeAdoption(w io.Writer, a identity.Adoption) error {
	text := fmt.Sprintf("Nothing was changed: %s belongs to %s already.", a.Place, a.To.Kafka())
	if a.Moved {
		text = fmt.Sprintf("Gave %s to %s.", a.Place, a.To.Kafka())
		if a.From != nil {
			text += fmt.Sprintf(" It belonged to %s.", a.From.Kafka())
		}
	}
	text = terminalProse(text)
	if a.Moved && a.Pending > 0 {
		text += fmt.Sprintf("\nbridge run will deliver the %s there. Their requests are not in that cluster, so until its first snapshots a loss of Redis would lose them.",
			counted(int(a.Pending), "pending message"))
	}
	_, err := fmt.Fprintln(w, text)
	return err
}
