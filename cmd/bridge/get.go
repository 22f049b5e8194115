package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/operator"
)

func newGetCommand() *cobra.Command {
	var asJSON, inBase64 bool
	cmd := &cobra.Command{
		Use:               "get ID",
		Short:             "Show a pending schedule",
		Long:              "Show a pending schedule. The exit status is 3 if nothing is pending under the id.",
		Example:           "  bridge get order-42",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs,
		RunE: operate(func(cmd *cobra.Command, args []string, d *deployment) error {
			id := args[0]
			if inBase64 {
				decoded, err := base64.StdEncoding.DecodeString(id)
				if err != nil {
					return withExitCode(exitUsage, errors.New("the id is not base64"))
				}
				id = string(decoded)
			}
			if err := d.requireOwnStore(cmd.Context()); err != nil {
				return err
			}
			schedule, err := d.Get(cmd.Context(), id)
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSONLines(cmd.OutOrStdout(), schedule)
			}
			return writeSchedule(cmd.OutOrStdout(), &schedule)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&inBase64, "base64", false, "the id is in base64, as JSON gives one that is not UTF-8")
	return cmd
}

func writeSchedule(w io.Writer, s *operator.Schedule) error {
	out := newTable(w)
	out.fact("id", terminalText(s.ID))
	out.fact("target", s.Target)
	if s.Partition != nil {
		out.fact("partition", fmt.Sprint(*s.Partition))
	}
	out.fact("kind", kindOf(&s.Summary))
	name := "due"
	for _, due := range s.Next {
		out.fact(name, instantAndSpan(s.Now, due))
		name = ""
	}
	if s.Loop != nil && s.Loop.End != 0 {
		out.fact("ends", instantAndSpan(s.Now, s.Loop.End))
	}
	out.fact("jitter", s.Jitter)
	if s.FiresAt != s.Due {
		out.fact("fires", instantAndSpan(s.Now, s.FiresAt))
	}
	out.fact("last error", terminalProse(s.LastError))
	out.fact("requested", instantAndSpan(s.Now, s.RequestedAt))
	out.fact("source", s.Source)
	out.message(s.Key, s.Headers, s.Value)
	return out.Flush()
}
