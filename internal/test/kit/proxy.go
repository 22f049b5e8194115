package kit

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// Proxy forwards TCP connections to one loopback server, and can make the network fail. Kafka's
// clients would go round it, so they need a KafkaProxy.
type Proxy struct {
	Addr string

	t      testing.TB
	target string
	// newLink returns how one connection's traffic is cut into chunks, in each direction.
	newLink func() (nextRequest, nextReply chunkReader)
	running sync.WaitGroup

	mu       sync.Mutex
	listener net.Listener    // nil while refusing
	links    context.Context // its end closes the present connections
	cutLinks context.CancelFunc
	delay    time.Duration

	requests, replies gate
}

// chunkReader returns the next bytes to forward. It may hold them back until ctx ends.
type chunkReader func(ctx context.Context, from io.Reader) ([]byte, error)

// NewProxy starts a healthy proxy to target, a host:port.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p := newProxy(t, target, func() (_, _ chunkReader) { return newRawReader(), newRawReader() })
	p.Heal()
	return p
}

func newProxy(t testing.TB, target string, newLink func() (_, _ chunkReader)) *Proxy {
	p := &Proxy{Addr: FreeAddr(t), t: t, target: target, newLink: newLink}
	p.links, p.cutLinks = context.WithCancel(context.Background())
	t.Cleanup(func() {
		p.Refuse()
		p.running.Wait()
	})
	return p
}

func newRawReader() chunkReader {
	buffer := make([]byte, 64<<10)
	return func(_ context.Context, from io.Reader) ([]byte, error) {
		n, err := from.Read(buffer)
		return buffer[:n], err
	}
}

// Cut closes the present connections, and drops what is held on them. New ones are taken.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutLinks()
	p.links, p.cutLinks = context.WithCancel(context.Background())
}

// Refuse closes the present connections and refuses new ones, as a server that is down does.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	if p.listener != nil {
		p.listener.Close()
		p.listener = nil
	}
	p.mu.Unlock()
	p.Cut()
}

// Hang keeps connections open and holds all traffic.
func (p *Proxy) Hang() {
	p.requests.shut()
	p.replies.shut()
}

// HangReplies lets the server get and act on requests, and holds its answers. A Cut then loses them.
func (p *Proxy) HangReplies() { p.replies.shut() }

// Delay holds each chunk of traffic for the given time, in both directions.
func (p *Proxy) Delay(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// Heal ends every fault, and forwards what was held.
func (p *Proxy) Heal() {
	p.t.Helper()
	p.requests.open()
	p.replies.open()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = 0
	if p.listener == nil {
		awaitFree(p.t, p.Addr)
		listener, err := net.Listen("tcp", p.Addr)
		must(p.t, err, "listen for the proxy")
		p.listener = listener
		p.running.Go(func() { p.accept(listener) })
	}
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		links, refusing := p.links, p.listener != listener
		p.mu.Unlock()
		if refusing {
			client.Close()
			return
		}
		p.running.Go(func() { p.serve(links, client) })
	}
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	nextRequest, nextReply := p.newLink()
	p.running.Go(func() { defer cancel(); p.forward(ctx, client, server, nextRequest, &p.requests) })
	p.running.Go(func() { defer cancel(); p.forward(ctx, server, client, nextReply, &p.replies) })
	<-ctx.Done()
}

func (p *Proxy) forward(ctx context.Context, from io.Reader, to io.Writer, next chunkReader, direction *gate) {
	for {
		chunk, err := next(ctx, from)
		if err != nil {
			return
		}
		p.mu.Lock()
		delay := p.delay
		p.mu.Unlock()
		time.Sleep(delay)
		if direction.pass(ctx) != nil {
			return
		}
		if _, err := to.Write(chunk); err != nil {
			return
		}
	}
}
