package loadgen

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"
)

// NameBytes is the length of every id and key.
const NameBytes = 16

// Workload is one run of a Load: it gives each message, numbered from 0, its bytes and its times.
type Workload struct {
	Load
	Start time.Time

	run  uint32 // starts every id, to keep runs apart from each other and from real schedules
	pool []byte
}

// NewWorkload starts a run now.
func NewWorkload(load Load, clock Clock) *Workload {
	w := &Workload{Load: load, run: rand.Uint32()}
	if load.Compressible {
		w.pool = textPool()
	} else {
		w.pool = randomPool()
	}
	w.Start = clock.Now()
	return w
}

// AppendID appends a message's id: the run and the number, in hexadecimal.
func (w *Workload) AppendID(dst []byte, n int) []byte { return appendHex(dst, w.serial(n)) }

// Number is the inverse of AppendID. It returns false for an id that is not this run's.
func (w *Workload) Number(id []byte) (int, bool) {
	var raw [NameBytes / 2]byte
	if len(id) != NameBytes {
		return 0, false
	}
	_, err := hex.Decode(raw[:], id)
	n := int(binary.BigEndian.Uint32(raw[4:]))
	return n, err == nil && binary.BigEndian.Uint32(raw[:]) == w.run && n < w.Count
}

// AppendKey appends a message's key, which has nothing in common with its id.
func (w *Workload) AppendKey(dst []byte, n int) []byte { return appendHex(dst, scramble(w.serial(n))) }

// Value returns a message's value, which must not be changed.
func (w *Workload) Value(n int) []byte {
	at := int64(n) * int64(w.Size) % int64(len(w.pool)-w.Size)
	return w.pool[at:][:w.Size:w.Size]
}

// Turn is when a message is to be sent.
func (w *Workload) Turn(n int) time.Time {
	if w.Rate == 0 {
		return w.Start
	}
	return w.Start.Add(time.Duration(n) * time.Second / time.Duration(w.Rate))
}

// Due is a message's due time, a whole millisecond.
func (w *Workload) Due(n int) time.Time {
	wait := w.Delay
	if w.Spread > 0 {
		wait += time.Duration(scramble(^w.serial(n)) % uint64(w.Spread))
	}
	return roundUp(w.Turn(n).Add(wait))
}

// FirstDue is a time before which nothing is due.
func (w *Workload) FirstDue() time.Time { return roundUp(w.Start.Add(w.Delay)) }

// LastDue is a time after which nothing is due.
func (w *Workload) LastDue() time.Time { return roundUp(w.Turn(w.Count - 1).Add(w.Delay + w.Spread)) }

// Cancelled reports whether a message is one of those, evenly spaced, that get a cancel.
func (w *Workload) Cancelled(n int) bool { return w.cancelsBelow(n+1) > w.cancelsBelow(n) }

// Cancels is how many messages get a cancel.
func (w *Workload) Cancels() int { return w.cancelsBelow(w.Count) }

// The small addend keeps a product such as 0.29 × 100 from falling just short of a whole number.
func (w *Workload) cancelsBelow(n int) int { return int(float64(n)*w.Cancel + 1e-6) }

func (w *Workload) serial(n int) uint64 { return uint64(w.run)<<32 | uint64(n) }

func roundUp(t time.Time) time.Time {
	return time.UnixMilli(t.Add(time.Millisecond - 1).UnixMilli())
}

func appendHex(dst []byte, number uint64) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], number)
	return hex.AppendEncode(dst, raw[:])
}

// scramble is the output function of SplitMix64, which maps distinct numbers to distinct numbers.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
