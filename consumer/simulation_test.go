package consumer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/delaystore"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/metrics"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/snapshot"
	"github.com/delaybridge/delaybridge/internal/statetopic"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// simulation drives the real translator, intake, store and restorer one step at a time. Its requests are
// long past, so the frontier alone says what is due, and stands for the clock.
type simulation struct {
	t          *testing.T
	ctx        context.Context
	env        *kit.Env
	redis      redis.UniversalClient
	in         *intake
	translator *translator

	logs    [][]kafkaio.Record // by partition
	latest  int64              // the last timestamp in any of them
	fetches []*fetchRequest
	sent    [][]shard.Write

	// shards are those in use. Requests for the others are left out, which makes a step cheap.
	shards    []int
	leases    []shard.Claimed
	marks     map[entry.Source]entry.Marks
	unguarded int64
	// late is how long after the last fire time that was allowed a delivery is made.
	late      int64
	delivered []entry.Entry
	finished  map[place]bool
}

// place is where a request is in the logs.
type place struct {
	partition int
	offset    int64
}

func placeOf(e *entry.Entry) place { return place{int(e.Source.Partition), e.Offset} }

type noDelivery struct{ delivery }

func (noDelivery) Arrived(int, int64) {}

type noEvents struct{}

func (noEvents) Name() string  { return "" }
func (noEvents) On() bool      { return false }
func (noEvents) DropNotes(int) {}

func newSimulation(t *testing.T, partitions int, shards []int, options ...kit.Option) *simulation {
	env := kit.New(t, append(options, kit.WithoutTopics())...)
	config, m, log := env.Settings(), metrics.New(""), logging.New(zap.NewNop())
	store, kafka := delaystore.New(config), config.NewKafka()
	t.Cleanup(kafka.Close)
	t.Cleanup(func() { store.Close() })
	s := &simulation{
		shards: shards, t: t, ctx: t.Context(), env: env, redis: env.Redis(), translator: newTranslator(config.CheckTarget, m.MessageSize, nil),
		logs: make([][]kafkaio.Record, partitions), marks: make(map[entry.Source]entry.Marks), finished: make(map[place]bool),
	}
	gen := &generation{
		share:      share{Topics: []dealtTopic{{Name: env.Requests, ID: [16]byte{1}, Partitions: partitions}}},
		partitions: map[string][]int{env.Requests: upTo(partitions)},
	}
	s.in = newIntake(New(config, kafka, store, statetopic.New(config, kafka, store, log), nil, noDelivery{}, noEvents{}, m, log), gen)
	s.claim()
	s.restart(0)
	return s
}

func upTo(count int) (numbers []int) {
	for n := range count {
		numbers = append(numbers, n)
	}
	return numbers
}

func (s *simulation) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// send appends a request, whose time counts from sentAt.
func (s *simulation) send(partition int, at int64, value, headers string) place {
	offset := int64(len(s.logs[partition]))
	s.logs[partition] = append(s.logs[partition], kafkaio.Record{
		Offset: offset, Timestamp: sentAt + at, Value: []byte(value), Headers: headersFrom("delay-target=orders|" + headers),
	})
	s.latest = max(s.latest, sentAt+at)
	return place{partition, offset}
}

func (s *simulation) claim() {
	var err error
	s.leases, err = s.in.store.Claim(s.ctx, s.shards, s.in.gen.assignment().Watched, func(context.Context) error { return nil })
	s.must(err)
}

// statuses lets the first shard in use speak for those that are not.
func (s *simulation) statuses() []shard.Status {
	used, err := s.in.store.Status(s.ctx, s.shards...)
	s.must(err)
	statuses := slices.Repeat(used[:1], entry.Shards)
	for i, n := range s.shards {
		statuses[n] = used[i]
	}
	return statuses
}

func (s *simulation) tick() {
	ticks := make([]shard.Tick, len(s.shards))
	for i, n := range s.shards {
		ticks[i].Shard = n
		for _, a := range s.in.ledger.partitions {
			ticks[i].Moves = append(ticks[i].Moves, a.move(n))
		}
	}
	s.in.store.Tick(s.ctx, ticks)
	for _, t := range ticks {
		s.must(t.Err)
		for p, a := range s.in.ledger.partitions {
			a.stored[t.Shard], a.storedTimes[t.Shard] = t.Moves[p].To, t.Moves[p].Times
		}
	}
}

