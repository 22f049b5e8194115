package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const (
	// storePatience is how long a cancel waits to learn whose Redis this is.
	storePatience = 3 * time.Second
	// parallelLookups hides the round trips of a file's cancels, and leaves Redis time to deliver.
	parallelLookups = 4
)

// A scheduleFinder asks Redis where schedules are. It connects for the first
// cancel, since other requests need only Kafka, and its failures are warnings.
type scheduleFinder struct {
	settings settings.Settings
	kafka    *kafkaio.Client
	notices  io.Writer

	deployment *deployment
	locator    *admin.Locator // nil once Redis has failed

	mu     sync.Mutex
	warned map[string]bool
}

func newScheduleFinder(s settings.Settings, kafka *kafkaio.Client, notices io.Writer) *scheduleFinder {
	return &scheduleFinder{settings: s, kafka: kafka, notices: notices, warned: make(map[string]bool)}
}

// find returns the place of each id's schedule, or nil where none is known.
func (f *scheduleFinder) find(ctx context.Context, ids []string) []*admin.Place {
	if len(ids) > 0 && f.deployment == nil {
		f.connect(ctx)
	}
	if f.locator == nil {
		return nil
	}
	places := make([]*admin.Place, len(ids))
	lookups, running := errgroup.WithContext(ctx)
	lookups.SetLimit(parallelLookups)
	for i := 0; i < len(ids) && running.Err() == nil; i++ {
		lookups.Go(func() (err error) {
			if places[i], err = f.locator.Beside(running, ids[i]); errors.Is(err, admin.ErrCannotFollow) {
				f.warn(running, err)
				return nil
			}
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		f.locator = nil
		f.warn(ctx, err)
	}
	return places
}

func (f *scheduleFinder) connect(ctx context.Context) {
	f.deployment = openDeployment(ctx, f.settings, f.kafka, f.notices)
	if doubt := doubtStore(ctx, f.deployment); doubt != nil {
		f.warn(ctx, doubt)
		return
	}
	f.locator = f.deployment.NewLocator()
}

// doubtStore says why Redis may not know where the bridge's schedules are.
func doubtStore(ctx context.Context, d *deployment) error {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	if _, err := d.CheckStore(ctx); err != nil {
		return fmt.Errorf("%w. %s", err, wrongStoreAdvice)
	}
	return nil
}

// warn gives each cause once, and none that is only an interruption.
func (f *scheduleFinder) warn(ctx context.Context, cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if text := admin.Misplaced(cause); !f.warned[text] && ctx.Err() == nil {
		f.warned[text] = true
		fmt.Fprintln(f.notices, "bridge: warning: a cancel is", text)
	}
}

func (f *scheduleFinder) close() {
	if f.deployment != nil {
		f.deployment.store.Close()
	}
}
