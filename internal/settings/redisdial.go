package settings

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// tlsDialer keeps the handshake apart from the connection. A plain Redis takes the greeting for the
// start of a command and may wait for the rest, which would look like a server that is down.
func tlsDialer(config *tls.Config, timeout time.Duration) func(ctx context.Context, network, addr string) (net.Conn, error) {
	// These are go-redis's own, by which a dead peer shows within a minute.
	dialer := &net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 5 * time.Second, Count: 3}}
	var everAnswered atomic.Bool
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		plain, err := dialer.DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		named := config.Clone()
		if named.ServerName == "" {
			named.ServerName, _, _ = net.SplitHostPort(addr) // it has just been dialled
		}
		conn := tls.Client(plain, named)
		if err = conn.HandshakeContext(ctx); err == nil {
			everAnswered.Store(true)
			return conn, nil
		}
		_ = plain.Close()
		looksPlain := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.As(err, new(tls.RecordHeaderError))
		if looksPlain && !everAnswered.Load() {
			err = fmt.Errorf("%s does not answer in TLS; if it is a plain port, start BRIDGE_REDIS_URL with redis, not rediss: %w", addr, err)
		}
		return nil, err
	}
}
