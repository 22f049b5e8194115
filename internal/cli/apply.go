package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

type applyFlags struct {
	label                 string
	prune, dryRun, asJSON bool
}

func newApplyCommand() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:   "apply FILE --label LABEL",
		Short: "Make the schedules that have a label match a file",
		Long: `Make the schedules that have a label match a file, such as one that is kept in Git.

The file is JSON Lines or CSV, as for send --file, and - is standard input. Each line needs an id,
and gets the label. New and changed lines are sent as ensures, so nothing fires for the past.
Unchanged ones are left alone. With --prune, a schedule that has the label and no line is cancelled.

It prints add, change or remove for each difference, extra for what --prune would remove, and over
for a line whose times are all past. An id that lacks the label is taken over.

A bad line is reported and the others are applied (status 1). A file with a bad line, or an empty
one, prunes nothing. A bridge must be running if any request is unread.`,
		Example: `  bridge apply crons.jsonl --label app:billing --prune --dry-run
  bridge apply crons.jsonl --label app:billing --prune`,
		Args: cobra.ExactArgs(1),
		RunE: operate(f.run),
	}
	cmd.Flags().StringVar(&f.label, "label", "", "the `label` that marks the file's schedules")
	cmd.Flags().BoolVar(&f.prune, "prune", false, "cancel the schedules that have the label and are not in the file")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would be done, and send nothing")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print a JSON object for each line and each schedule")
	cobra.CheckErr(cmd.MarkFlagRequired("label"))
	return cmd
}

func (f *applyFlags) run(cmd *cobra.Command, args []string, d *deployment) error {
	file, err := openInput(cmd, args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	if err := d.requireOwnStore(cmd.Context()); err != nil {
		return err
	}
	plan, err := d.PlanApply(cmd.Context(), file, f.label, f.prune, newProgressLog(cmd).waiting)
	if err != nil {
		return err
	}
	if !f.dryRun {
		d.Apply(cmd.Context(), &plan)
	}
	if f.asJSON {
		err = writeJSONLines(cmd.OutOrStdout(), plan.Steps...)
	} else {
		err = f.writeSteps(cmd, plan.Steps)
	}

	failed := 0
	for _, step := range plan.Steps {
		if step.Error != nil {
			failed++
		} else if step.Warning != "" {
			cmd.PrintErrf("bridge: warning: %s: %s\n", terminalText(step.ID), terminalProse(step.Warning))
		}
	}
	if failed > 0 {
		err = errors.Join(err, fmt.Errorf("%s could not be applied", counted(failed, "schedule")))
	}
	if plan.Unpruned != "" {
		err = errors.Join(err, errors.New("nothing is pruned, since "+plan.Unpruned))
	}
	return err
}

func (f *applyFlags) writeSteps(cmd *cobra.Command, steps []admin.Step) error {
	out, counts := newTable(cmd.OutOrStdout()), make(map[admin.Verb]int)
	for _, step := range steps {
		switch {
		case step.Verb == admin.Bad:
			cmd.PrintErrf("line %d: %s\n", step.Line, terminalProse(step.Error.Message))
		case step.Error != nil:
			cmd.PrintErrf("%s %s: not sent: %s\n", step.Verb, terminalText(step.ID), terminalProse(step.Error.Message))
		case step.Verb != admin.Unchanged:
			out.row(string(step.Verb), terminalText(step.ID), describeStep(&step))
			fallthrough
		default:
			counts[step.Verb]++
		}
	}
	summary := "Added %d, changed %d and removed %d; %d unchanged.\n"
	if f.dryRun {
		summary = "Would add %d, change %d and remove %d; %d unchanged.\n"
	}
	fmt.Fprintf(out, summary, counts[admin.Add], counts[admin.Change], counts[admin.Remove], counts[admin.Unchanged])
	return out.Flush()
}

func describeStep(step *admin.Step) string {
	switch {
	case step.Verb == admin.Add:
		return "first due " + step.Due.String()
	case step.Verb == admin.Change:
		return fmt.Sprintf("its %s; next due %s", strings.Join(step.Differences, ", "), step.Due)
	case step.Verb == admin.Extra:
		return "not in the file, and kept"
	case step.Line == 0:
		return "not in the file"
	}
	return fmt.Sprintf("line %d has no occurrence left", step.Line)
}
