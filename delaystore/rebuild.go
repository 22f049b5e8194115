package delaystore

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

var (
	auditScript    = loadScript("audit", "counts", "lanes")
	distrustScript = loadScript("distrust", "counts")
	resetScript    = loadScript("reset", "steps", "counts", "frontier", "lanes")
	siftScript     = loadScript("sift", "steps", "counts", "frontier", "lanes", "routes", "labels", "changes")
	loadingScript  = loadScript("load", "steps", "counts", "frontier", "lanes", "routes", "labels", "versions", "changes")
	progressScript = loadScript("progress", "steps")
	openScript     = loadScript("open", "steps", "counts")
)

// Audit closes those of the shards that have lost a lane. With many lanes, each turn looks at some.
func (s *Store) Audit(ctx context.Context, shards []int, turn int) {
	calls := make([]call, len(shards))
	for i, n := range shards {
		calls[i] = call{shard: n, lanes: s.audited[n].get(), args: []any{turn}}
	}
	s.runDeclaring(ctx, auditScript, calls) // the shards' statuses show the result
	for _, c := range calls {
		s.audited[c.shard].setLast(c.lanes)
	}
}

// Distrust closes a shard until its owner has rebuilt it. Damaged says that it is not merely behind.
func (s *Store) Distrust(ctx context.Context, n int, damaged bool) error {
	return s.runOne(ctx, distrustScript, call{shard: n, args: []any{damaged}}).err
}

// Rebuilder takes a closed shard through its rebuild: Sift for all that it still holds, Load for all of the
// snapshot, and then Open. Each fails with ErrFenced once another rebuild has begun or more has been lost.
type Rebuilder struct {
	store *Store
	shard int
	token string
	steps int // that have succeeded
}

// Reset begins a rebuild from a snapshot's checkpoints and position in the journal, or from none. It leaves the entries without their members.
func (s *Store) Reset(ctx context.Context, n int, watched []shard.Watched, checkpoints map[entry.Source]shard.Checkpoint, journal shard.JournalPosition) (*Rebuilder, error) {
	r := &Rebuilder{store: s, shard: n, token: rand.Text()}
	args := []any{formatWatched(watched), journal.String()}
	for source, checkpoint := range checkpoints {
		args = append(args, source.String(), formatCheckpoint(checkpoint))
	}
	for ; ; args = nil {
		c, err := r.run(ctx, resetScript, call{lanes: []string{format1Pending, format1Retries}, args: args})
		if err != nil || !c.reply.bool(1) {
			return r, err
		}
	}
}

// Sift deletes some entries, and gives others their members back. Both are at most BatchLimit.
func (r *Rebuilder) Sift(ctx context.Context, gone []string, kept []shard.Change) error {
	args := []any{len(gone)}
	for i := range gone {
		args = append(args, &gone[i])
	}
	_, err := r.run(ctx, siftScript, r.store.changesCall(r.shard, args, kept))
	return err
}

// Load stores at most BatchLimit entries of the snapshot, after which the shard has got as far as progress.
func (r *Rebuilder) Load(ctx context.Context, changes []shard.Change, progress shard.Rebuild) error {
	_, err := r.run(ctx, loadingScript, r.store.changesCall(r.shard, []any{formatProgress(progress)}, changes))
	return err
}

// Note records the progress of loading. It works on a full Redis.
func (r *Rebuilder) Note(ctx context.Context, progress shard.Rebuild) error {
	_, err := r.run(ctx, progressScript, call{args: []any{formatProgress(progress)}})
	return err
}

// Open ends the rebuild. Intake goes on from the checkpoints.
func (r *Rebuilder) Open(ctx context.Context, saved shard.Saved) error {
	var snapshot string
	if saved.ID != "" {
		snapshot = saved.ID + " " + formatNumbers(saved.At)
	}
	_, err := r.run(ctx, openScript, call{args: []any{snapshot}})
	return err
}

func (r *Rebuilder) run(ctx context.Context, script *redis.Script, c call) (call, error) {
	c.shard, c.args = r.shard, append([]any{stepName(r.token, r.steps), stepName(r.token, r.steps+1)}, c.args...)
	calls := []call{c}
	r.store.runDeclaring(ctx, script, calls)
	err := calls[0].refusal(shard.ErrFenced)
	if err == nil {
		r.steps++
	}
	return calls[0], err
}

// stepName is empty before the first step.
func stepName(token string, step int) string {
	if step == 0 {
		return ""
	}
	return token + " " + strconv.Itoa(step)
}

func formatProgress(p shard.Rebuild) string {
	if p.Blocked {
		return formatNumbers(p.Loaded, p.Total, 1)
	}
	return formatNumbers(p.Loaded, p.Total)
}
