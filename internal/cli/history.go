package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/admin"
)

func newHistoryCommand() *cobra.Command {
	var flags listFlags
	var id idArgument
	var cursor string
	var all bool
	cmd := &cobra.Command{
		Use:   "history ID",
		Short: "Show what has happened to an id, from the newest",
		Long: `Show the events of an id, from the newest: deliveries, dead letters, cancels and replacements.

It looks back for at most 2 s, and says how to go on if there is more to search. The exit status is
3 if it has searched all that Kafka retains, and found nothing.`,
		Example:           "  bridge history order-42",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs,
		RunE: operate(func(cmd *cobra.Command, args []string, d *deployment) error {
			id, err := id.read(args[0])
			if err != nil {
				return err
			}
			if all && !cmd.Flags().Changed("limit") {
				flags.limit = 0
			}
			search := historySearch{cmd: cmd, asJSON: flags.asJSON, out: newTable(cmd.OutOrStdout())}
			page := admin.History{Cursor: cursor}
			for more := true; more; {
				size := min(flags.most()-search.shown, admin.MaxLimit)
				if page, err = d.History(cmd.Context(), id, page.Cursor, size); err == nil {
					err = search.show(&page)
				}
				if err != nil {
					return err
				}
				more = page.Cursor != "" && search.shown < flags.most() && (all || len(page.Events) == size)
			}
			if page.Cursor != "" {
				cmd.PrintErrf("Looked back to %s. For older events, add --cursor %s or --all.\n", page.Since, page.Cursor)
			} else if search.shown == 0 && cursor == "" {
				return withExitCode(exitNotFound, fmt.Errorf("%.256q has no events: it may be pending, unknown, or older than those that Kafka retains", id))
			}
			return nil
		}),
	}
	flags.addTo(cmd)
	id.addTo(cmd)
	cmd.Flags().StringVar(&cursor, "cursor", "", "go on from where an earlier search ended")
	cmd.Flags().BoolVar(&all, "all", false, "search all that Kafka retains, however long that takes")
	return cmd
}

type historySearch struct {
	cmd    *cobra.Command
	asJSON bool
	out    table
	shown  int
	warned []string
}

func (s *historySearch) show(page *admin.History) error {
	for _, warning := range page.Warnings {
		if !slices.Contains(s.warned, warning) {
			s.warned = append(s.warned, warning)
			s.cmd.PrintErrln("bridge: warning:", terminalProse(warning))
		}
	}
	first := s.shown == 0
	if s.shown += len(page.Events); s.asJSON {
		return writeJSONLines(s.cmd.OutOrStdout(), page.Events...)
	}
	if first && s.shown > 0 {
		s.out.row("AT", "EVENT", "DETAILS")
	}
	for _, e := range page.Events {
		s.out.row(e.At.String(), terminalProse(string(e.Kind)), terminalProse(describeEvent(&e)))
	}
	return s.out.Flush()
}

func describeEvent(e *admin.Event) string {
	var facts []string
	add := func(wanted bool, fact string) {
		if wanted {
			facts = append(facts, fact)
		}
	}
	add(e.Code != "", string(e.Code))
	add(e.Record != "", "as "+e.Record)
	add(e.Cause != "", "caused by "+e.Cause)
	add(e.Target != "" && e.Kind != delay.EventDelivered, "for "+e.Target)
	add(e.Due != 0, "due "+e.Due.String())
	add(e.Run > 1, fmt.Sprint("run ", e.Run))
	add(e.Source != "" && e.Source != e.Cause, "scheduled by "+e.Source)
	return strings.Join(facts, ", ")
}
