package kit

import (
	"math/rand/v2"
	"net"
	"strconv"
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
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			reservation.Close()
			continue
		}
		listener.Close()
		t.Cleanup(func() { reservation.Close() })
		return addr
	}
	t.Fatal("found no free port")
	return ""
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
