package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/broker"
	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/instance"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/testkit"
)

const modelPartitions = 4

// modelRequest is a request in the order in which it was sent. The model is
// simply that the last one for each id wins.
type modelRequest struct {
	id     string // empty for none
	cancel bool
	due    bool // at once; otherwise tomorrow
	record *kgo.Record
}

func randomRequests(env *testkit.Env, rng *rand.Rand) []modelRequest {
	requests := make([]modelRequest, 1500)
	at := time.Now().Add(-40 * time.Minute)
	for i := range requests {
		r := modelRequest{id: "id-" + strconv.Itoa(rng.IntN(150)), cancel: rng.IntN(4) == 0, due: rng.IntN(2) == 0}
		if r.record = env.Cancel(r.id); !r.cancel {
			r.record = env.Request(strconv.Itoa(i), "delay-for", map[bool]string{true: "0", false: "24h"}[r.due])
			if rng.IntN(8) == 0 {
				r.id = ""
			} else {
				r.record.Headers = append(r.record.Headers, testkit.Headers("delay-id", r.id)...)
			}
		}
		// A cancel may share its schedule's millisecond, and wins that tie.
		if previous := requests[max(i-1, 0)]; i > 0 && !previous.cancel && previous.id != "" && rng.IntN(10) == 0 {
			r = modelRequest{id: previous.id, cancel: true, record: env.Cancel(previous.id)}
		} else {
			at = at.Add(time.Duration(1+rng.IntN(2000)) * time.Millisecond)
		}
		r.record.Timestamp, r.record.Partition = at, rng.Int32N(modelPartitions)
		requests[i] = r
	}
	return requests
}

// simulation drives the real translator, planner and store one step at a time.
type simulation struct {
	t          *testing.T
	ctx        context.Context
	in         *intake
	topic      broker.Topic
	ends       []int64
	translator *translator
	fetches    []*fetchRequest
	sent       [][]shard.Write
	leases     []shard.Lease
	delivered  []int
}

type noDelivery struct{ delivery }

func (noDelivery) Arrived(int, int64) {}

func (s *simulation) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// restart forgets all but what Redis holds, and reads from the given share of the way back.
func (s *simulation) restart(rewind float64) {
	statuses, err := s.in.Store.Status(s.ctx)
	s.must(err)
	s.fetches = nil
	for _, a := range s.in.ledger.accounts {
		a.load(statuses)
		r := a.fetchRequest()
		r.next.Known, r.next.Offset = true, int64(float64(r.next.Offset)*(1-rewind))
		a.settled = r.next
		s.fetches = append(s.fetches, r)
	}
}

// read stores the next count records of each of the partitions, as one batch.
func (s *simulation) read(count int64, partitions ...int) {
	var chunks []*chunk
	for _, p := range partitions {
		r, now := s.fetches[p], s.in.Store.Now().UnixMilli()
		c := &chunk{partition: r.partition}
		_, err := s.in.Kafka.ReadRange(s.ctx, s.topic, int32(p), r.next.Offset, r.next.Offset+count, func(record *broker.Record) bool {
			r.next.Offset, r.next.Arrival = record.Offset+1, record.Timestamp
			if change, needed := s.translator.translate(r, record, now); needed {
				c.changes = append(c.changes, change)
			}
			return true
		})
		s.must(err)
		c.next, c.times = r.next, shard.Times{Horizon: r.next.Arrival}
		chunks = append(chunks, c)
	}
	s.sent = append(s.sent, s.in.ledger.plan(chunks).writes)
	s.must(s.in.store(s.ctx, chunks))
}

// resend repeats an earlier batch, as a client's retry or a former owner would.
func (s *simulation) resend(writes []shard.Write) {
	s.in.Store.Write(s.ctx, writes)
	for _, w := range writes {
		if !errors.Is(w.Err, shard.ErrMoved) {
			s.t.Fatalf("a repeated write got %v", w.Err)
		}
	}
}

// deliver reads what is due, runs meanwhile, and then finishes what it read.
func (s *simulation) deliver(meanwhile func()) {
	reads := make([]shard.Read, len(s.leases))
	for i, lease := range s.leases {
		reads[i] = shard.Read{Lease: lease, Unguarded: shard.Never, MaxCount: shard.BatchLimit, MaxBytes: 1 << 20}
	}
	s.in.Store.Read(s.ctx, reads)
	meanwhile()
	for _, r := range reads {
		s.must(r.Err)
		finish := []shard.Finish{{Shard: r.Shard}}
		for i := range r.Items {
			number, err := strconv.Atoi(string(r.Items[i].Value))
			s.must(err)
			s.delivered, finish[0].Items = append(s.delivered, number), append(finish[0].Items, &r.Items[i])
		}
		s.in.Store.Finish(s.ctx, finish)
		s.must(finish[0].Err)
	}
}

