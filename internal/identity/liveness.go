package identity

import (
	"context"
	"time"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// Interval is the time between two renewals of the presence, and between two heartbeats. The last
// sign of life that the others see is so at most a third of the takeover time old.
func (in *Instance) Interval() time.Duration {
	return min(in.settings.TakeoverAfter/6, longestInterval)
}

// Heard notes that the group's coordinator has just answered.
func (in *Instance) Heard() { in.answered.Store(new(time.Now())) }

// lastHeard is zero until the coordinator first answers. A pause that Kafka has asked for is no silence.
func (in *Instance) lastHeard() time.Time {
	answered := in.answered.Load()
	if answered == nil {
		return time.Time{}
	}
	throttled := in.kafka.Throttle(kafkaio.ThrottleRequest).Until
	if now := time.Now(); throttled.After(now) {
		return now
	}
	return latest(*answered, throttled)
}

// SetMember gives the id by which the others can take this instance out of the group, or "" for none.
// They learn it at the next renewal.
func (in *Instance) SetMember(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.memberID = id
}

// Renew writes the presence now.
func (in *Instance) Renew(ctx context.Context) error {
	_, err := in.renew(ctx)
	return err
}

// Joining says that this instance waits for a rebalance, until done is called.
func (in *Instance) Joining() (done func()) {
	in.joining.Store(new(time.Now()))
	return func() { in.joining.Store(nil) }
}

// AwaitVerdict returns the verdict after the next renewal, or false if ctx ends first.
func (in *Instance) AwaitVerdict(ctx context.Context) (Verdict, bool) {
	select {
	case <-ctx.Done():
		return Verdict{}, false
	case <-in.looked:
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.roster.verdict(), true
}

// Removed says that a silent member is no longer in the group.
func (in *Instance) Removed(s Silent) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.roster.removed(s)
}

// observe shows the roster a renewal. Before the first heartbeat, it would pass for an outage.
func (in *Instance) observe(r record, sent, heard time.Time) {
	if heard.IsZero() {
		return
	}
	l := look{record: r, sent: sent, received: time.Now(), heard: heard}
	if since := in.joining.Load(); since != nil {
		l.joining = *since
	}
	in.mu.Lock()
	in.roster.observe(l)
	in.mu.Unlock()
	select {
	case in.looked <- struct{}{}:
	default:
	}
}
