package admin

import (
	"context"
	"slices"
)

// Dismissal names dead letters that need nothing more.
type Dismissal struct {
	Letters []LetterRef `json:"letters"`
}

// Dismissed is one letter after a dismissal: it has either a State or an Error.
type Dismissed struct {
	LetterRef
	State LetterState `json:"state,omitempty"`
	Error *Error      `json:"error,omitempty"`
}

// Dismiss marks the letters that are open, and returns results in the order asked. It is safe to repeat.
func (a *Admin) Dismiss(ctx context.Context, d Dismissal) ([]Dismissed, error) {
	var letters []*LetterSummary
	err := a.withLetters(ctx, d.Letters, func(log *topicLog, refs []LetterRef) error {
		if err := a.handled.Open(ctx); err != nil {
			return explainStateTopic(err)
		}
		if err := a.readLetters(ctx, log, refs, func(l Letter) { letters = append(letters, new(l.LetterSummary)) }); err != nil {
			return err
		}
		return a.withLettersLocked(ctx, func() error {
			if err := a.fillStates(ctx, letters, true); err != nil {
				return err
			}
			return a.record(ctx, log, slices.DeleteFunc(slices.Clone(letters), func(l *LetterSummary) bool { return l.State != LetterOpen }), LetterDismissed, lockedPatience)
		})
	})
	if err != nil {
		return nil, err
	}
	results := make([]Dismissed, len(d.Letters))
	for i, ref := range d.Letters {
		if at, found := slices.BinarySearchFunc(letters, ref, func(l *LetterSummary, ref LetterRef) int { return l.compare(ref) }); found {
			results[i] = Dismissed{LetterRef: ref, State: letters[at].State}
		} else {
			results[i] = Dismissed{LetterRef: ref, Error: Explain(noSuchLetter(ref))}
		}
	}
	return results, nil
}
