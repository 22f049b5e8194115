package kafkaio

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

// errSessionLost means that a connection could not be used, and that nothing of the request was sent.
var errSessionLost = errors.New("the SASL session could not be renewed")

// connect opens a connection to the broker at addr, by way of via, which is addr or its IP address.
func (cfg Config) connect(ctx context.Context, addr, via string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", via)
	if err != nil || cfg.TLS == nil {
		return conn, err
	}
	named := cfg.TLS.Clone()
	if named.ServerName == "" {
		named.ServerName, _, _ = net.SplitHostPort(addr)
	}
	secured := tls.Client(conn, named)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

// openSession is connect and the SASL login, for kafka-go's transport. Its own login would throw
// away the session's lifetime, and the broker's reason for a refusal.
func (cfg Config) openSession(ctx context.Context, addr, via string) (net.Conn, error) {
	conn, err := cfg.connect(ctx, addr, via)
	if err != nil || cfg.SASL == nil {
		return conn, err
	}
	// The transport sets deadlines of its own from here on.
	deadline, _ := ctx.Deadline()
	_ = conn.SetDeadline(deadline)
	s := &session{Conn: conn, login: login{conn: conn, addr: addr, mechanism: cfg.SASL}}
	if s.login.offer, err = askVersions(conn); err == nil {
		err = s.logIn(ctx)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return s, nil
}

// session logs in again before a request, once three quarters of its lifetime have passed. Kafka closes
// a connection only on a request that comes too late, and takes a login at any time, so an idle one
// needs nothing. It carries one request at a time, as the transport's connections do.
type session struct {
	net.Conn
	login   login
	renewAt time.Time // zero if the session does not end
	writing bool      // a request may take several writes
}

func (s *session) logIn(ctx context.Context) error {
	began := time.Now()
	lifetime, err := s.login.run(ctx)
	if s.renewAt = (time.Time{}); lifetime > 0 {
		s.renewAt = began.Add(lifetime / 4 * 3)
	}
	return err
}

func (s *session) Write(p []byte) (int, error) {
	if !s.writing && !s.renewAt.IsZero() && time.Now().After(s.renewAt) {
		// The request's deadline is on the socket, and a mechanism bounds its own wait.
		if err := s.logIn(context.Background()); err != nil {
			return 0, fmt.Errorf("%w: %w", errSessionLost, err)
		}
	}
	s.writing = true
	return s.Conn.Write(p)
}

func (s *session) Read(p []byte) (int, error) {
	s.writing = false
	return s.Conn.Read(p)
}
