package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func newImportCommand() *cobra.Command {
	var revive bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Schedule what bridge export wrote; - is standard input",
		Long: `Schedule what bridge export wrote, by writing requests to the first of BRIDGE_REQUEST_TOPICS.

The bridge must be running. What is overdue is delivered at once. A line is left out if this
deployment holds the same or a later request for its id, or has imported it within a day, so an
import is safe to run again. Bad lines are reported by number and the others are sent (status 1).
A request that a producer sends in the seconds before its id's line may lose to that line.`,
		Example: `  bridge import pending.jsonl
  gunzip < pending.jsonl.gz | bridge import -`,
		Args: cobra.ExactArgs(1),
		RunE: operate(func(cmd *cobra.Command, args []string, d *deployment) error {
			input, err := openInput(cmd, args[0])
			if err != nil {
				return err
			}
			defer input.Close()
			if err := d.requireOwnStore(cmd.Context()); err != nil {
				return err
			}
			progress := newProgressLog(cmd)
			result, err := d.Import(cmd.Context(), input, admin.Import{
				Revive: revive, Waiting: progress.waiting,
				Progress: func(so admin.Imported) {
					if progress.isDue() {
						cmd.PrintErrf("Imported %s, at line %d\n", describeTally(so.Sent), so.Through)
					}
				},
				BadLine: func(number int, cause error) { cmd.PrintErrf("line %d: %s\n", number, terminalProse(cause.Error())) },
			})
			if errors.Is(err, admin.ErrOwnExport) {
				return withExitCode(exitUsage, fmt.Errorf("%w\nNothing was imported. To bring all of that back, add --revive", err))
			}
			if err != nil {
				err = orInterrupted(cmd, err)
			}
			if result != (admin.Imported{}) {
				_, printErr := io.WriteString(cmd.OutOrStdout(), describeImport(result))
				err = errors.Join(err, printErr)
			}
			if result.Bad > 0 {
				err = errors.Join(err, errors.New(counted(result.Bad, "bad line")+" not imported"))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&revive, "revive", false, "allow this deployment's own export, which brings back what it has delivered or cancelled since")
	return cmd
}

func describeImport(result admin.Imported) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Imported %s\n", describeTally(result.Sent))
	for _, fact := range []struct {
		count int
		what  string
	}{
		{result.Overdue, "Overdue, so delivered at once"},
		{result.Repeated, "Left out as imported already"},
		{result.Superseded, "Left out for the same or a later request here"},
		{result.Ended, "Left out as windows that have ended"},
	} {
		if fact.count > 0 {
			fmt.Fprintf(&text, "%s: %d\n", fact.what, fact.count)
		}
	}
	return text.String()
}

// openInput opens a file, or standard input for -.
func openInput(cmd *cobra.Command, name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, withExitCode(exitUsage, err)
	}
	return file, nil
}
