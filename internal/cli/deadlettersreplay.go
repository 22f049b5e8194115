package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

type letterReplay struct {
	letterChoice
	skipReplayed bool
	set, unset   []string
}

func newLettersReplayCommand() *cobra.Command {
	var r letterReplay
	cmd := &cobra.Command{
		Use:   "replay [PARTITION/OFFSET...]",
		Short: "Send dead letters to the request topic again",
		Long: `Send dead letters to the request topic again: those named, or those that match the filters.

Each becomes a new request, so delay-for counts from now. A letter stays in its topic, marked as
replayed. Replaying it twice delivers it twice, unless --skip-replayed is given. One that would be
refused again, or would undo a later request, is not sent, and the exit status is then 1.`,
		Example: `  bridge dead-letters replay 0/17 --set delay-for=30s
  bridge dead-letters replay --code undeliverable --target invoices --skip-replayed --yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              operate(r.run),
	}
	r.addTo(cmd)
	cmd.Flags().BoolVar(&r.skipReplayed, "skip-replayed", false, "leave out the letters that are replayed or dismissed, which makes it safe to repeat")
	cmd.Flags().StringArrayVar(&r.set, "set", nil, "correct a header, as `NAME=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&r.unset, "unset", nil, "remove the header of this `NAME` (repeatable)")
	return cmd
}

func (r *letterReplay) run(cmd *cobra.Command, names []string, d *deployment) error {
	corrections, err := r.corrections()
	if err != nil {
		return err
	}
	action := "replay %s, including any that were replayed before"
	if r.skipReplayed || r.filter.State == admin.LetterOpen {
		action = "replay %s"
	}
	refs, err := r.choose(cmd, names, d, action, r.skipReplayed)
	if err != nil || len(refs) == 0 {
		return err
	}

	failed := 0
	for batch := range slices.Chunk(refs, admin.MaxLetters) {
		results, err := d.Replay(cmd.Context(), admin.Replay{Letters: batch, Headers: corrections, SkipReplayed: r.skipReplayed})
		if err == nil && r.asJSON {
			err = writeJSONLines(cmd.OutOrStdout(), results...)
		}
		if err != nil {
			return err
		}
		for _, result := range results {
			outcome := "sent as " + result.Source
			switch {
			case result.Error != nil && result.Error.Code == admin.CodeUnavailable:
				failed, outcome = failed+1, "failed: "+terminalProse(result.Error.Message)
			case result.Error != nil:
				failed, outcome = failed+1, "not sent: "+terminalProse(result.Error.Message)
			case result.Skipped:
				outcome = "skipped: it is " + string(result.State)
			case result.Warning != "":
				cmd.PrintErrf("bridge: warning: %s: %s\n", letterName(result.LetterRef), terminalProse(result.Warning))
			}
			if !r.asJSON {
				fmt.Fprintln(cmd.OutOrStdout(), letterName(result.LetterRef), outcome)
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s not sent", failed, counted(len(refs), "letter"))
	}
	return nil
}

func (r *letterReplay) corrections() (headers []admin.Header, err error) {
	for _, pair := range r.set {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, withExitCode(exitUsage, fmt.Errorf("--set %q is not NAME=VALUE", pair))
		}
		headers = append(headers, admin.Header{Name: admin.Bytes(name), Value: admin.Bytes(value)})
	}
	for _, name := range r.unset {
		headers = append(headers, admin.Header{Name: admin.Bytes(name)})
	}
	return headers, nil
}