// restart forgets all but what Redis holds and the marks, and reads from the given share of the way back.
func (s *simulation) restart(rewind float64) {
	statuses := s.statuses()
	s.fetches = nil
	for _, a := range s.in.ledger.partitions {
		a.mark.Marks = s.marks[a.source]
		a.load(statuses)
		r := a.fetchRequest()
		r.next.Known, r.next.Offset = true, int64(float64(r.next.Offset)*(1-rewind))
		a.settled = r.next
		s.fetches = append(s.fetches, r)
	}
}

func (s *simulation) unread() (partitions []int) {
	for p, r := range s.fetches {
		if r.next.Offset < int64(len(s.logs[p])) {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

// fetch moves r past its next count records. The partition is then read up to the one after them.
func (s *simulation) fetch(r *fetchRequest, count int64) *chunk {
	c, left := &chunk{partition: r.partition}, s.logs[r.partition.index][r.next.Offset:]
	count = min(count, int64(len(left)))
	for _, record := range left[:count] {
		r.next.Offset, r.next.Arrival = record.Offset+1, record.Timestamp
		c.changes = s.translator.translate(c.changes, r, &record, record.Timestamp)
	}
	c.changes = slices.DeleteFunc(c.changes, func(c change) bool { return !slices.Contains(s.shards, c.shard) })
	through := s.latest
	if count < int64(len(left)) {
		through = left[count].Timestamp - 1
	}
	c.next, c.times = r.next, shard.Times{Frontier: through, Horizon: through}
	return c
}

// read stores the next count records of each of the partitions, as one batch.
func (s *simulation) read(count int64, partitions ...int) {
	var chunks []*chunk
	for _, p := range partitions {
		chunks = append(chunks, s.fetch(s.fetches[p], count))
	}
	s.sent = append(s.sent, s.in.ledger.plan(chunks).writes)
	s.must(s.in.save(s.ctx, chunks))
}

// readAhead goes over the next count records of each partition as if Redis were full.
func (s *simulation) readAhead(count int64) *lookahead {
	var chunks []*chunk
	for _, r := range s.fetches {
		chunks = append(chunks, s.fetch(new(*r), count))
	}
	l := s.in.newLookahead()
	s.must(l.remove(s.ctx, chunks))
	return l
}

// resend repeats an earlier batch, as a client's retry or a former owner would.
func (s *simulation) resend(writes []shard.Write) {
	s.in.store.Write(s.ctx, writes)
	for _, w := range writes {
		if !errors.Is(w.Err, shard.ErrMoved) {
			s.t.Fatalf("a repeated write got %v", w.Err)
		}
	}
}

// deliver reads what is due, runs meanwhile, and then finishes what it read. It returns
// whether there was anything, and the fire time up to which every shard could be read.
func (s *simulation) deliver(meanwhile func()) (some bool, allowed int64) {
	reads := make([]*shard.Read, len(s.leases))
	for i, lease := range s.leases {
		reads[i] = &shard.Read{Lease: lease.Lease, Unguarded: s.unguarded, MaxBytes: 1 << 20}
	}
	s.in.store.Read(s.ctx, reads)
	var finishes []*shard.Finish
	allowed = shard.Never
	for _, r := range reads {
		s.must(r.Err)
		some, allowed = some || len(r.Items) > 0, min(allowed, r.Allowed)
		finishes = append(finishes, s.publish(r))
	}
	meanwhile()
	s.in.store.Finish(s.ctx, finishes)
	for _, f := range finishes {
		s.must(f.Err)
	}
	return some, allowed
}

// publish does with a read what delivery would.
func (s *simulation) publish(r *shard.Read) *shard.Finish {
	f := &shard.Finish{Lease: r.Lease, Ensured: r.Ensured}
	for i := range r.Items {
		item := &r.Items[i]
		if r.Sweeping && item.Labels != "" {
			swept, err := s.in.store.Sweep(s.ctx, r.Shard, false, string(item.Member))
			if s.must(err); len(swept.Absent) > 0 {
				continue
			}
		}
		var more bool
		marks := s.marks[item.Source]
		if marks.Covers(&item.Entry) {
			more = marks.Skip(&item.Entry)
		} else {
			s.delivered = append(s.delivered, item.Entry)
			more = item.Advance(r.Allowed + s.late)
		}
		if more {
			item.Again = item.FireAt()
		} else {
			s.finished[placeOf(&item.Entry)] = true
		}
		f.Items, f.Ensured = append(f.Items, item), f.Ensured || marks.Ensures
	}
	return f
}

// mark delivers all that is due, and moves the marks past that.
func (s *simulation) mark() {
	s.tick()
	var through int64
	for some := true; some; {
		some, through = s.deliver(func() {})
	}
	empty := !slices.ContainsFunc(s.statuses(), func(status shard.Status) bool { return status.Pending > 0 })
	for _, a := range s.in.ledger.partitions {
		marks := s.marks[a.source]
		if marks.Done, marks.Ensures = (entry.Done{Offset: a.settled.Offset, Through: through}), a.mark.Ensures; empty {
			marks.Empty = marks.Done
		}
		s.marks[a.source] = marks
	}
}

func (s *simulation) sweep(n int) (more bool) {
	swept, err := s.in.store.Sweep(s.ctx, n, false)
	s.must(err)
	return swept.More
}

func (s *simulation) holdings(n int, ids ...string) map[string]shard.Holding {
	held, err := s.in.store.Holdings(s.ctx, shard.Inquiry{Shard: n, IDs: ids})
	s.must(err)
	return held
}

// copied is a snapshot of one shard.
type copied struct {
	statetopic.Contents
	records []shard.Raw
}

// pin begins a snapshot. The function that it returns lets the shard go.
func (s *simulation) pin(n int) (copied, func()) {
	pin, err := s.in.store.Pin(s.ctx, n, s.leases[0].Owner)
	s.must(err)
	return copied{Contents: statetopic.Contents{Horizon: pin.Horizon, Checkpoints: pin.Checkpoints}}, func() { s.must(s.in.store.Unpin(s.ctx, pin)) }
}

func (s *simulation) scan(n int) (records []shard.Raw) {
	s.must(s.in.store.Scan(s.ctx, n, func(page []shard.Raw) error {
		records = append(records, page...)
		return nil
	}))
	// Redis gives them in no order, and a seed must run the same each time.
	slices.SortFunc(records, func(a, b shard.Raw) int { return strings.Compare(a.ID, b.ID) })
	return records
}

// flush deletes all that Redis holds of the simulation.
func (s *simulation) flush() {
	s.must(s.redis.Del(s.ctx, s.redis.Keys(s.ctx, s.env.Name+":*").Val()...).Err())
}

// loseRoutes deletes the names of the topics, without which no schedule can be read.
func (s *simulation) loseRoutes() {
	for _, key := range s.redis.Keys(s.ctx, s.env.Name+":*:routes").Val() {
		s.must(s.redis.Del(s.ctx, key).Err())
	}
}

// load closes a shard, and takes it through its rebuild as far as to be opened.
func (s *simulation) load(n int, from copied) *snapshot.Restorer {
	s.must(s.in.store.Distrust(s.ctx, n, false))
	r := &snapshot.Restorer{Store: s.in.store, Log: s.in.log, Shard: n, From: from.Contents, Marks: s.marks}
	s.must(r.Begin(s.ctx, s.in.gen.assignment().Watched))
	s.must(r.Load(s.ctx, func(yield func(shard.Raw) error) (err error) {
		for _, raw := range from.records {
			err = errors.Join(err, yield(raw))
		}
		return err
	}))
	return r
}

// rebuild leaves the log to be read from the snapshot's checkpoints.
func (s *simulation) rebuild(n int, from copied) {
	s.must(s.load(n, from).Open(s.ctx, shard.Saved{}))
	s.claim()
	s.restart(0)
}
