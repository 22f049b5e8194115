//go:build chaos

package chaos

import (
	"math/rand/v2"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/chaos/checker"
)

const (
	requestPartitions = 6
	targetPartitions  = 3
	tags              = 24
	// beat is the workload's unit of time, in milliseconds.
	beat = 50
)

// workload makes up the requests. What it makes depends on the seed and the quotas alone, but for
// the instants in delay-until, which count from the start.
type workload struct {
	random *rand.Rand
	start  int64
	beats  int64
	ids    int
	// planned holds the cancels and replacements that are yet to be sent, by beat.
	planned map[int64][]checker.Request
}

func newWorkload(seed uint64, start int64) *workload {
	return &workload{random: rand.New(rand.NewPCG(seed, 1)), start: start, planned: make(map[int64][]checker.Request)}
}

// next returns the requests of the next beat: those planned for it, and new ones up to the quota.
func (w *workload) next(quota int) []checker.Request {
	for len(w.planned[w.beats]) < quota {
		w.beginStory()
	}
	requests := w.planned[w.beats]
	delete(w.planned, w.beats)
	w.beats++
	return requests
}

func (w *workload) plan(after int64, r checker.Request) {
	at := w.beats + max(0, after)/beat
	w.planned[at] = append(w.planned[at], r)
}

// beginStory plans a schedule and whatever later happens to its id.
func (w *workload) beginStory() {
	var id string
	switch w.ids++; w.random.IntN(10) {
	case 0, 1, 2:
		w.plan(0, w.schedule("", 0, w.random.Int32N(requestPartitions)))
		return
	case 3, 4, 5:
		id = "{t" + strconv.Itoa(w.random.IntN(tags)) + "}" + strconv.Itoa(w.ids)
	default:
		id = "n" + strconv.Itoa(w.ids)
	}

	last, at := w.schedule(id, 0, w.random.Int32N(requestPartitions)), int64(0)
	w.plan(0, last)
	for steps := 0; steps < 5 && w.chance(45); steps++ {
		at += max(0, w.gapAfter(last, at))
		partition := last.Partition
		if w.chance(50) {
			partition = w.random.Int32N(requestPartitions)
		}
		switch roll := w.random.IntN(100); {
		case roll < 3:
			// It must leave the pending schedule alone.
			w.plan(at, checker.Request{Position: checker.Position{Partition: partition}, Action: checker.Refused, ID: id, ErrorCode: "bad-value"})
			continue
		case roll < 55 && last.Action != checker.Cancel:
			last = checker.Request{Position: checker.Position{Partition: partition}, Action: checker.Cancel, ID: id}
		default:
			last = w.schedule(id, at, partition)
		}
		w.plan(at, last)
	}
}

// gapAfter picks how long after a request, sent at the given time, the next for its id is sent.
func (w *workload) gapAfter(r checker.Request, sentAt int64) int64 {
	if r.Action == checker.Cancel {
		return w.between(0, 2000)
	}
	untilDue := r.For
	if r.Until != 0 {
		untilDue = r.Until - w.now() - sentAt
	}
	if r.Times > 0 {
		untilDue += r.Every * w.random.Int64N(int64(r.Times))
	}
	switch roll := w.random.IntN(100); {
	case roll < 10:
		return 0 // Kafka decides which of the two is later, and they often tie
	case roll < 45:
		return untilDue - w.between(1000, 2000) // only just timely
	case roll < 65:
		return untilDue - w.between(-200, 400) // a race with the delivery
	case roll < 75:
		return untilDue + w.between(0, 3000) // the id is finished
	default:
		return w.between(0, max(1, untilDue))
	}
}

func (w *workload) schedule(id string, sentAt int64, partition int32) checker.Request {
	r := checker.Request{Position: checker.Position{Partition: partition}, ID: id, TargetPartition: w.random.Int32N(targetPartitions)}
	switch roll := w.random.IntN(100); {
	case roll < 5: // due at once
	case roll < 8:
		r.Until = w.now() + sentAt - w.between(0, 5000)
	case roll < 30:
		// Round instants make many fall due together, where only arrival orders them.
		r.Until = (w.now() + sentAt + w.between(1000, 8000)) / 500 * 500
	case roll < 38:
		r.For = w.between(8000, 20_000) // pending through several faults
	default:
		r.For = w.between(1, 8000)
	}

	// A backlog drains no faster than one wait of such a loop for each pass, so on a busy machine
	// many quick loops that miss nothing would keep the bridge from ever catching up.
	switch roll := w.random.IntN(100); {
	case roll < 4:
		r.Times, r.Every = 2+w.random.IntN(4), w.between(800, 2500)
	case roll < 6:
		r.Times, r.Every, r.MissedOnce = 2+w.random.IntN(6), w.between(100, 1500), true
	case roll < 7:
		r.Times, r.Every, r.Doubling = 2+w.random.IntN(3), w.between(500, 1500), true
	case roll < 10:
		r.Jitter = w.between(1, 1000)
	}
	return r
}

func (w *workload) now() int64                   { return w.start + w.beats*beat }
func (w *workload) chance(percent int) bool      { return w.random.IntN(100) < percent }
func (w *workload) between(from, to int64) int64 { return from + w.random.Int64N(to-from) }
