package statetopic

import (
	"bytes"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	writeInterval = 2 * time.Second
	// checkInterval is how soon an idle instance notices a deleted topic, a late record or a fix.
	checkInterval   = 30 * time.Second
	passTimeout     = 30 * time.Second
	farewellTimeout = time.Second
	// quietFailures, some 8 s of them, keep a new topic's first moments and a leader's move out of the log.
	quietFailures = 5
)

// writer is the state of Run.
type writer struct {
	claimer
	off offError // as last logged
	// written are the marks that the topic had at writtenAt.
	written   *map[entry.Source]Mark
	writtenAt time.Time
	failures  int
}

func (t *Topic) newWriter() *writer {
	return &writer{claimer: claimer{Topic: t, publisher: t.kafka.NewPublisher(kafkaio.PublisherOptions{}), mayRename: true}}
}

// Run keeps the topic up with SetMarks until ctx ends, and then writes the last marks. It does
// nothing before the first, so no start waits for the topic. It fails only on a newer format.
func (t *Topic) Run(ctx context.Context) error {
	w := t.newWriter()
	for backoff.Sleep(ctx, w.pause()) {
		marks := t.marks.Load()
		if marks == nil || *marks == nil || w.failures == 0 && marks == w.written && time.Since(w.writtenAt) < checkInterval && len(w.rollsDue()) == 0 {
			continue
		}
		_ = t.Recall(ctx) // intake reports outages
		name, err := w.write(ctx, passTimeout, marks)
		if errors.Is(err, entry.ErrNewerFormat) {
			return err
		}
		if ctx.Err() == nil {
			w.report(ctx, name, err)
		}
	}
	if marks := t.marks.Load(); w.On() && w.failures == 0 && marks != w.written {
		_, _ = w.write(context.WithoutCancel(ctx), farewellTimeout, marks) // without it, the copies are a moment older
	}
	return nil
}

func (w *writer) pause() time.Duration {
	if w.failures == 0 {
		return writeInterval
	}
	return min(250*time.Millisecond<<min(w.failures-1, 10), checkInterval)
}

// write sends the policies and marks that differ from the topic's, which also undoes a former owner's late record.
func (w *writer) write(ctx context.Context, timeout time.Duration, marks *map[entry.Source]Mark) (name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if name, err = w.name(ctx); err == nil {
		err = w.claim(ctx, name)
	}
	if err != nil {
		return name, err
	}
	changed, err := w.unwritten(w.learn(w.view.policies))
	if err != nil {
		return name, err
	}
	for source, mark := range *marks {
		m, err := message(name, markKey(source), signedMark{owner{w.settings.Group}, w.settings.Namespace, mark})
		if err != nil {
			return name, err
		}
		if !bytes.Equal(m.Value, w.view.values[markKey(source)]) {
			changed = append(changed, m)
		}
	}
	rolls := w.rollsDue()
	for partition := range rolls {
		changed = append(changed, kafkaio.Message{Topic: name, Partition: partition, Key: []byte(rollKey), Value: wrap(nil)})
	}
	if err = w.publisher.Publish(ctx, changed); err == nil {
		w.written, w.writtenAt = marks, time.Now()
		for partition, at := range rolls {
			w.deletedAt[partition].CompareAndSwap(at, nil)
		}
	}
	return name, err
}

// rollsDue returns the time of each partition's last deletion, once a record would end the segment that has it.
// Kafka ends a segment only when it is written to, and until then does not compact what the deletion names.
func (w *writer) rollsDue() map[int32]*time.Time {
	due := make(map[int32]*time.Time)
	for partition := range int32(partitions) {
		if at := w.deletedAt[partition].Load(); at != nil && w.segmentLasts > 0 && time.Since(*at) > w.segmentLasts+time.Second {
			due[partition] = at
		}
	}
	return due
}

// report logs each change once, and leaves the state in Redis for stats and the doctor.
func (w *writer) report(ctx context.Context, name string, err error) {
	if w.failures++; err == nil {
		if !w.on.Swap(true) {
			w.log.Info("the state topic is on", zap.String("topic", name))
		}
		w.off, w.failures = offError{}, 0
	} else {
		cause := explain(name, err)
		if cause == nil && w.failures <= quietFailures {
			return
		}
		if cause == nil {
			cause = &offError{"it cannot be read or written", "Check the brokers' health; the bridge's log has the error."}
		}
		if *cause != w.off {
			w.log.Warn("the state topic is off; no snapshots are taken, so a rebuild reaches back only as far as the requests' retention",
				zap.String("cause", cause.cause), zap.String("fix", cause.fix), zap.Error(err))
		}
		w.on.Store(false)
		w.off = *cause
	}
	state := *w.known.Load()
	state.Off, state.Fix = w.off.cause, w.off.fix
	_ = w.store.NoteStateTopic(ctx, state) // intake reports a Redis that is down or full, and the next pass tries again
}
