package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
)

func newDeadLettersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dead-letters",
		Short: "List, show, replay and dismiss what could not be delivered",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newLettersListCommand(), newLettersGetCommand(), newLettersReplayCommand(), newLettersDismissCommand())
	return cmd
}

func addLetterFilter(cmd *cobra.Command, filter *admin.LetterFilter) {
	cmd.Flags().StringVar(&filter.Code, "code", "", "only those with this error code")
	cmd.Flags().StringVar(&filter.ID, "id", "", "only those with this id")
	cmd.Flags().StringVar(&filter.Target, "target", "", "only those for this topic")
	cmd.Flags().StringVar(&filter.Reason, "reason", "", "only those whose reason holds this text")
	cmd.Flags().StringVar((*string)(&filter.State), "state", "", "only those that are open, replayed or dismissed")
	states := []cobra.Completion{string(admin.LetterOpen), string(admin.LetterReplayed), string(admin.LetterDismissed)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp)))
	codes := []cobra.Completion{
		string(delay.CodeMissingHeader), string(delay.CodeBadValue), string(delay.CodeUnknownHeader), string(delay.CodeConflict),
		string(delay.CodeOverLimit), string(delay.CodeTargetDenied), string(delay.CodeUndeliverable), string(delay.CodeExpired),
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("code", cobra.FixedCompletions(codes, cobra.ShellCompDirectiveNoFileComp)))
}

func newLettersListCommand() *cobra.Command {
	var filter admin.LetterFilter
	var flags listFlags
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List dead letters with their reasons, from the newest",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			out, headed := newTable(cmd.OutOrStdout()), false
			return flags.eachPage(cmd, "No dead letter matches.", func(cursor string, size int) (int, string, error) {
				page, err := d.Letters(cmd.Context(), filter, cursor, size)
				if err != nil || len(page.Letters) == 0 {
					return 0, page.Cursor, err
				}
				if flags.asJSON {
					return len(page.Letters), page.Cursor, writeJSONLines(cmd.OutOrStdout(), page.Letters...)
				}
				if !headed {
					out.row("LETTER", "AT", "ID", "CODE", "STATE", "REASON")
					headed = true
				}
				for _, l := range page.Letters {
					id := "-"
					if l.ID != nil {
						id = terminalText(l.ID)
					}
					out.row(letterName(l.LetterRef), l.At.String(), id, terminalProse(l.Code), string(l.State), terminalProse(l.Reason))
				}
				return len(page.Letters), page.Cursor, out.Flush()
			})
		}),
	}
	addLetterFilter(cmd, &filter)
	flags.addTo(cmd)
	return cmd
}

func newLettersGetCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "get PARTITION/OFFSET",
		Short:             "Show a dead letter with its key, headers and value",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, args []string, d *deployment) error {
			ref, err := parseLetterName(args[0])
			if err != nil {
				return err
			}
			letter, err := d.Letter(cmd.Context(), ref)
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSONLines(cmd.OutOrStdout(), letter)
			}
			return writeLetter(cmd.OutOrStdout(), &letter)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func writeLetter(w io.Writer, l *admin.Letter) error {
	out := newTable(w)
	out.fact("letter", letterName(l.LetterRef))
	out.fact("at", l.At.String())
	if out.fact("state", string(l.State)); l.HandledAt != 0 {
		out.fact("since", l.HandledAt.String())
	}
	out.message(l.Key, l.Headers, l.Value)
	return out.Flush()
}

func letterName(ref admin.LetterRef) string {
	return fmt.Sprintf("%d/%d", ref.Partition, ref.Offset)
}

func parseLetterName(name string) (admin.LetterRef, error) {
	partitionText, offsetText, _ := strings.Cut(name, "/")
	partition, partitionErr := strconv.ParseInt(partitionText, 10, 32)
	offset, offsetErr := strconv.ParseInt(offsetText, 10, 64)
	if partitionErr != nil || offsetErr != nil {
		return admin.LetterRef{}, withExitCode(exitUsage, fmt.Errorf("%q is not PARTITION/OFFSET, as dead-letters list shows it", name))
	}
	return admin.LetterRef{Partition: int32(partition), Offset: offset}, nil
}
