package admin

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/delaybridge/delaybridge/internal/backup"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
)

// Tally counts the lines of an export by their kind.
type Tally struct{ Schedules, Letters, Windows, Policies int }

func (t *Tally) add(kind backup.Kind) {
	switch kind {
	case backup.KindLetter:
		t.Letters++
	case backup.KindWindow:
		t.Windows++
	case backup.KindPolicy:
		t.Policies++
	default:
		t.Schedules++
	}
}

// Export says how to export. Its functions must be set.
type Export struct {
	// AsIs takes what Redis holds, and asks Kafka nothing.
	AsIs bool
	// Waiting is called while intake has requests to read, and Progress after each line.
	Waiting  func(unread int64)
	Progress func(written Tally, pending int64)
	// Damaged is called for each entry that is left out because it cannot be decoded.
	Damaged func(id string, cause error)
}

// Export writes everything pending to out. After an error, the file has no end line.
func (a *Admin) Export(ctx context.Context, out io.Writer, options Export) (Tally, error) {
	shards, err := a.shardsToExport(ctx, options)
	if err != nil {
		return Tally{}, err
	}
	if slices.ContainsFunc(shards, func(s shard.Status) bool { return s.Sweeping }) {
		return Tally{}, errors.New("a cancel-all is still being carried out, so the file could hold what it has stopped; have an instance run, and export again")
	}
	job := exportJob{Export: options, shards: shards}
	for _, s := range shards {
		job.pending += s.Pending
	}
	if job.file, err = backup.NewWriter(out, backup.InstantAt(shards[0].Now), topicTags(shards)); err != nil {
		return Tally{}, err
	}

	// Policies come first, so that an import pauses a target before it has messages.
	policies, err := a.store.SyncPolicies(ctx, nil)
	if policies == nil && !options.AsIs {
		policies, err = a.policies(ctx)
	}
	for _, target := range slices.Sorted(maps.Keys(policies)) {
		if err == nil && policies[target].Restricts() {
			err = job.add(backup.PolicyItem(target, policies[target]))
		}
	}
	if err != nil {
		return Tally{}, err
	}

	// The walk keeps the order among messages that are due together, which the import then keeps. It
	// would miss a replacement that is due behind it, so those are left to the scan, which misses nothing.
	err = a.store.Walk(ctx, job.walked)
	for n := 0; err == nil && n < entry.Shards; n++ {
		err = a.store.Scan(ctx, n, func(page []shard.Raw) error { return job.scanned(n, page) })
	}
	if err == nil {
		err = a.checkUnbroken(ctx, shards)
	}
	if err == nil && job.unwalked > 0 {
		err = errors.New("some messages were not in their lanes, so the file lacks them; have an instance run for a few seconds, and export again")
	}
	if err == nil {
		err = job.file.End()
	}
	return job.written, err
}

func (a *Admin) shardsToExport(ctx context.Context, options Export) ([]shard.Status, error) {
	if options.AsIs {
		shards, err := a.store.Status(ctx)
		if shard.AnyRebuilding(shards) {
			return nil, ErrRebuilding // the lanes, by which it is read, are being made anew
		}
		return shards, err
	}
	logs, err := a.requestLogs(ctx)
	if err != nil {
		return nil, err
	}
	return a.catchUp(ctx, logs, options.Waiting)
}

// checkUnbroken goes by the owners' tokens, since a rebuild may have come and gone. A rebalance changes them too.
func (a *Admin) checkUnbroken(ctx context.Context, before []shard.Status) error {
	all := make([]int, entry.Shards)
	for n := range all {
		all[n] = n
	}
	a.store.Audit(ctx, all, 0) // no instance may be running to notice a lost key
	after, err := a.store.Status(ctx)
	for n := range after {
		if after[n].Rebuild != nil {
			return errors.New("data is missing from Redis, so the file may lack something; have an instance rebuild it, and export again")
		}
		if after[n].Owner != before[n].Owner || after[n].DamagedAt != before[n].DamagedAt {
			return errors.New("an instance started or stopped during the export, or Redis lost data, so the file may lack something; export again")
		}
	}
	return err
}

type exportJob struct {
	Export
	file    *backup.Writer
	shards  []shard.Status // at the start
	pending int64
	written Tally
	// unwalked is by how many the schedules from before the export that the scan met outnumber those of the walk.
	unwalked int
}

func (j *exportJob) walked(id string, e *entry.Stored, damage error) error {
	if damage == nil && j.isNew(entry.ShardOf(id), &e.Entry) {
		return nil
	}
	j.unwalked--
	return j.addEntry(id, e, damage)
}

func (j *exportJob) scanned(n int, page []shard.Raw) (err error) {
	var e entry.Stored
	for i := 0; err == nil && i < len(page); i++ {
		raw := &page[i]
		if e.DecodeOutline(raw.ID, raw.Data, raw.Route) != nil || e.Target == entry.NotesTarget {
			continue // the walk has named one that is damaged
		}
		if id, isWindow := entry.WindowOf(n, e.ID); isWindow && e.Timestamp > j.shards[n].Now {
			err = j.add(backup.WindowItem(id, e.Timestamp))
		} else if e.Kind == entry.Schedule && j.isNew(n, &e.Entry) {
			err = j.addEntry(raw.ID, &e, e.Decode(raw.ID, raw.Data, raw.Route))
		} else if e.Kind == entry.Schedule {
			j.unwalked++
		}
	}
	return err
}

// isNew reports whether the entry was stored after the export began.
func (j *exportJob) isNew(n int, e *entry.Entry) bool {
	return e.Offset >= j.shards[n].Checkpoints[e.Source].Offset
}

func (j *exportJob) addEntry(id string, e *entry.Stored, damage error) error {
	if damage != nil {
		j.Damaged(id, damage)
		return nil
	}
	return j.add(backup.ItemOf(&e.Entry))
}

func (j *exportJob) add(item backup.Item) error {
	j.written.add(item.Kind)
	j.Progress(j.written, j.pending)
	return j.file.Add(item)
}
