package identity

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Instance is one running bridge, as its deployment knows it. Call Enter, then Run beside the
// work; a member of the group calls StandBy before its first join, and Confirm after each.
type Instance struct {
	settings settings.Settings
	kafka    *kafkaio.Client
	store    *delaystore.Store
	log      logging.Logger
	id, host string

	entered  atomic.Bool
	waiting  atomic.Pointer[error]
	renewNow chan struct{} // asks Run to renew the presence now
	looked   chan struct{} // tells AwaitVerdict of a renewal
	// answered is when the coordinator last did, and joining when the pending join began.
	answered, joining atomic.Pointer[time.Time]
	// started and probationEnds are set by Enter.
	started       int64
	probationEnds time.Time
	// earlier belongs to whichever of Enter and AwaitGroup is running.
	earlier earlierRelease

	mu       sync.Mutex
	mine     Owner
	since    int64
	memberID string
	roster   *roster
	// first is the earliest record read, and seen are the instances that have advanced since.
	first record
	seen  map[string]bool

	// announcing makes announcements take turns, and guards the fields below.
	announcing sync.Mutex
	// recorded is the owner last found in Redis, and written the last that this instance put there.
	recorded, written string
	differences       []string
}

// New does not connect.
func New(s settings.Settings, kafka *kafkaio.Client, store *delaystore.Store, log logging.Logger) *Instance {
	host, err := os.Hostname()
	if err != nil {
		host = "an unknown host"
	}
	id := strings.ToLower(rand.Text()[:12])
	return &Instance{
		settings: s, kafka: kafka, store: store, log: log, id: id, host: host,
		renewNow: make(chan struct{}, 1), looked: make(chan struct{}, 1), roster: newRoster(id, s.TakeoverAfter), seen: make(map[string]bool),
	}
}

// ID is random, and new at each start.
func (in *Instance) ID() string { return in.id }

// Member is what this instance's subscription must carry.
func (in *Instance) Member() Member {
	in.mu.Lock()
	defer in.mu.Unlock()
	return Member{
		ID: in.id, Namespace: in.settings.Namespace, Redis: in.settings.Redis.String(),
		SessionTimeout: in.settings.SessionTimeout.Milliseconds(), Since: in.since,
	}
}

// Waiting says what keeps this instance out of the namespace or the group, or returns nil.
func (in *Instance) Waiting() error {
	if err := in.waiting.Load(); err != nil {
		return *err
	}
	return nil
}

// MayWrite returns nil once Enter has passed.
func (in *Instance) MayWrite() error {
	if in.entered.Load() {
		return nil
	}
	return errors.New("this instance has not yet confirmed that its Kafka and its Redis belong together; /readyz says what it waits for")
}

// note learns from a record which instances share this Redis.
func (in *Instance) note(r record) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.first.Now == 0 || r.Now < in.first.Now {
		in.first = r
	}
	for id := range r.Instances {
		if r.advanced(id, in.first) {
			in.seen[id] = true
		}
	}
}

func (in *Instance) sawAdvance(m Member) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.seen[m.ID]
}

// forgetUnlessWorked is for an outage. Presences advance in a replica too, which refuses writes
// until it is promoted, and is another Redis from then on.
func (in *Instance) forgetUnlessWorked() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.since == 0 {
		in.first = record{}
		clear(in.seen)
	}
}
