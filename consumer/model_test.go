package consumer

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
)

const (
	modelPartitions = 4
	hour            = 3_600_000
)

// modelRequest is a request in the order in which it was sent. The model is
// simply that the last one for each id wins.
type modelRequest struct {
	id     string // empty for none
	cancel bool
	due    bool // at once; otherwise tomorrow
}

func (s *simulation) sendRandomRequests(rng *rand.Rand) []modelRequest {
	requests := make([]modelRequest, 1500)
	var at int64
	for i := range requests {
		r := modelRequest{id: "id-" + strconv.Itoa(rng.IntN(150)), cancel: rng.IntN(4) == 0, due: rng.IntN(2) == 0}
		if !r.cancel && rng.IntN(8) == 0 {
			r.id = ""
		}
		// A cancel may share its schedule's millisecond, and wins that tie.
		if previous := requests[max(i-1, 0)]; i > 0 && !previous.cancel && previous.id != "" && rng.IntN(10) == 0 {
			r = modelRequest{id: previous.id, cancel: true}
		} else {
			at += 1 + rng.Int64N(2000)
		}
		headers := "delay-action=cancel"
		if !r.cancel {
			headers = map[bool]string{true: "delay-for=0", false: "delay-for=24h"}[r.due]
		}
		if r.id != "" {
			headers += "|delay-id=" + r.id
		}
		s.send(rng.IntN(modelPartitions), at, strconv.Itoa(i), headers)
		requests[i] = r
	}
	return requests
}

func TestStoreAgreesWithTheModelInAnyOrderOfReading(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 0))
			s := newSimulation(t, modelPartitions, upTo(entry.Shards))
			requests := s.sendRandomRequests(rng)
			s.unguarded = sentAt + 2*hour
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
					s.must(s.in.tick(s.ctx))
				case roll < 16:
					s.deliver(readSome)
				case roll < 19:
					s.resend(s.sent[rng.IntN(len(s.sent))])
				case step < 60:
					s.restart(rng.Float64())
				}
			}
			s.deliver(func() {})
			s.check(requests)
		})
	}
}

func (s *simulation) check(requests []modelRequest) {
	winners := make(map[string]int)
	for i, r := range requests {
		winners[cmp.Or(r.id, "#"+strconv.Itoa(i))] = i
	}
	times, latest := make(map[int]int), make(map[string]int)
	for _, e := range s.delivered {
		i, err := strconv.Atoi(string(e.Value))
		s.must(err)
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
	got := s.pendingValues()
	if slices.Sort(want); !slices.Equal(got, want) {
		s.t.Errorf("pending: %v\nwant:    %v", got, want)
	}
	if len(want) == 0 || len(s.delivered) == 0 {
		s.t.Error("the run proved nothing")
	}
}

// pendingValues reads Redis directly, and checks that the keys agree with each other.
func (s *simulation) pendingValues() (values []string) {
	client := s.redis
	for _, key := range client.Keys(s.ctx, s.env.Name+":*:entries").Val() {
		prefix := key[:len(key)-len("entries")]
		entries, routes := client.HGetAll(s.ctx, key).Val(), client.HGetAll(s.ctx, prefix+"routes").Val()
		pending := client.ZRange(s.ctx, prefix+"due:orders", 0, -1).Val()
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
