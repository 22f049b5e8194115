package delaystore

import (
	"context"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var vouchScript = loadScript("vouch", "lease")

// appendNotes appends the arguments that takeNotes takes.
func appendNotes(args []any, w *shard.Write) []any {
	if !w.Notes {
		return append(args, "", "", 0)
	}
	args = append(args, entry.NotesRoute.Ref, entry.NotesRoute.Name, 0)
	countAt := len(args) - 1
	for i := range w.Changes {
		if w.Changes[i].Quiet {
			args = append(args, i+1)
		}
	}
	args[countAt] = len(args) - 1 - countAt
	return args
}

// Vouch has to come between reading notes and writing their events. It moves the lease's Finishes on.
func (s *Store) Vouch(ctx context.Context, lease *shard.Lease, noteIDs []string) error {
	args := []any{lease.Owner, lease.Finishes}
	for i := range noteIDs {
		args = append(args, &noteIDs[i])
	}
	c := s.runOne(ctx, vouchScript, call{shard: lease.Shard, args: args})
	lease.Finishes = max(lease.Finishes, c.reply.int(1))
	return c.refusal(shard.ErrFenced)
}
