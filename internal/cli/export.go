package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func newExportCommand() *cobra.Command {
	var asIs bool
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write everything pending to standard output, for a backup or a move",
		Long: `Write everything pending to standard output, as JSON Lines that bridge import reads.

It first waits until the requests that Kafka has are stored, and refuses while Redis is being
rebuilt. It changes nothing. The file holds the messages themselves, unencrypted. What is sent,
cancelled or due meanwhile may or may not show. If an instance starts or stops meanwhile, the status
is 1 and the file lacks its last line.`,
		Example: `  bridge export > pending.jsonl
  bridge export | gzip > pending.jsonl.gz`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			if err := d.requireOwnStore(cmd.Context()); err != nil {
				return err
			}
			progress, damaged := newProgressLog(cmd), 0
			written, err := d.Export(cmd.Context(), cmd.OutOrStdout(), admin.Export{
				AsIs: asIs, Waiting: progress.waiting,
				Progress: func(written admin.Tally, pending int64) {
					if progress.isDue() {
						cmd.PrintErrf("Exported %d of about %d\n", written.Schedules+written.Letters, pending)
					}
				},
				Damaged: func(id string, cause error) {
					damaged++
					cmd.PrintErrf("%q is left out: %v\n", id, cause)
				},
			})
			if err != nil {
				return fmt.Errorf("%w\nThe output is not a whole export", orInterrupted(cmd, err))
			}
			cmd.PrintErrf("Exported %s\n", describeTally(written))
			if damaged > 0 {
				return errors.New(counted(damaged, "damaged schedule") + " left out")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asIs, "as-is", false, "take what Redis holds without waiting for intake, as when Kafka is lost")
	return cmd
}

func describeTally(t admin.Tally) string {
	text := counted(t.Schedules, "schedule")
	if t.Letters > 0 {
		text += ", " + counted(t.Letters, "dead letter")
	}
	if t.Windows > 0 {
		text += ", " + counted(t.Windows, "window")
	}
	if t.Policies > 0 {
		text += ", and the pause or limit of " + counted(t.Policies, "target")
	}
	return text
}

func orInterrupted(cmd *cobra.Command, err error) error {
	if cmd.Context().Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// A progressLog spaces the lines by which a long command shows that it is at work.
type progressLog struct {
	cmd  *cobra.Command
	last time.Time
}

func newProgressLog(cmd *cobra.Command) *progressLog { return &progressLog{cmd, time.Now()} }

func (p *progressLog) isDue() bool {
	if time.Since(p.last) < fileProgressEvery {
		return false
	}
	p.last = time.Now()
	return true
}

func (p *progressLog) waiting(unread int64) {
	if p.isDue() {
		p.cmd.PrintErrf("Waiting for intake, with %s unread\n", counted(int(unread), "request"))
	}
}
