//go:build profile

package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

// A build with the profile tag takes orders from `make bench` on standard input. Each line ends the
// profile in progress; one that is not empty starts the next, and is the stem of its files' names.
func init() {
	go func() {
		finish := func() error { return nil }
		for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
			err := finish()
			finish = func() error { return nil }
			if err == nil && orders.Text() != "" {
				finish, err = startProfile(orders.Text())
			}
			if err != nil {
				fmt.Fprintln(os.Stderr, "bridge: no more profiles:", err)
				return
			}
		}
	}()
}

func startProfile(stem string) (finish func() error, err error) {
	cpu, err := os.Create(stem + ".cpu.pprof")
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(cpu); err != nil {
		return nil, errors.Join(err, cpu.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return errors.Join(cpu.Close(), writeHeapProfile(stem+".heap.pprof"))
	}, nil
}

func writeHeapProfile(path string) error {
	heap, err := os.Create(path)
	if err != nil {
		return err
	}
	runtime.GC() // the profile shows the heap as of the last collection
	return errors.Join(pprof.WriteHeapProfile(heap), heap.Close())
}
