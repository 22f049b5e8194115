//go:build linux

package rig

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

// Relay stands between an instance and one server, and can hold the requests back as a broken network would.
type Relay struct {
	Addr string
	// Close drops the connections.
	Close func()

	target string
	kafka  bool
	holds  atomic.Pointer[func(request []byte) bool]
}

// RelayRedis starts a relay to the Redis at addr.
func RelayRedis(ctx context.Context, addr string) (*Relay, error) {
	return startRelay(ctx, addr, false)
}

// RelayKafka starts a relay to a lone broker. It puts its own address in place of the broker's, so that no client goes round it.
func RelayKafka(ctx context.Context, addr string) (*Relay, error) { return startRelay(ctx, addr, true) }

func startRelay(ctx context.Context, target string, kafka bool) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	r := &Relay{Addr: listener.Addr().String(), target: target, kafka: kafka, Close: func() {
		cancel()
		listener.Close()
		running.Wait()
	}}
	r.Heal()
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, nil
}

// Hold holds every request.
func (r *Relay) Hold() { r.holds.Store(new(func([]byte) bool { return true })) }

// HoldKinds holds some kinds of Kafka's requests.
func (r *Relay) HoldKinds(keys ...protocol.ApiKey) {
	r.holds.Store(new(func(frame []byte) bool {
		return slices.Contains(keys, protocol.ApiKey(binary.BigEndian.Uint16(frame[4:])))
	}))
}

// Heal forwards what was held.
func (r *Relay) Heal() { r.holds.Store(new(func([]byte) bool { return false })) }

func (r *Relay) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.target)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { client.Close(); server.Close() })
	var forwarding sync.WaitGroup
	defer forwarding.Wait()
	forwarding.Go(func() {
		defer cancel()
		r.forward(client, server, func(request []byte) []byte {
			for (*r.holds.Load())(request) && backoff.Sleep(ctx, 10*time.Millisecond) {
			}
			return request
		})
	})
	defer cancel()
	r.forward(server, client, func(reply []byte) []byte {
		if r.kafka {
			return bytes.ReplaceAll(reply, advertised(r.target), advertised(r.Addr))
		}
		return reply
	})
}

// forward passes on Kafka's frames whole, and Redis's bytes as they come, until a connection ends.
func (r *Relay) forward(from io.Reader, to io.Writer, pass func([]byte) []byte) {
	buffer := make([]byte, 64<<10)
	for {
		var size int
		var err error
		if !r.kafka {
			size, err = from.Read(buffer)
		} else if _, err = io.ReadFull(from, buffer[:4]); err == nil {
			size = 4 + int(binary.BigEndian.Uint32(buffer))
			buffer = slices.Grow(buffer[:4], size)[:size]
			_, err = io.ReadFull(from, buffer[4:])
		}
		if err == nil {
			_, err = to.Write(pass(buffer[:size]))
		}
		if err != nil {
			return
		}
	}
}

// advertised is an address as Kafka's replies spell it.
func advertised(addr string) []byte {
	parsed := netip.MustParseAddrPort(addr)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}
