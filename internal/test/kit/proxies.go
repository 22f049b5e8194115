package kit

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"time"
)

// Proxies stand before all the servers of a cluster, and fail together. Each method is that of Proxy.
type Proxies []*Proxy

// NewRedisProxies starts healthy proxies to a Redis, or to all the nodes of a Cluster. They rewrite
// the addresses that nodes give of each other, so a client never goes round them.
func NewRedisProxies(t testing.TB, nodes ...*Redis) Proxies {
	t.Helper()
	proxies := make(Proxies, len(nodes))
	newLink := func() (_, _ chunkReader) {
		nextReply := newRawReader()
		return newRawReader(), func(ctx context.Context, from io.Reader) ([]byte, error) {
			chunk, err := nextReply(ctx, from)
			return proxies.rewriteRedisAddrs(chunk), err
		}
	}
	for i, node := range nodes {
		proxies[i] = newProxy(t, node.Addr, newLink)
	}
	proxies.Heal()
	return proxies
}

// rewriteRedisAddrs knows the forms of MOVED, CLUSTER SLOTS and CLUSTER SHARDS.
func (ps Proxies) rewriteRedisAddrs(reply []byte) []byte {
	if !bytes.Contains(reply, []byte("127.0.0.1")) {
		return reply
	}
	for _, p := range ps {
		for _, before := range []string{"127.0.0.1:", "127.0.0.1\r\n:", "port\r\n:"} {
			reply = bytes.ReplaceAll(reply, []byte(before+portOf(p.target)+"\r"), []byte(before+portOf(p.Addr)+"\r"))
		}
	}
	return reply
}

// Addrs is the comma list to give a client.
func (ps Proxies) Addrs() string {
	var addrs []string
	for _, p := range ps {
		addrs = append(addrs, p.Addr)
	}
	return strings.Join(addrs, ",")
}

// Cut closes the present connections.
func (ps Proxies) Cut() { ps.each((*Proxy).Cut) }

// Refuse also refuses new ones.
func (ps Proxies) Refuse() { ps.each((*Proxy).Refuse) }

// Hang holds all traffic.
func (ps Proxies) Hang() { ps.each((*Proxy).Hang) }

// HangReplies holds the answers.
func (ps Proxies) HangReplies() { ps.each((*Proxy).HangReplies) }

// Delay slows all traffic.
func (ps Proxies) Delay(delay time.Duration) { ps.each(func(p *Proxy) { p.Delay(delay) }) }

// Heal ends every fault.
func (ps Proxies) Heal() { ps.each((*Proxy).Heal) }

func (ps Proxies) each(action func(*Proxy)) {
	for _, p := range ps {
		action(p)
	}
}
