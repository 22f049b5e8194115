package admin

import (
	"context"

	"github.com/delaybridge/delaybridge/delay"
)

// Cancel sends a cancel. The id need not be pending, since its request may still be unread; unless
// a revision is given, which must be that of the pending schedule.
func (a *Admin) Cancel(ctx context.Context, id, revision string) (Receipt, error) {
	message, err := delay.Message{ID: id, Key: []byte(id)}.Cancel()
	if err == nil && revision != "" {
		_, err = a.unchanged(ctx, id, revision)
	}
	if err != nil {
		return Receipt{}, err
	}
	return a.send(ctx, message)
}

// ErrEmptyRevision keeps an unset variable in a script from making a cancel unconditional.
var ErrEmptyRevision = refuse(CodeBadRequest, "the revision is empty; give one, or leave it out; nothing was cancelled")
