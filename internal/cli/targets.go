package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func newTargetsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "targets",
		Short: "Show what each target has pending and why it waits; pause, resume or limit one",
		Example: `  bridge targets
  bridge targets pause emails
  bridge targets limit emails 500`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			if err := d.requireOwnStore(cmd.Context()); err != nil {
				return err
			}
			found, err := d.Targets(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSONLines(cmd.OutOrStdout(), found.Targets...)
			case len(found.Targets) == 0:
				cmd.PrintErrln("No target has anything pending, a pause or a limit.")
				return nil
			}
			out := newTable(cmd.OutOrStdout())
			out.targets(found.Targets)
			return out.Flush()
		}),
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON, a line for each target")
	steer := func(use, short string, arguments int, change func(args []string) (admin.Steering, error)) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.ExactArgs(arguments), ValidArgsFunction: completeTargets,
			RunE: operate(func(cmd *cobra.Command, args []string, d *deployment) error {
				steering, err := change(args)
				if err != nil {
					return err
				}
				return steerTarget(cmd, d, args[0], steering, asJSON)
			}),
		}
	}
	setPaused := func(paused bool) func([]string) (admin.Steering, error) {
		return func([]string) (admin.Steering, error) { return admin.Steering{Paused: &paused}, nil }
	}
	cmd.AddCommand(
		steer("pause TOPIC", "Keep a target's messages waiting, in order, until it is resumed", 1, setPaused(true)),
		steer("resume TOPIC", "End a target's pause; its limit, if it has one, stays", 1, setPaused(false)),
		steer("limit TOPIC RATE", "Limit a target to RATE deliveries a second, such as 500, 30/m or none", 2, func(args []string) (admin.Steering, error) {
			limit, err := parseLimit(args[1])
			return admin.Steering{Rate: limit}, err
		}),
	)
	return cmd
}

func steerTarget(cmd *cobra.Command, d *deployment, target string, steering admin.Steering, asJSON bool) error {
	if err := d.requireOwnStore(cmd.Context()); err != nil {
		return err
	}
	steered, err := d.Steer(cmd.Context(), target, steering)
	if err != nil {
		return err
	}
	if asJSON {
		return writeJSONLines(cmd.OutOrStdout(), steered)
	}
	for _, warning := range steered.Warnings {
		cmd.PrintErrln("bridge: warning:", warning)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s; %d pending. Every instance obeys within 1 s.\n",
		target, cmp.Or(describePolicy(steered.Target), "not paused, no limit"), steered.Pending)
	return err
}

var secondsIn = map[string]float64{"": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}

func parseLimit(text string) (admin.Limit, error) {
	number, unit, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "/")
	if unit == "" && (number == "none" || number == "null" || number == "off") {
		return admin.Limit{Given: true}, nil
	}
	count, err := strconv.ParseFloat(number, 64)
	if err != nil || secondsIn[unit] == 0 {
		return admin.Limit{}, withExitCode(exitUsage, fmt.Errorf("%.64q is not a rate; write one such as 500, 500/s, 30/m or 100/h, or none for no limit", text))
	}
	return admin.Limit{Given: true, Rate: new(count / secondsIn[unit])}, nil
}

func describePolicy(t admin.Target) string {
	var parts []string
	if t.Paused {
		parts = append(parts, "paused")
	}
	if t.Rate != nil {
		parts = append(parts, fmt.Sprintf("limit %.6g/s", *t.Rate))
	}
	return strings.Join(parts, ", ")
}

func (t table) targets(targets []admin.Target) {
	t.row("TARGET", "PENDING", "OVERDUE", "LATE BY", "POLICY", "WAITING")
	for _, target := range targets {
		late, waiting := "-", string(cmp.Or(target.Waiting, "-"))
		if target.Waiting != "" {
			late = spellAge(target.Lateness)
		}
		if target.LastError != "" {
			waiting += ": " + terminalProse(target.LastError)
		}
		t.row(target.Target, fmt.Sprint(target.Pending), fmt.Sprint(target.Overdue), late, cmp.Or(describePolicy(target), "-"), waiting)
	}
}

func completeTargets(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	_ = operate(func(cmd *cobra.Command, _ []string, d *deployment) error { // with no answer, nothing is offered
		found, err := d.Targets(cmd.Context())
		for i := 0; len(args) == 0 && i < len(found.Targets); i++ {
			names = append(names, found.Targets[i].Target)
		}
		return err
	})(cmd, nil)
	return names, cobra.ShellCompDirectiveNoFileComp
}
