package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/operator"
)

func newStatsCommand() *cobra.Command {
	var asJSON, check bool
	cmd := &cobra.Command{
		Use:               "stats",
		Short:             "Show what is pending, whether delivery is late, and why",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			stats, err := d.Stats(cmd.Context())
			if err != nil {
				return err
			}
			// An emptied Redis is a state worth showing, so here the doubt is only a warning.
			if stats.Kafka != nil {
				if wrong, ok := errors.AsType[*operator.WrongStoreError](d.CheckStore(cmd.Context())); ok {
					stats.Warnings = append(stats.Warnings, fmt.Sprintf("These may not be the bridge's figures: %v. %s", wrong, wrongStoreAdvice))
				}
			}
			if asJSON {
				err = writeJSONLines(cmd.OutOrStdout(), stats)
			} else {
				err = writeStats(cmd.OutOrStdout(), &stats)
			}
			if err == nil && check && stats.State != operator.Delivering {
				return withExitCode(exitUnhealthy, fmt.Errorf("the state is %s", stats.State))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&check, "check", false, "exit with status 4 unless the state is delivering")
	return cmd
}

func writeStats(w io.Writer, s *operator.Stats) error {
	out := newTable(w)
	out.fact("state", fmt.Sprintf("%s: %s", s.State, terminalProse(s.Explanation)))
	for _, warning := range s.Warnings {
		out.fact("warning", terminalProse(warning))
	}
	out.fact("pending", fmt.Sprint(s.Pending))
	if s.NextDue != 0 {
		out.fact("next due", instantAndSpan(s.Now, s.NextDue))
	}
	if s.OldestOverdue > 0 {
		out.fact("late by", spellSpan(time.Duration(s.OldestOverdue)*time.Millisecond))
	}
	out.fact("retrying", fmt.Sprint(s.Retrying))
	out.fact("tombstones", fmt.Sprint(s.Tombstones))
	if s.Kafka != nil {
		out.fact("intake lag", fmt.Sprint(s.Kafka.Lag))
		out.fact("dead letters", fmt.Sprint(s.Kafka.DeadLetters))
	}

	if s.Pending > 0 {
		out.row("\nDUE", "PENDING")
		for _, due := range s.Due {
			out.row(dueRangeName(s.Now, due), fmt.Sprint(due.Count))
		}
		out.row("\nTARGET", "PENDING")
		for _, target := range s.Targets {
			out.row(target.Target, fmt.Sprint(target.Pending))
		}
	}
	if s.Kafka != nil && len(s.Kafka.Instances) > 0 {
		out.row("\nINSTANCE", "HOST", "PARTITIONS", "LAG")
		for _, in := range s.Kafka.Instances {
			out.row(terminalProse(in.ID), terminalProse(in.Host), fmt.Sprint(in.Partitions), fmt.Sprint(in.Lag))
		}
	}
	return out.Flush()
}

func dueRangeName(now operator.Instant, due operator.DueCount) string {
	switch {
	case due.From == 0:
		return "overdue"
	case due.To == 0:
		return "later"
	}
	return "up to " + spellSpan(due.To.Time().Sub(now.Time()))
}
