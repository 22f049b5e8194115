package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapFloor is how far the heap may always grow. Go's default would collect
	// a steady bridge's few live megabytes many times a second, and a burst's twice as often.
	heapFloor = 48 << 20
	// leastGrowth, in percent, applies to a heap that is large already, and keeps a burst's peak down.
	leastGrowth = 50
	// runtimeFloor is the runtime's own least heap, which it scales by the percentage too.
	runtimeFloor = 4 << 20
)

// paceCollector sets the collector's target anew after each collection, unless GOGC has set it.
// A memory limit would do the same until the live heap passed it, and then collect without pause.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(leastGrowth, int(100*heapFloor/max(live[0].Value.Uint64(), runtimeFloor))-100))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
