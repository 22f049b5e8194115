package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/backup"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/parse/files"
	"github.com/delaybridge/delaybridge/internal/parse/resume"
)

// importStride is about half of the most lines by which an import runs ahead of intake. A backlog
// would hold up the deployment's deliveries, and hide its producers' latest requests from the import.
const importStride = 25_000

// ErrOwnExport means that a file came from the deployment that was to import it.
var ErrOwnExport = errors.New("this file was exported from this deployment, so what is in it and no longer pending has been delivered or cancelled, unless it was lost")

// Import says how to import. Its functions must be set.
type Import struct {
	// Revive allows a file that this deployment exported.
	Revive bool
	// Waiting is called while intake has requests to read at the start, and Progress after each batch of lines.
	Waiting  func(unread int64)
	Progress func(Imported)
	BadLine  func(number int, cause error)
}

// Imported says what became of a file's lines.
type Imported struct {
	Sent Tally
	// Overdue is how many of the schedules that were sent go at once.
	Overdue int
	// Repeated lines were imported within a day. Superseded ones have the same or a later request
	// here. Ended ones are windows that are no longer open.
	Repeated, Superseded, Ended, Bad int
	// Through is the last line that has been dealt with.
	Through int
}

// Import writes a request for each line of an export. It is safe to run again after any error.
func (a *Admin) Import(ctx context.Context, input io.Reader, options Import) (Imported, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	batches := files.ReadAhead(ctx, backup.Read(input))
	job := importJob{Admin: a, options: options}
	for {
		select {
		case batch, more := <-batches:
			if !more {
				return job.Imported, ctx.Err()
			}
			if err := cmp.Or(job.take(ctx, batch.Lines), batch.Err); err != nil {
				return job.Imported, err
			}
		case <-ctx.Done():
			return job.Imported, ctx.Err()
		}
	}
}

type importJob struct {
	*Admin
	Imported
	options    Import
	writer     *kafkaio.Publisher
	partitions []int
	// logs are the request topics as they were after line pacedAt.
	logs    []topicLog
	pacedAt int
}

// importLine is a good line and its request.
type importLine struct {
	backup.Line
	record  kafka.Message
	skipped bool
}

func (j *importJob) take(ctx context.Context, batch []backup.Line) error {
	if len(batch) == 0 {
		return nil
	}
	if head := batch[0].Head; head != nil {
		if err := j.begin(ctx, head); err != nil {
			return err
		}
	}
	if err := j.applyPolicies(ctx, batch); err != nil {
		return err
	}
	now := time.Now()
	lines, err := j.sift(ctx, j.admit(batch, now), now)
	if err == nil {
		err = j.write(ctx, lines, now)
	}
	if err != nil {
		return err
	}
	j.Through = batch[len(batch)-1].Number
	j.options.Progress(j.Imported)
	return j.pace(ctx)
}

func (j *importJob) begin(ctx context.Context, head *backup.Head) (err error) {
	if j.logs, err = j.requestLogs(ctx); err != nil {
		return err
	}
	shards, err := j.catchUp(ctx, j.logs, j.options.Waiting)
	if err != nil {
		return err
	}
	if !j.options.Revive && slices.ContainsFunc(topicTags(shards), func(tag string) bool { return slices.Contains(head.Topics, tag) }) {
		return ErrOwnExport
	}
	j.writer = j.kafka.NewPublisher(kafkaio.PublisherOptions{Compression: j.settings.Compression})
	j.partitions, err = j.writablePartitions(ctx, j.settings.RequestTopics[0])
	return err
}

// pace waits only for the stride before the last, so that intake is never idle.
func (j *importJob) pace(ctx context.Context) (err error) {
	if j.Through < j.pacedAt+importStride {
		return nil
	}
	if _, err = j.catchUp(ctx, j.logs, func(int64) {}); err == nil {
		j.pacedAt = j.Through
		j.logs, err = j.requestLogs(ctx)
	}
	return err
}

// admit names the lines that intake would refuse, and returns the others.
func (j *importJob) admit(batch []backup.Line, now time.Time) []importLine {
	lines := make([]importLine, 0, len(batch))
	for _, line := range batch {
		if isPolicy(line) {
			continue
		}
		var record kafka.Message
		if line.Item != nil {
			record, line.Err = j.requestFor(line.Item, now)
		}
		switch {
		case line.Err != nil:
			j.refuse(line.Number, line.Err)
		case line.Item == nil:
		case line.Item.Kind == backup.KindWindow && line.Item.Until.Millis() <= now.UnixMilli():
			j.Ended++
		default:
			lines = append(lines, importLine{Line: line, record: record})
		}
	}
	return lines
}

func (j *importJob) requestFor(item *backup.Item, now time.Time) (kafka.Message, error) {
	m, err := item.Request()
	if err != nil {
		return m, err
	}
	if _, err = Check(j.settings, m, now); errors.Is(err, errNoSchedule) {
		err = nil
	}
	return m, err
}

// sift keeps an import from overriding what is newer here. Intake cannot judge that, since a
// rebuild would have to decide the same without knowing what had been delivered by then.
func (j *importJob) sift(ctx context.Context, lines []importLine, now time.Time) ([]importLine, error) {
	wanted := make([]delaystore.Wanted, 0, 2*len(lines))
	for _, line := range lines {
		id, origin := string(line.Item.ID), resume.Origin{Source: line.Item.Source, Requested: line.Item.Requested.Millis()}
		n := entry.ShardOf(id)
		wanted = append(wanted, delaystore.Wanted{Shard: n, ID: id}, delaystore.Wanted{Shard: n, ID: entry.ImportWindowID(id, origin)})
	}
	found, err := j.store.Outlines(ctx, wanted)
	if err != nil {
		return nil, err
	}
	kept := lines[:0]
	for i, line := range lines {
		switch held, window := found[2*i], found[2*i+1]; {
		case line.Item.Kind == backup.KindWindow:
		case window != nil && window.Timestamp > now.UnixMilli():
			j.Repeated++
			continue
		// A finished id may be this import's own earlier line, whose tombstone has only the time of the import.
		case held != nil && held.Kind != entry.Finished && held.FirstRequest().Requested >= line.Item.Requested.Millis():
			line.record, line.skipped = line.Item.Skip(), true
		}
		kept = append(kept, line)
	}
	return kept, nil
}

// write places each request by its id, so that a repeat meets the first on one partition, and ids with one {tag} keep their order.
func (j *importJob) write(ctx context.Context, lines []importLine, now time.Time) (failure error) {
	messages := make([]kafkaio.Message, len(lines))
	for i, line := range lines {
		messages[i] = j.address(line.record, Place{Topic: j.settings.RequestTopics[0], Partition: HomePartition(string(line.Item.ID), j.partitions)})
	}
	_ = j.writer.Publish(ctx, messages) // each message holds its result
	for i, line := range lines {
		switch m := &messages[i]; {
		case m.Err == nil && line.skipped:
			j.Superseded++
		case m.Err == nil:
			if j.Sent.add(line.Item.Kind); line.Item.Kind == backup.KindSchedule && line.Item.Due.Millis() <= now.UnixMilli() {
				j.Overdue++
			}
		case kafkaio.Judge(m.Err) == kafkaio.Refused:
			_, err := outcome(m)
			j.refuse(line.Number, err)
		case failure == nil:
			failure = fmt.Errorf("line %d: write to %q: %w", line.Number, m.Topic, m.Err)
		}
	}
	return failure
}

func (j *importJob) refuse(number int, cause error) {
	j.Bad++
	j.options.BadLine(number, cause)
}