func (s *simulation) unread() (partitions []int) {
	for p, r := range s.fetches {
		if r.next.Offset < s.ends[p] {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

func newSimulation(t *testing.T, env *testkit.Env) *simulation {
	bridge := instance.New(env.Settings(), zap.NewNop(), "", false)
	t.Cleanup(bridge.Close)
	s := &simulation{t: t, ctx: t.Context(), translator: newTranslator(bridge)}
	var err error
	s.topic, err = bridge.Kafka.Topic(s.ctx, env.Requests)
	s.must(err)
	s.ends, err = bridge.Kafka.Offsets(s.ctx, s.topic, broker.LogEnd)
	s.must(err)

	gen := &generation{
		share:      share{Topics: []dealtTopic{{Name: env.Requests, ID: s.topic.ID, Partitions: modelPartitions}}},
		partitions: map[string][]int{env.Requests: {0, 1, 2, 3}},
	}
	s.in = newIntake(New(bridge, noDelivery{}), gen)
	shards := make([]int, entry.Shards)
	for n := range shards {
		shards[n] = n
	}
	s.leases, err = bridge.Store.Claim(s.ctx, shards, gen.tenure().Watched, func(context.Context) error { return nil })
	s.must(err)
	s.restart(0)
	return s
}

func TestStoreAgreesWithTheModelInAnyOrderOfReading(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 0))
			env := testkit.New(t, testkit.WithPartitions(modelPartitions), testkit.WithRequestConfig(testkit.TopicConfig{"message.timestamp.type": "CreateTime"}))
			requests := randomRequests(env, rng)
			var records []*kgo.Record
			for _, r := range requests {
				records = append(records, r.record)
			}
			env.Produce(records...)

			s := newSimulation(t, env)
			readSome := func() {
				unread := s.unread()
				rng.Shuffle(len(unread), func(i, j int) { unread[i], unread[j] = unread[j], unread[i] })
				s.read(1+rng.Int64N(60), unread[:min(len(unread), 1+rng.IntN(2))]...)
			}
			for step := 0; len(s.unread()) > 0; step++ {
				switch roll := rng.IntN(20); {
				case roll < 10 || step == 0:
					readSome()
				case roll < 13:
					s.must(s.in.tick(s.ctx, shard.Expired, nil))
				case roll < 16:
					s.deliver(readSome)
				case roll < 19:
					s.resend(s.sent[rng.IntN(len(s.sent))])
				case step < 60:
					s.restart(rng.Float64())
				}
			}
			s.deliver(func() {})
			s.check(env, requests)
		})
	}
}

func (s *simulation) check(env *testkit.Env, requests []modelRequest) {
	winners := make(map[string]int)
	for i, r := range requests {
		winners[cmp.Or(r.id, "#"+strconv.Itoa(i))] = i
	}
	times, latest := make(map[int]int), make(map[string]int)
	for _, i := range s.delivered {
		r := requests[i]
		if times[i]++; times[i] > 1 || !r.due || r.id != "" && i < latest[r.id] {
			s.t.Errorf("request %d was delivered twice, early, or after its replacement", i)
		}
		latest[r.id] = i
	}

	var want []string
	for _, i := range winners {
		if r := requests[i]; !r.cancel && !r.due {
			want = append(want, strconv.Itoa(i))
		} else if !r.cancel && times[i] == 0 {
			s.t.Errorf("request %d was lost", i)
		}
	}
	got := s.pendingValues(env)
	if slices.Sort(want); !slices.Equal(got, want) {
		s.t.Errorf("pending: %v\nwant:    %v", got, want)
	}
	if len(want) == 0 || len(s.delivered) == 0 {
		s.t.Error("the run proved nothing")
	}
}

// pendingValues reads Redis directly, and checks that the keys agree with each other.
func (s *simulation) pendingValues(env *testkit.Env) (values []string) {
	client := env.Redis()
	for _, key := range client.Keys(s.ctx, env.Name+":*:entries").Val() {
		prefix := key[:len(key)-len("entries")]
		entries, routes := client.HGetAll(s.ctx, key).Val(), client.HGetAll(s.ctx, prefix+"routes").Val()
		pending := client.ZRange(s.ctx, prefix+"pending", 0, -1).Val()
		var members []string
		for id, data := range entries {
			var stored entry.Stored
			s.must(stored.Decode(id, data, routes["n"+entry.RouteRef(data)]))
			if members = append(members, string(entry.MemberOf(id, data))); stored.Kind == entry.Schedule {
				values = append(values, string(stored.Value))
			}
		}
		listed := slices.Concat(pending, client.ZRange(s.ctx, prefix+"tombstones", 0, -1).Val())
		if !slices.Equal(slices.Sorted(slices.Values(members)), slices.Sorted(slices.Values(listed))) {
			s.t.Errorf("%s: the sorted sets and the entries disagree", prefix)
		}
		if len(pending) > 0 && !slices.Contains(slices.Collect(maps.Values(routes)), strconv.Itoa(len(pending))) {
			s.t.Errorf("%s: %d pending, but the routes count %v", prefix, len(pending), routes)
		}
	}
	slices.Sort(values)
	return values
}
