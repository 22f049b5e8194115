package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/entry"
)

func newStatsCommand() *cobra.Command {
	var asJSON, check bool
	cmd := &cobra.Command{
		Use:               "stats",
		Short:             "Show what is pending, whether delivery is late, and why",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) error {
			// An emptied Redis is a state worth showing, so here the doubt is only a warning. It is
			// sought beside the figures, so that a silent Kafka is waited for once.
			doubts := make(chan []string, 1)
			go func() { doubts <- d.storeWarnings(cmd.Context()) }()
			stats, err := d.Stats(cmd.Context())
			if err != nil {
				return err
			}
			stats.Warnings = append(stats.Warnings, <-doubts...)
			if asJSON {
				err = writeJSONLines(cmd.OutOrStdout(), stats)
			} else {
				err = writeStats(cmd.OutOrStdout(), &stats)
			}
			if err == nil && check && stats.State != admin.Delivering {
				return withExitCode(exitUnhealthy, fmt.Errorf("the state is %s", stats.State))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&check, "check", false, "exit with status 4 unless the state is delivering")
	return cmd
}

func writeStats(w io.Writer, s *admin.Stats) error {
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
	if l := s.Lateness; l != nil {
		out.fact("lateness", fmt.Sprintf("median %s and p99 %s, of %d deliveries in the last %s", spellMillis(l.P50), spellMillis(l.P99), l.Deliveries, spellAge(l.Period)))
	}
	out.fact("retrying", fmt.Sprint(s.Retrying))
	out.fact("tombstones", fmt.Sprint(s.Tombstones))
	out.fact("snapshots", describeSnapshots(s.Snapshots))
	out.fact("unsaved", describeUnsaved(s.Snapshots))
	if s.Kafka != nil {
		out.fact("intake lag", fmt.Sprint(s.Kafka.Lag))
		out.fact("dead letters", fmt.Sprint(s.Kafka.DeadLetters))
	}
	if open := s.OpenLetters; open != nil && (open.Count > 0 || open.Partial) {
		out.fact("open letters", describeOpenLetters(open))
	}

	if s.Pending > 0 {
		out.row("\nDUE", "PENDING")
		for _, due := range s.Due {
			out.row(dueRangeName(s.Now, due), fmt.Sprint(due.Count))
		}
	}
	if len(s.Targets) > 0 {
		out.row()
		out.targets(s.Targets)
	}
	if s.Kafka != nil && len(s.Kafka.Instances) > 0 {
		out.row("\nINSTANCE", "HOST", "PARTITIONS", "LAG")
		for _, in := range s.Kafka.Instances {
			out.row(terminalProse(in.ID), terminalProse(in.Host), fmt.Sprint(in.Partitions), fmt.Sprint(in.Lag))
		}
	}
	return out.Flush()
}

func describeOpenLetters(open *admin.OpenLetters) string {
	if open.Newest == nil {
		return "none among the newest; dead-letters list --state open looks at all"
	}
	count := fmt.Sprint(open.Count)
	if open.Partial {
		count = "at least " + count
	}
	return count + "; the newest: " + terminalProse(open.Newest.Reason)
}

func describeSnapshots(s admin.Snapshots) string {
	if s.ShardsWithout == entry.Shards {
		return "none"
	}
	text := "the oldest shard's is " + spellAge(s.OldestAge) + " old"
	if s.ShardsWithout > 0 {
		text += fmt.Sprintf(", and %d of %d shards have none", s.ShardsWithout, entry.Shards)
	}
	return text
}

func describeUnsaved(s admin.Snapshots) string {
	text := "nothing"
	if s.OldestUnsaved > 0 {
		text = "changes of the last " + spellAge(s.OldestUnsaved)
	}
	if s.Retention > 0 {
		text += "; requests are kept for " + spellAge(s.Retention)
	}
	return text
}

func dueRangeName(now admin.Instant, due admin.DueCount) string {
	switch {
	case due.From == 0:
		return "overdue"
	case due.To == 0:
		return "later"
	}
	return "up to " + spellSpan(due.To.Time().Sub(now.Time()))
}
