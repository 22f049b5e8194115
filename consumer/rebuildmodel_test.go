package consumer

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/shard"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

var seeds = flag.Uint64("seeds", 20, "how many logs the model of rebuilds tries")

// oneTag begins ids that share a shard.
const oneTag = "{one}"

var oneShard = entry.ShardOf(oneTag)

// definition is what an ensure compares. Two are the same if they are equal.
type definition struct {
	value, label string
	// The first occurrence is at until or, if that is 0, wait after the request.
	until, wait int64
	// With every, it is a loop, which has no end unless it has times.
	every, times int64
	skipsMissed  bool
}

func randomDefinition(rng *rand.Rand, at int64, labels []string) definition {
	d := definition{value: fmt.Sprint(rng.Uint32()), wait: rng.Int64N(6000)}
	if rng.IntN(3) > 0 {
		d.label = strings.Join(labels[rng.IntN(len(labels)-1):][:1+rng.IntN(2)], ",")
	}
	if rng.IntN(3) == 0 {
		d.until = sentAt + at - 3000 + rng.Int64N(7000)
	}
	if rng.IntN(2) == 0 {
		d.every, d.times, d.skipsMissed = 700+rng.Int64N(1500), rng.Int64N(5), rng.IntN(2) == 0
	}
	return d
}

func (d definition) headers() string {
	headers := fmt.Sprintf("delay-for=%dms", d.wait)
	if d.until != 0 {
		headers = fmt.Sprint("delay-until=", d.until)
	}
	if d.every != 0 {
		headers += fmt.Sprintf("|delay-every=%dms|delay-missed=%s", d.every, map[bool]string{true: "once", false: "all"}[d.skipsMissed])
	}
	if d.times != 0 {
		headers += fmt.Sprint("|delay-times=", d.times)
	}
	return headers + "|delay-label=" + d.label
}

// accepted is a request that the model has let in.
type accepted struct {
	definition
	place
	// Its occurrences are from first to last, and none before from is delivered.
	first, last, from int64
}

func (d definition) sent(where place, timestamp int64) accepted {
	a := accepted{definition: d, place: where, first: d.until}
	if d.until == 0 {
		a.first = timestamp + d.wait
	}
	if a.last = a.first + d.every*(d.times-1); d.every != 0 && d.times == 0 {
		a.last = shard.Never
	}
	return a
}

func (a accepted) has(o entry.Progress) bool {
	return o.Due >= a.from && o.Due == a.first+(o.Run-1)*a.every
}

// rules is docs/headers.md for one partition. It knows nothing of deliveries.
type rules struct {
	held    map[string]accepted
	windows map[string]int64 // their ends
	// before has what was held before each offset.
	before []map[string]accepted
}

func (r *rules) schedule(id string, a accepted, timestamp, uniqueFor int64, ensure bool) {
	if uniqueFor != 0 {
		if timestamp < r.windows[id] {
			return
		}
		r.windows[id] = timestamp + uniqueFor
	}
	switch held := r.held[id]; {
	case !ensure:
		r.held[id] = a
	case held.definition == a.definition && (held.last >= timestamp || a.last < timestamp):
	case a.last < timestamp:
		delete(r.held, id)
	default:
		a.from = timestamp
		r.held[id] = a
	}
}

// rebuildModel is a simulation in which each id and each label keeps to one partition.
type rebuildModel struct {
	*simulation
	rng   *rand.Rand
	ids   [][]string // by partition
	rules []rules
	// mixes lets an ensure have delay-unique-for too.
	mixes bool
	// reached is how far each partition has ever been read.
	reached   []int64
	snapshots []copied
	steps     []string
}

func (m *rebuildModel) sendRandomRequests(p, count int) {
	r := rules{held: make(map[string]accepted), windows: make(map[string]int64), before: []map[string]accepted{nil, nil}}
	// Definitions outlive their schedules only once a partition has had an ensure.
	m.send(p, 0, "", "delay-action=ensure|delay-until=1000000000|delay-id="+oneTag)
	ids, labels := make([]string, 1+m.rng.IntN(4)), []string{fmt.Sprint("a", p), fmt.Sprint("b", p), fmt.Sprint("c", p)}
	known := make(map[string][2]definition) // the last two of each id
	for i := range ids {
		ids[i] = fmt.Sprint(oneTag, p, "-", i)
	}
	for at := int64(0); len(m.logs[p]) < count; at += m.rng.Int64N(3) * m.rng.Int64N(500) {
		id, roll := ids[m.rng.IntN(len(ids))], m.rng.IntN(20)
		if change := m.rng.IntN(8); change == 0 || known[id][1].value == "" {
			known[id] = [2]definition{randomDefinition(m.rng, at, labels), known[id][0]}
		} else if change == 1 {
			known[id] = [2]definition{known[id][1], known[id][0]}
		}
		d, ensure, uniqueFor := known[id][0], roll >= 9, int64(0)
		headers := "delay-id=" + id + "|" + d.headers() + fmt.Sprint("|traceparent=", at)
		if (!ensure || m.mixes) && m.rng.IntN(2) == 0 {
			uniqueFor = 1 + m.rng.Int64N(4000)
			headers += fmt.Sprintf("|delay-unique-for=%dms", uniqueFor)
		}
		switch {
		case roll == 0:
			m.send(p, at, "", headers+"|delay-target=__denied")
		case roll == 1:
			m.send(p, at, "", headers+"|delay-action=cancel")
			delete(r.held, id)
		case roll < 4:
			label := labels[m.rng.IntN(len(labels))]
			m.send(p, at, "", "delay-action=cancel-all|delay-label="+label)
			maps.DeleteFunc(r.held, func(_ string, a accepted) bool { return strings.Contains(a.label, label) })
		default:
			where := m.send(p, at, d.value, headers+map[bool]string{true: "|delay-action=ensure"}[ensure])
			r.schedule(id, d.sent(where, sentAt+at), sentAt+at, uniqueFor, ensure)
		}
		r.before = append(r.before, maps.Clone(r.held))
	}
	m.ids, m.rules, m.reached = append(m.ids, ids), append(m.rules, r), append(m.reached, 0)
}

