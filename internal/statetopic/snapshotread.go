package statetopic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// goneAfter is how long a topic with snapshots has to be missing, since a broker may be out of date.
const goneAfter = 10 * time.Second

// ErrFlawed means that a snapshot is not as it was written, so that reading it again will not help.
var ErrFlawed = errors.New("its chunks are damaged, or some are gone")

// SnapshotsIn returns the name of the topic that is known to have snapshots, or "".
func (t *Topic) SnapshotsIn() string { return *t.snapshotsIn.Load() }

// ExpectSnapshots takes an earlier SnapshotsIn, which has outlived Redis in an offset commit.
func (t *Topic) ExpectSnapshots(name string) {
	if t.SnapshotsIn() == "" {
		t.snapshotsIn.Store(&name)
	}
}

// Snapshots reads the manifests of all shards.
func (t *Topic) Snapshots(ctx context.Context) (all [entry.Shards]Snapshots, err error) {
	err = t.read(ctx, func(v *view) {
		for _, m := range v.snapshots {
			if all[m.Shard] = append(all[m.Shard], m); m.Flaw == "" {
				t.snapshotsIn.Store(new(v.topic.Name))
			}
		}
	})
	for _, snapshots := range all {
		snapshots.order()
	}
	return all, err
}

// read gives use the control partition as it is now. A topic that is missing or another's has
// nothing to give, nor has one that is forbidden, unless it is known to have had snapshots.
func (t *Topic) read(ctx context.Context, use func(*view)) error {
	name, err := t.name(ctx)
	if err != nil {
		return err
	}
	select {
	case t.reading <- struct{}{}:
		defer func() { <-t.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err = t.shared.catchUp(ctx, t.kafka, name)
	missing := errors.Is(err, kafka.UnknownTopicOrPartition)
	if !missing {
		t.missingSince = time.Time{}
	} else if t.missingSince.IsZero() {
		t.missingSince = time.Now()
	}
	switch {
	case missing && (t.shared.topic.Name != "" || name == t.SnapshotsIn() && time.Since(t.missingSince) < goneAfter):
		return err
	case errors.Is(err, kafka.TopicAuthorizationFailed) && name == t.SnapshotsIn():
		return fmt.Errorf("%w; allow the bridge's Kafka user Read on the topic, or give its snapshots up by naming another in BRIDGE_STATE_TOPIC", err)
	case isAbsent(err), err == nil && !t.owns(&t.shared):
		return nil
	case err != nil:
		return err
	}
	use(&t.shared)
	return t.shared.checkFormat()
}

// Trimmed returns a function that reports whether Kafka has deleted a snapshot's first chunk.
func (t *Topic) Trimmed(ctx context.Context) (func(Manifest) bool, error) {
	topic, err := t.describe(ctx)
	if err != nil {
		return nil, err
	}
	starts, err := t.kafka.Offsets(ctx, topic, kafkaio.LogStart)
	return func(m Manifest) bool {
		p := int(m.chunkPartition())
		return m.Chunks > 0 && p < len(starts) && starts[p] > m.From
	}, err
}

func (t *Topic) describe(ctx context.Context) (kafkaio.Topic, error) {
	name, err := t.name(ctx)
	if err != nil {
		return kafkaio.Topic{}, err
	}
	return t.kafka.Topic(ctx, name)
}

// ReadSnapshot copies a snapshot's bytes to w. Only its end shows whether they were the right ones.
func (t *Topic) ReadSnapshot(ctx context.Context, m Manifest, w io.Writer) error {
	topic, err := t.describe(ctx)
	if err != nil {
		return err
	}
	if int(m.chunkPartition()) >= len(topic.Leaders) {
		return ErrFlawed
	}
	digest, chunks := xxhash.New(), 0
	var writeErr error
	reached, err := t.kafka.ReadRange(ctx, topic, m.chunkPartition(), m.From, m.To, func(r *kafkaio.Record) bool {
		if _, body, ours := unwrap(r.Value); ours && len(r.Headers) == 0 && string(r.Key) == m.chunkKey(chunks) {
			chunks++
			_, writeErr = io.MultiWriter(digest, w).Write(body)
		}
		return writeErr == nil
	})
	switch {
	case writeErr != nil:
		return writeErr
	case err != nil && !errors.Is(err, kafka.OffsetOutOfRange):
		return err
	case chunks == m.Chunks && m.seal(digest) == m.Digest:
		return nil
	case err == nil && reached < m.To:
		// A new leader may not have served all that it has yet.
		if ends, err := t.kafka.Offsets(ctx, topic, kafkaio.LogEnd); err != nil || ends[m.chunkPartition()] > reached {
			return errors.Join(io.ErrUnexpectedEOF, err)
		}
	}
	return ErrFlawed
}
