package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func newLettersDismissCommand() *cobra.Command {
	var choice letterChoice
	cmd := &cobra.Command{
		Use:   "dismiss [PARTITION/OFFSET...]",
		Short: "Record that dead letters need nothing more",
		Long: `Record that dead letters need nothing more: those named, or the open ones that match the filters.

A dismissed letter stays in its topic, and can still be replayed without --skip-replayed.`,
		Example:           "  bridge dead-letters dismiss --code expired --yes",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              operate(choice.dismiss),
	}
	choice.addTo(cmd)
	return cmd
}

func (c *letterChoice) dismiss(cmd *cobra.Command, names []string, d *deployment) error {
	refs, err := c.choose(cmd, names, d, "dismiss %s", true)
	if err != nil {
		return err
	}
	failed := 0
	for batch := range slices.Chunk(refs, admin.MaxLetters) {
		results, err := d.Dismiss(cmd.Context(), admin.Dismissal{Letters: batch})
		if err == nil && c.asJSON {
			err = writeJSONLines(cmd.OutOrStdout(), results...)
		}
		if err != nil {
			return err
		}
		for _, result := range results {
			outcome := "is " + string(result.State)
			if result.Error != nil {
				failed, outcome = failed+1, "not dismissed: "+terminalProse(result.Error.Message)
			}
			if !c.asJSON {
				fmt.Fprintln(cmd.OutOrStdout(), letterName(result.LetterRef), outcome)
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s not dismissed", failed, counted(len(refs), "letter"))
	}
	return nil
}
