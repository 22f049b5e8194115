package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/operator"
)

type letterReplay struct {
	filter           operator.LetterFilter
	all, yes, asJSON bool
	set, unset       []string
}

func newLettersReplayCommand() *cobra.Command {
	var r letterReplay
	cmd := &cobra.Command{
		Use:   "replay [PARTITION/OFFSET...]",
		Short: "Send dead letters to the request topic again",
		Long: `Send dead letters to the request topic again: those named, or those that match the filters.

Each becomes a new request, so delay-for counts from now. A letter stays in its topic, and replaying it
twice delivers it twice. One that would be refused again is not sent, and the exit status is then 1.`,
		Example: `  bridge dead-letters replay 0/17 --set delay-for=30s
  bridge dead-letters replay --code undeliverable --target invoices --yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              operate(r.run),
	}
	addLetterFilter(cmd, &r.filter)
	cmd.Flags().BoolVar(&r.all, "all", false, "every dead letter")
	cmd.Flags().BoolVarP(&r.yes, "yes", "y", false, "replay what matches; without this it is only counted")
	cmd.Flags().StringArrayVar(&r.set, "set", nil, "correct a header, as `NAME=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&r.unset, "unset", nil, "remove the header of this `NAME` (repeatable)")
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print a JSON object for each letter")
	return cmd
}

func (r *letterReplay) run(cmd *cobra.Command, names []string, d *deployment) error {
	corrections, err := r.corrections()
	if err != nil {
		return err
	}
	refs, err := r.choose(cmd.Context(), names, d)
	if err != nil {
		return err
	}
	if len(refs) == 0 {
		cmd.PrintErrln("No dead letter matches.")
		return nil
	}
	if err := d.requireOwnStore(cmd.Context()); err != nil {
		return err
	}

	failed := 0
	for batch := range slices.Chunk(refs, operator.MaxReplay) {
		results, err := d.Replay(cmd.Context(), operator.Replay{Letters: batch, Headers: corrections})
		if err == nil && r.asJSON {
			err = writeJSONLines(cmd.OutOrStdout(), results...)
		}
		if err != nil {
			return err
		}
		for _, result := range results {
			outcome := "sent as " + result.Source
			if result.Error != nil {
				failed, outcome = failed+1, "not sent: "+terminalProse(result.Error.Message)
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

func (r *letterReplay) corrections() (headers []operator.Header, err error) {
	for _, pair := range r.set {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, withExitCode(exitUsage, fmt.Errorf("--set %q is not NAME=VALUE", pair))
		}
		headers = append(headers, operator.Header{Name: operator.Bytes(name), Value: operator.Bytes(value)})
	}
	for _, name := range r.unset {
		headers = append(headers, operator.Header{Name: operator.Bytes(name)})
	}
	return headers, nil
}

// choose returns the letters to replay. Those found by a filter come from the oldest.
func (r *letterReplay) choose(ctx context.Context, names []string, d *deployment) (refs []operator.LetterRef, err error) {
	if searching := r.all || r.filter != (operator.LetterFilter{}); searching == (len(names) > 0) {
		return nil, withExitCode(exitUsage, errors.New("either name letters, or choose them with --code, --id, --target or --all"))
	}
	for _, name := range names {
		ref, err := parseLetterName(name)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	if len(names) > 0 {
		return refs, nil
	}

	for page, more := (operator.LetterPage{}), true; more; more = page.Cursor != "" {
		if page, err = d.Letters(ctx, r.filter, page.Cursor, operator.MaxLimit); err != nil {
			return nil, err
		}
		for _, letter := range page.Letters {
			refs = append(refs, letter.LetterRef)
		}
	}
	if len(refs) > 0 && !r.yes {
		return nil, withExitCode(exitUsage, fmt.Errorf("this would replay %s, including any that were replayed before; add --yes to do so", counted(len(refs), "letter")))
	}
	slices.Reverse(refs)
	return refs, nil
}
