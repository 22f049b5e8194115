//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/delaybridge/delaybridge/internal/loadgen"
)

const (
	// hopProducers keeps a slow acknowledgement from holding up what falls due next.
	hopProducers = 4
	hopMaxBatch  = 2000
)

// hop writes what a source gives it, until that is empty.
type hop func(*hopSource) error

type hopOpener func(context.Context, *loadgen.Deployment) (_ hop, closeIt func(), _ error)

// runHop produces each message straight to the target at its due time, with the bridge's
// headers, and reads it with the same consumer as a run of the bridge. No delay queue in front
// of Kafka can be more punctual. The load must have no spread.
func runHop(ctx context.Context, d *loadgen.Deployment, load loadgen.Load, produce hop, observer loadgen.Observer) (loadgen.Report, error) {
	offsets, err := d.TargetEnds(ctx)
	if err != nil {
		return loadgen.Report{}, err
	}
	ticks, err := openMillisecondTicks()
	if err != nil {
		return loadgen.Report{}, err
	}
	defer ticks.Close()

	observer.Reach(loadgen.Began)
	source := &hopSource{workload: loadgen.NewWorkload(load, 0), ticks: ticks}
	audit := loadgen.NewAudit(source.workload)
	defer d.Listen(ctx, audit, offsets)()
	if err = produce(source); err == nil {
		err = audit.Await(ctx, 0, d.Patience)
	}
	if err != nil {
		return loadgen.Report{}, err
	}
	observer.Reach(loadgen.Drained)
	return audit.Report(time.Time{}), nil
}

// openPlainHop uses the bridge's publisher.
func openPlainHop(ctx context.Context, d *loadgen.Deployment) (_ hop, closeIt func(), _ error) {
	return func(source *hopSource) error { return plainHop(ctx, d, source) }, func() {}, nil
}

func plainHop(ctx context.Context, d *loadgen.Deployment, source *hopSource) error {
	var producers errgroup.Group
	for range hopProducers {
		producers.Go(func() error {
			publisher := d.NewProducer(ctx)
			defer publisher.Abort()
			for batch := source.workload.NewBatch(); ; {
				if err := source.fill(batch, d.Target); err != nil || len(batch.Messages) == 0 {
					return err
				}
				if err := publisher.Publish(ctx, batch.Messages); err != nil {
					return err
				}
			}
		})
	}
	return producers.Wait()
}

// hopSource hands messages to the producers as they fall due.
type hopSource struct {
	workload *loadgen.Workload
	ticks    *os.File

	mu   sync.Mutex
	next int
}

// fill waits until something is due. It leaves the batch empty when all has gone.
func (s *hopSource) fill(batch *loadgen.Batch, topic string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch.Reset()
	for w := s.workload; s.next < w.Count && len(batch.Messages) < hopMaxBatch; {
		if !w.Due(s.next).After(time.Now()) {
			batch.AddDelivery(topic, s.next)
			s.next++
			continue
		}
		if len(batch.Messages) > 0 {
			break
		}
		var missed [8]byte
		if _, err := s.ticks.Read(missed[:]); err != nil {
			return err
		}
	}
	return nil
}

// openMillisecondTicks returns a file that can be read at each whole millisecond. Go's own timers
// may be a millisecond late, which would make the hop an easier mark than it should be.
func openMillisecondTicks() (*os.File, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	ticks := os.NewFile(uintptr(fd), "millisecond ticks")
	schedule := unix.ItimerSpec{
		Value:    unix.NsecToTimespec(time.Now().Truncate(time.Millisecond).UnixNano()),
		Interval: unix.NsecToTimespec(int64(time.Millisecond)),
	}
	if err := unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME, &schedule, nil); err != nil {
		return nil, errors.Join(err, ticks.Close())
	}
	return ticks, nil
}
