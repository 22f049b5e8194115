package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

// listFlags are those of every command that lists.
type listFlags struct {
	limit  uint
	asJSON bool
}

func (f *listFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().UintVarP(&f.limit, "limit", "n", admin.DefaultLimit, "the most to list; 0 lists all")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print a JSON object on each line")
}

func (f *listFlags) most() int {
	if f.limit == 0 {
		return math.MaxInt
	}
	return int(min(f.limit, math.MaxInt))
}

// eachPage calls fetch, which returns how many it got and its cursor, until the limit or the end is reached.
func (f *listFlags) eachPage(cmd *cobra.Command, nothing string, fetch func(cursor string, size int) (int, string, error)) error {
	limit, listed, cursor := f.most(), 0, ""
	for more := true; more && listed < limit; more = cursor != "" {
		got, next, err := fetch(cursor, min(limit-listed, admin.MaxLimit))
		if err != nil {
			return err
		}
		listed, cursor = listed+got, next
	}
	switch {
	case cursor != "":
		cmd.PrintErrf("There may be more than these %d; --limit 0 lists all.\n", listed)
	case listed == 0 && !f.asJSON:
		cmd.PrintErrln(nothing)
	}
	return nil
}

func newListCommand() *cobra.Command {
	var filter admin.Filter
	var flags listFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List pending schedules, by the time that they fire",
		Example: `  bridge list --target order-timeouts --to 1h
  bridge list --id-prefix order- --limit 0 --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			if cmd.Flags().Changed("label") && filter.Label == "" {
				return withExitCode(exitUsage, errors.New("the label is empty; give one, or leave --label out"))
			}
			if err := d.requireOwnStore(cmd.Context()); err != nil {
				return err
			}
			out, headed := newTable(cmd.OutOrStdout()), false
			return flags.eachPage(cmd, "No pending schedule matches.", func(cursor string, size int) (int, string, error) {
				page, err := d.List(cmd.Context(), filter, cursor, size)
				if err != nil || len(page.Schedules) == 0 {
					return 0, page.Cursor, err
				}
				if flags.asJSON {
					return len(page.Schedules), page.Cursor, writeJSONLines(cmd.OutOrStdout(), page.Schedules...)
				}
				if !headed {
					out.row("FIRES", "WHEN", "ID", "TARGET", "KIND")
					headed = true
				}
				for _, s := range page.Schedules {
					out.row(s.FiresAt.String(), fromNow(page.Now, s.FiresAt), terminalText(s.ID), s.Target, kindOf(&s))
				}
				return len(page.Schedules), page.Cursor, out.Flush()
			})
		}),
	}
	cmd.Flags().StringVar(&filter.Target, "target", "", "only those for this topic")
	cmd.Flags().StringVar(&filter.IDPrefix, "id-prefix", "", "only those whose id starts with this")
	cmd.Flags().StringVar(&filter.Label, "label", "", "only those with this label, in the order of their arrival")
	cmd.Flags().StringVar(&filter.From, "from", "", "only those that fire at or after this: an instant, now, or a duration from now")
	cmd.Flags().StringVar(&filter.To, "to", "", "only those that fire before this")
	flags.addTo(cmd)
	return cmd
}

func kindOf(s *admin.Summary) string {
	kind := "once"
	switch {
	case s.DeadLetter:
		kind = "dead letter"
	case s.Loop != nil:
		kind = "run " + strconv.FormatInt(s.Run, 10)
		if s.Loop.Times > 0 {
			kind += fmt.Sprintf(" of %d", s.Loop.Times)
		}
		kind += ", " + terminalProse(s.Loop.Description)
	}
	if s.LastError != "" {
		kind += ", retrying"
	}
	return kind
}
