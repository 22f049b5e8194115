package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delaybridge/delaybridge/internal/admin"
)

// letterChoice is the flags of a command that acts on dead letters.
type letterChoice struct {
	filter           admin.LetterFilter
	all, yes, asJSON bool
}

func (c *letterChoice) addTo(cmd *cobra.Command) {
	addLetterFilter(cmd, &c.filter)
	cmd.Flags().BoolVar(&c.all, "all", false, "every dead letter")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "act on what matches; without this it is only counted")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print a JSON object for each letter")
}

// choose returns the letters that are named, or those that match, from the oldest. The action has a %s for their number.
func (c *letterChoice) choose(cmd *cobra.Command, names []string, d *deployment, action string, onlyOpen bool) (refs []admin.LetterRef, err error) {
	if searching := c.all || c.filter != (admin.LetterFilter{}); searching == (len(names) > 0) {
		return nil, withExitCode(exitUsage, errors.New("either name letters, or choose them with --code, --id, --target, --reason, --state or --all"))
	}
	for _, name := range names {
		ref, err := parseLetterName(name)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	if len(names) == 0 {
		if refs, err = c.search(cmd, d, onlyOpen); err != nil {
			return nil, err
		}
	}
	switch {
	case len(refs) == 0:
		cmd.PrintErrln("No dead letter matches.")
		return nil, nil
	case len(names) == 0 && !c.yes:
		return nil, withExitCode(exitUsage, fmt.Errorf("this would "+action+"; add --yes to do so", counted(len(refs), "letter")))
	}
	return refs, d.requireOwnStore(cmd.Context())
}

func (c *letterChoice) search(cmd *cobra.Command, d *deployment, onlyOpen bool) (refs []admin.LetterRef, err error) {
	filter := c.filter
	if onlyOpen && filter.State == "" {
		filter.State = admin.LetterOpen
	}
	for page, more := (admin.LetterPage{}), true; more; more = page.Cursor != "" {
		if page, err = d.Letters(cmd.Context(), filter, page.Cursor, admin.MaxLimit); err != nil {
			return nil, err
		}
		for _, letter := range page.Letters {
			refs = append(refs, letter.LetterRef)
		}
	}
	slices.Reverse(refs)
	return refs, nil
}
