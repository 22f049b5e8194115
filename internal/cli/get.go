package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

func newGetCommand() *cobra.Command {
	var asJSON bool
	var id idArgument
	cmd := &cobra.Command{
		Use:               "get ID",
		Short:             "Show a pending schedule",
		Long:              "Show a pending schedule. The exit status is 3 if nothing is pending under the id, and 1 if a rebuild of Redis hides whether anything is.",
		Example:           "  bridge get order-42",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeIDs,
		RunE: operate(func(cmd *cobra.Command, args []string, d *deployment) error {
			id, err := id.read(args[0])
			if err != nil {
				return err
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
	id.addTo(cmd)
	return cmd
}

// idArgument reads an id, which may be any bytes.
type idArgument struct{ inBase64 bool }

func (a *idArgument) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.inBase64, "base64", false, "the id is in base64, as JSON gives one that is not UTF-8")
}

func (a *idArgument) read(text string) (string, error) {
	if !a.inBase64 {
		return text, nil
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", withExitCode(exitUsage, errors.New("the id is not base64"))
	}
	return string(decoded), nil
}

func writeSchedule(w io.Writer, s *admin.Schedule) error {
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
	out.fact("expire after", s.ExpireAfter)
	if len(s.Labels) > 0 {
		out.fact("labels", fmt.Sprintf("%q", s.Labels))
	}
	if s.FiresAt != s.Due {
		out.fact("fires", instantAndSpan(s.Now, s.FiresAt))
	}
	out.fact("last error", terminalProse(s.LastError))
	out.fact("requested", instantAndSpan(s.Now, s.RequestedAt))
	out.fact("source", s.Source)
	out.message(s.Key, s.Headers, s.Value)
	return out.Flush()
}
