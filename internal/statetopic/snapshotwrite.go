package statetopic

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	// chunkBytes is well within the smallest message size that hosted clusters allow.
	chunkBytes = 256 << 10
	maxChunks  = 1 << 24
	// keptSnapshots leaves one to fall back on.
	keptSnapshots = 2
)

// ErrOff means that the topic is not, or not yet, fit to be written to.
var ErrOff = errors.New("the state topic is off")

// On reports whether snapshots can be written.
func (t *Topic) On() bool { return t.on.Load() }

// SnapshotWriter cuts a snapshot's bytes into chunks. Their keys are its own, so
// that neither it nor a former owner of the shard can harm another snapshot.
type SnapshotWriter struct {
	topic    *Topic
	name     string
	topicID  kafkaio.TopicID
	manifest Manifest
	written  int
	buffer   []byte
	digest   *xxhash.Digest
}

// BeginSnapshot makes void any snapshot of the shard that is unfinished.
func (t *Topic) BeginSnapshot(ctx context.Context, shard int, id string) (*SnapshotWriter, error) {
	if !t.On() {
		return nil, ErrOff
	}
	w := &SnapshotWriter{topic: t, manifest: Manifest{Shard: shard, ID: id, Chunks: 1}, digest: xxhash.New()}
	// The topic may be a new one, and a record ahead of its owner's would make it pass for another program's.
	err := t.read(ctx, func(v *view) { w.name, w.topicID = v.topic.Name, v.topic.ID })
	if err != nil || w.name == "" {
		return nil, cmp.Or(err, ErrOff)
	}
	w.manifest.Began, err = w.announce(ctx)
	return w, err
}

// Append adds bytes to the snapshot.
func (w *SnapshotWriter) Append(ctx context.Context, p []byte) error {
	for w.buffer = append(w.buffer, p...); len(w.buffer) >= chunkBytes; w.buffer = slices.Delete(w.buffer, 0, chunkBytes) {
		if err := w.writeChunk(ctx, w.buffer[:chunkBytes]); err != nil {
			return err
		}
	}
	return nil
}

func (w *SnapshotWriter) writeChunk(ctx context.Context, chunk []byte) error {
	m := &w.manifest
	// Whoever deletes a torn snapshot has to know its keys.
	if w.written == m.Chunks {
		m.Chunks *= 2
		if _, err := w.announce(ctx); err != nil {
			return err
		}
	}
	_, _ = w.digest.Write(chunk) // it cannot fail
	offset, err := w.publish(ctx, kafkaio.Message{Topic: w.name, Partition: m.chunkPartition(), Key: []byte(m.chunkKey(w.written)), Value: wrap(chunk)})
	if w.written == 0 {
		m.From = offset
	}
	w.written, m.To = w.written+1, offset+1
	return err
}

// Flush writes the last chunk.
func (w *SnapshotWriter) Flush(ctx context.Context) error {
	if len(w.buffer) == 0 {
		return nil
	}
	return w.writeChunk(ctx, w.buffer)
}

// Commit makes a flushed snapshot whole, and deletes those that it has made needless.
func (w *SnapshotWriter) Commit(ctx context.Context, contents Contents) error {
	w.manifest.Chunks, w.manifest.Contents = w.written, contents
	w.manifest.Digest = w.manifest.seal(w.digest)
	if _, err := w.announce(ctx); err != nil {
		return err
	}
	return w.Prune(ctx, func(Manifest) bool { return false })
}

// Discard deletes a snapshot that was not committed.
func (w *SnapshotWriter) Discard(ctx context.Context) error { return w.delete(ctx, w.manifest) }

func (w *SnapshotWriter) announce(ctx context.Context) (offset int64, err error) {
	m, err := message(w.name, w.manifest.key(), w.manifest)
	if err != nil {
		return 0, err
	}
	return w.publish(ctx, m)
}

// Prune deletes the earlier snapshots that are needless, or have a flaw that their manifest or flawed knows of.
func (w *SnapshotWriter) Prune(ctx context.Context, flawed func(Manifest) bool) error {
	all, err := w.topic.Snapshots(ctx)
	kept := 0
	for _, m := range all[w.manifest.Shard] {
		if m.Flaw == "" && !flawed(m) && kept < keptSnapshots {
			kept++
		} else if m.Began < w.manifest.Began && err == nil {
			err = w.delete(ctx, m)
		}
	}
	return err
}

// delete leaves the manifest till last, since it is all that names the chunks.
func (w *SnapshotWriter) delete(ctx context.Context, m Manifest) error {
	const together = 1000
	for from := 0; from < m.Chunks; from += together {
		var chunks []kafkaio.Message
		for number := from; number < min(from+together, m.Chunks); number++ {
			chunks = append(chunks, kafkaio.Message{Topic: w.name, Partition: m.chunkPartition(), Key: []byte(m.chunkKey(number))})
		}
		if _, err := w.publish(ctx, chunks...); err != nil {
			return err
		}
	}
	w.topic.deletedAt[m.chunkPartition()].Store(new(time.Now()))
	w.topic.deletedAt[controlPartition].Store(new(time.Now()))
	_, err := w.publish(ctx, kafkaio.Message{Topic: w.name, Partition: controlPartition, Key: []byte(m.key())})
	return err
}

// publish writes only to the topic that BeginSnapshot found claimed, and not to a later one of its name.
func (w *SnapshotWriter) publish(ctx context.Context, messages ...kafkaio.Message) (offset int64, err error) {
	if topic, err := w.topic.kafka.Topic(ctx, w.name); err != nil || topic.ID != w.topicID {
		return 0, cmp.Or(err, ErrOff)
	}
	err = w.topic.snapshotPublisher.Publish(ctx, messages)
	return messages[0].Offset, err
}
