package kit

import (
	"math/rand/v2"
	"net"
	"runtime"
	"strconv"
	"syscall"
	"testing"
)

// FreeAddr reserves a loopback address for the rest of the test, so a server can stop and come back
// on it. The port is below the range that the kernel hands to outgoing connections, and holding
// its UDP twin keeps it from the tests of other processes.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 1000 {
		addr := "127.0.0.1:" + strconv.Itoa(20000+rand.IntN(6000))
		reservation, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		if !isFree(addr) {
			reservation.Close()
			continue
		}
		t.Cleanup(func() { reservation.Close() })
		return addr
	}
	t.Fatal("found no free port")
	return ""
}

// isFree holds off forks, since a child would keep the probe's port until it has started its program.
func isFree(addr string) bool {
	if runtime.GOOS == "linux" { // elsewhere Listen takes this lock itself
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	listener, err := net.Listen("tcp", addr)
	return err == nil && listener.Close() == nil
}

// awaitFree outwaits such a child's copy of a listener that this process has closed.
func awaitFree(t testing.TB, addr string) {
	t.Helper()
	Eventually(t, addr+" to be free", func() bool { return isFree(addr) })
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
