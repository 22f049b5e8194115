package consumer

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/backoff"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

const (
	heartbeatTimeout = 2 * time.Second
	// longestPause keeps a throttle from costing the session.
	longestPause = time.Second
	// throttledGreeting allows for a new connection's first requests, each of which a quota may hold for a second.
	throttledGreeting = 4 * time.Second
	// probeID is nobody's, so a heartbeat with it changes nothing and shows that the coordinator answers.
	probeID = "delaybridge-probe"
)

// activity is a join, or a part of a generation, that news from the group can end.
type activity struct {
	gen *generation // nil in a join
	end context.CancelCauseFunc
}

// begin returns a context that ends with gen, or when this member is cut off. The heartbeats are
// gen's until done is called, even after that.
func (m *member) begin(ctx context.Context, gen *generation) (_ context.Context, done func()) {
	ctx, end := context.WithCancelCause(ctx)
	m.activity.Store(&activity{gen, end})
	return ctx, func() {
		m.activity.Store(nil)
		end(nil)
	}
}

// keepInTouch sends heartbeats for the member's whole life, since the others take it for dead
// without them, in a join too.
func (m *member) keepInTouch(ctx context.Context) {
	for failures := 0; ; {
		began, wait := time.Now(), m.identity.Interval()
		if err := m.beat(ctx); err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			// After a cut, each idle connection in the pool fails once.
			failures++
			wait = min(wait, backoff.After(failures))
			m.log.Complain("the group's coordinator is not answering")(err)
		}
		// A heartbeat sent in a throttle would sit on a connection, and make other calls open new ones.
		throttled := min(time.Until(m.kafka.Throttle(kafkaio.ThrottleRequest).Until), longestPause)
		if !backoff.Sleep(ctx, max(wait-time.Since(began), throttled)) {
			return
		}
	}
}

// beat returns nil if the coordinator answers, and ends the generation if it says that it is over.
// Silence alone does not end it: Redis fences a member that has been replaced, so a coordinator
// that hangs for everyone need not stop the work.
func (m *member) beat(ctx context.Context) error {
	now := m.activity.Load()
	if now == nil || now.gen == nil {
		if err := m.heartbeat(ctx, 0, probeID); !endsGeneration(err) {
			return err
		}
		return nil
	}
	err := now.gen.Confirm(ctx)
	if endsGeneration(err) {
		now.end(err)
		return nil
	}
	return err
}

func (m *member) heartbeat(ctx context.Context, generation int, memberID string) error {
	return m.ask(ctx, heartbeatTimeout, func(ctx context.Context, coordinator *kafka.Client) error {
		err := m.kafka.Heartbeat(ctx, coordinator.Addr.String(), m.settings.Group, generation, memberID)
		if err == nil || endsGeneration(err) {
			m.identity.Heard()
		}
		return err
	})
}
