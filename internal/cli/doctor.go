package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin/doctor"
)

func newDoctorCommand() *cobra.Command {
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check Kafka, Redis and the clocks, and say how to fix what is wrong",
		Long: `Check connections, permissions, topic settings, Redis's persistence and eviction, and the clocks.

It changes nothing. Give it the bridge's own BRIDGE_* settings, so that it has the same users. The
exit status is 4 if a check fails.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: operate(func(cmd *cobra.Command, _ []string, d *deployment) (err error) {
			findings := doctor.Examine(cmd.Context(), d.settings, d.store, d.kafka, d.isDev)
			if asJSON {
				err = writeJSONLines(cmd.OutOrStdout(), findings...)
			} else {
				err = writeFindings(cmd.OutOrStdout(), findings)
			}
			levels := make(map[doctor.Level]int)
			for _, finding := range findings {
				levels[finding.Level]++
			}
			if err == nil && (levels[doctor.Failure] > 0 || strict && levels[doctor.Warning] > 0) {
				return withExitCode(exitUnhealthy, fmt.Errorf("%s, %s", counted(levels[doctor.Failure], "failure"), counted(levels[doctor.Warning], "warning")))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object for each finding")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with status 4 on a warning too")
	return cmd
}

func writeFindings(w io.Writer, findings []doctor.Finding) error {
	out := newTable(w)
	for _, finding := range findings {
		out.row(string(finding.Level), finding.Check, terminalProse(finding.Detail))
		if finding.Fix != "" {
			out.row("", "", "-> "+terminalProse(finding.Fix))
		}
	}
	return out.Flush()
}
