//go:build chaos

package chaos

import (
	"math/rand/v2"
	"strconv"

	"github.com/delaybridge/delaybridge/internal/test/chaos/checker"
)

const (
	requestPartitions = 6
	targetPartitions  = 3
	tags              = 24
	// beat is the workload's unit of time, in milliseconds.
	beat = 50
	// The percentages of the schedules that go to the further targets.
	pausedShare, limitedShare, failingShare = 10, 6, 6
	// crowdEvery is how often the limited target gets two seconds' worth of its limit at once.
	crowdEvery = 8000
	// repeatedShare is the percentage of stories that send a request again, with delay-unique-for or ensure.
	repeatedShare = 6
	// labelledShare is the percentage of schedules that have a label or two. One of the labels is cancelled every sweepEvery.
	labelledShare, labels, sweepEvery = 8, 12, 500
)

// workload makes up the requests. What it makes depends on the seed and the quotas alone, but for
// the instants in delay-until, which count from the start.
type workload struct {
	random *rand.Rand
	start  int64
	beats  int64
	ids    int
	serial int
	limit  int
	// planned holds the cancels and replacements that are yet to be sent, by beat.
	planned map[int64][]checker.Request
}

func newWorkload(seed uint64, start int64, limit int) *workload {
	return &workload{random: rand.New(rand.NewPCG(seed, 1)), start: start, limit: limit, planned: make(map[int64][]checker.Request)}
}

// next returns the requests of the next beat: those planned for it, and new ones up to the quota.
func (w *workload) next(quota int) []checker.Request {
	if w.beats*beat%crowdEvery == 0 {
		w.planCrowd()
	}
	if w.beats*beat%sweepEvery == 0 {
		w.plan(w.between(0, sweepEvery), checker.Request{
			Position: checker.Position{Partition: w.random.Int32N(requestPartitions)}, Action: checker.CancelAll, Labels: w.labels(1),
		})
	}
	for len(w.planned[w.beats]) < quota {
		w.beginStory()
	}
	requests := w.planned[w.beats]
	delete(w.planned, w.beats)
	w.beats++
	return requests
}

func (w *workload) plan(after int64, r checker.Request) {
	if r.Serial == 0 {
		r.Serial = w.nextSerial()
	}
	at := w.beats + max(0, after)/beat
	w.planned[at] = append(w.planned[at], r)
}

// planCrowd takes no notice of the quota, so that the limit is reached when a slow machine has eased the load.
func (w *workload) planCrowd() {
	for range 2 * w.limit {
		r := w.schedule("", checker.Limited, 0, w.random.Int32N(requestPartitions))
		r.Timing = checker.Timing{Until: w.now() + 2000}
		w.plan(w.between(0, 1000), r)
	}
}

// beginStory plans a schedule and whatever later happens to its id.
func (w *workload) beginStory() {
	if w.ids++; w.chance(repeatedShare) {
		w.planRepeats()
		return
	}
	var id string
	switch w.random.IntN(10) {
	case 0, 1, 2:
		w.plan(0, w.schedule("", w.target(), 0, w.random.Int32N(requestPartitions)))
		return
	case 3, 4, 5:
		id = "{t" + strconv.Itoa(w.random.IntN(tags)) + "}" + strconv.Itoa(w.ids)
	default:
		id = "n" + strconv.Itoa(w.ids)
	}

	last, at := w.schedule(id, w.target(), 0, w.random.Int32N(requestPartitions)), int64(0)
	w.plan(0, last)
	target := last.Target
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
			if w.chance(20) {
				target = w.target()
			}
			last = w.schedule(id, target, at, partition)
		}
		w.plan(at, last)
	}
}

// planRepeats plans an id as an outbox or a starting program treats it: on one partition, and mostly with the same request.
func (w *workload) planRepeats() {
	id, partition, ensure := "r"+strconv.Itoa(w.ids), w.random.Int32N(requestPartitions), w.chance(50)
	fresh := func(at int64) checker.Request {
		r := w.schedule(id, w.target(), at, partition)
		if r.Serial = w.nextSerial(); ensure {
			// A cancel-all is on another partition, where an ensure is not exact.
			r.Ensure, r.Until, r.Labels = true, 0, nil
		} else {
			r.UniqueFor = w.between(1000, 20_000)
		}
		return r
	}
	last := fresh(0)
	w.plan(0, last)
	for steps, at := w.between(1, 6), int64(0); steps > 0; steps-- {
		at += max(0, w.gapAfter(last, at))
		switch roll := w.random.IntN(100); {
		case roll < 15:
			w.plan(at, checker.Request{Position: checker.Position{Partition: partition}, Action: checker.Cancel, ID: id})
			continue
		case roll < 30:
			last = fresh(at)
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
	if r.Target == checker.Paused && w.chance(50) {
		return untilDue + w.between(0, 2000) // overdue, if a pause holds it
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

func (w *workload) target() checker.Target {
	switch roll := w.random.IntN(100); {
	case roll < pausedShare:
		return checker.Paused
	case roll < pausedShare+limitedShare:
		return checker.Limited
	case roll < pausedShare+limitedShare+failingShare:
		return checker.Failing
	}
	return checker.Main
}

func (w *workload) schedule(id string, target checker.Target, sentAt int64, partition int32) checker.Request {
	r := checker.Request{Position: checker.Position{Partition: partition}, ID: id, Target: target, TargetPartition: w.random.Int32N(targetPartitions)}
	switch roll := w.random.IntN(100); {
	case roll < 5: // due at once
	case roll < 8:
		r.Until = w.now() + sentAt - w.between(0, 5000)
	case roll < 30:
		// Round instants make many fall due together, where only arrival orders them.
		r.Until = (w.now() + sentAt + w.between(1000, 8000)) / 500 * 500
	case roll < 40:
		r.For = w.between(8000, 30_000) // pending through several faults, and long after retention has passed it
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
	case roll < 8 && r.For < 8000:
		// Only a snapshot knows how far such a loop has got.
		r.Times, r.Every = 4+w.random.IntN(3), w.between(3500, 5000)
	case roll < 11:
		r.Jitter = w.between(1, 1000)
	}

	// Near the length of a fault or a stretch, so that some expire and some only just go.
	if w.chance(5) || target != checker.Main && w.chance(20) {
		r.ExpireAfter = w.between(100, 4000)
	}
	if w.chance(labelledShare) {
		r.Labels = w.labels(1 + w.random.IntN(2))
	}
	return r
}

func (w *workload) labels(count int) (names []string) {
	for _, n := range w.random.Perm(labels)[:count] {
		names = append(names, "group:"+strconv.Itoa(n))
	}
	return names
}

func (w *workload) nextSerial() int {
	w.serial++
	return w.serial
}

func (w *workload) now() int64                   { return w.start + w.beats*beat }
func (w *workload) chance(percent int) bool      { return w.random.IntN(100) < percent }
func (w *workload) between(from, to int64) int64 { return from + w.random.Int64N(to-from) }