func (m *rebuildModel) note(format string, args ...any) {
	m.steps = append(m.steps, fmt.Sprintf(format, args...))
}

// readSome mostly reads the partition that is behind, or nothing would be delivered.
func (m *rebuildModel) readSome(most int64) {
	unread := m.unread()
	if len(unread) == 0 {
		return
	}
	slices.SortFunc(unread, func(a, b int) int { return int(m.fetches[a].next.Arrival - m.fetches[b].next.Arrival) })
	unread = unread[:1+m.rng.IntN(len(unread))]
	m.read(1+m.rng.Int64N(most), unread...)
	for _, p := range unread {
		m.reached[p] = max(m.reached[p], m.fetches[p].next.Offset)
		m.note("read %d to %d", p, m.fetches[p].next.Offset)
	}
}

// catchUp delivers nothing, since the frontier waits for it.
func (m *rebuildModel) catchUp() {
	for slices.ContainsFunc(m.fetches, func(r *fetchRequest) bool { return r.next.Offset < m.reached[r.partition.index] }) {
		if m.readSome(12); m.rng.IntN(2) == 0 {
			m.tidy()
		}
	}
}

func (m *rebuildModel) tidy() {
	for m.rng.IntN(4) > 0 && m.sweep(oneShard) {
		m.note("sweep")
	}
	m.tick()
	m.note("tick")
}

// work is one step of a healthy bridge.
func (m *rebuildModel) work() {
	m.late = m.rng.Int64N(2) * m.rng.Int64N(4000)
	switch m.rng.IntN(4) {
	case 0:
		m.mark()
		m.note("mark %v", m.marks)
	case 1:
		m.tidy()
		m.deliver(func() { m.readSome(3) })
		m.note("deliver around that")
	default:
		m.readSome(5)
		m.tidy()
	}
	m.compare()
}

// snapshot goes on working while it scans, and has each id as it was at one of those moments.
func (m *rebuildModel) snapshot() {
	n := oneShard
	taken, unpin := m.pin(n)
	m.note("pin")
	moments, momentOf := 1+m.rng.IntN(5), make(map[string]int)
	for moment := range moments {
		for _, raw := range m.scan(n) {
			if _, chosen := momentOf[raw.ID]; !chosen {
				momentOf[raw.ID] = m.rng.IntN(moments)
			}
			if momentOf[raw.ID] == moment {
				taken.records = append(taken.records, raw)
				m.note("scan %q", raw.ID)
			}
		}
		m.work()
	}
	unpin()
	m.snapshots = append(m.snapshots, taken)
}

func (m *rebuildModel) compare() {
	m.t.Helper()
	held := m.holdings(oneShard, slices.Concat(m.ids...)...)
	for p, ids := range m.ids {
		for _, id := range ids {
			want, wanted := m.rules[p].before[m.fetches[p].next.Offset][id]
			switch got := held[id]; {
			case !got.Pending && (!wanted || m.finished[want.place]):
			case !got.Pending:
				m.fail(p, "%s is lost, and should hold %+v", id, want)
			case !wanted || got.Offset != want.offset || !want.has(got.Definition.Progress):
				m.fail(p, "%s holds offset %d at %+v, and should hold %+v", id, got.Offset, got.Definition.Progress, want)
			}
		}
	}
}

func (m *rebuildModel) fail(p int, format string, args ...any) {
	m.t.Helper()
	for _, record := range m.logs[p][:m.fetches[p].next.Offset] {
		m.t.Logf("%d/%d at %d: %s %s", p, record.Offset, record.Timestamp-sentAt, record.Value, record.Headers[1:])
	}
	m.t.Log(strings.Join(m.steps, "; "))
	m.t.Fatalf(format, args...)
}

func TestAnyRebuildDecidesAsTheFirstReadingDid(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			const partitions = 2
			m := &rebuildModel{
				simulation: newSimulation(t, partitions, []int{oneShard}, kit.WithVars(kit.Vars{"BRIDGE_TOMBSTONE_TTL": "2s"})),
				rng:        rand.New(rand.NewPCG(seed, 0)), mixes: seed%2 == 1, snapshots: make([]copied, 1),
			}
			for p := range partitions {
				m.sendRandomRequests(p, 100)
			}
			for m.read(1, upTo(partitions)...); len(m.unread()) > 0; m.compare() {
				switch roll := m.rng.IntN(12); {
				case roll < 2:
					m.snapshot()
				case roll < 5:
					flushed, from := m.rng.IntN(3) > 0, max(0, len(m.snapshots)-1-m.rng.IntN(3))
					unnamed := !flushed && m.rng.IntN(2) == 0
					if flushed {
						m.flush()
					} else if unnamed {
						m.loseRoutes()
					}
					m.note("rebuild from %v, flushed: %v, routes lost: %v", m.snapshots[from].Checkpoints, flushed, unnamed)
					m.rebuild(oneShard, m.snapshots[from])
				case roll < 6:
					count := 1 + m.rng.Int64N(8)
					m.readAhead(count)
					m.note("read %d ahead", count)
					for p, r := range m.fetches {
						m.reached[p] = min(r.next.Offset+count, int64(len(m.logs[p])))
					}
				default:
					m.work()
				}
				m.catchUp()
			}
		})
	}
}
