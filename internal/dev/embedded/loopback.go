package embedded

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"syscall"
)

// Why a server cannot have the address that it was asked to listen on.
var (
	ErrNotLoopback = errors.New("not a loopback address")
	ErrPortTaken   = errors.New("the port is taken")
)

// loopbackAddr returns addr with an IP address for its host. Names other than localhost are not
// looked up, since what they resolve to can change.
func loopbackAddr(addr string) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	switch {
	case err != nil:
		return "", err
	case strings.EqualFold(host, "localhost"):
		return net.JoinHostPort("127.0.0.1", port), nil
	case net.ParseIP(host).IsLoopback():
		return addr, nil
	}
	return "", fmt.Errorf("listen on %s: %w", addr, ErrNotLoopback)
}

func listenError(addr string, err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("listen on %s: %w", addr, ErrPortTaken)
	}
	return err
}

// listenOnLoopback answers for "localhost" on IPv6 as well, where there is such an address: kcat
// tries that one first, and gives up when it is refused.
func listenOnLoopback(addr string) (net.Listener, error) {
	ipAddr, err := loopbackAddr(addr)
	if err != nil {
		return nil, err
	}
	first, err := net.Listen("tcp", ipAddr)
	if err != nil {
		return nil, listenError(addr, err)
	}
	if ipAddr == addr {
		return first, nil
	}
	second, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv6loopback, Port: first.Addr().(*net.TCPAddr).Port})
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		first.Close()
		return nil, listenError(addr, err)
	case err != nil:
		return first, nil // no IPv6 here
	}
	return mergeListeners(first, second), nil
}

// mergedListener accepts from two listeners, and has the address of the first.
type mergedListener struct {
	first, second net.Listener
	accepted      chan net.Conn
	closed        chan struct{}
	closeOnce     sync.Once
}

func mergeListeners(first, second net.Listener) *mergedListener {
	m := &mergedListener{first: first, second: second, accepted: make(chan net.Conn), closed: make(chan struct{})}
	go m.acceptFrom(first)
	go m.acceptFrom(second)
	return m
}

func (m *mergedListener) acceptFrom(listener net.Listener) {
	defer m.Close()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		select {
		case m.accepted <- conn:
		case <-m.closed:
			conn.Close()
		}
	}
}

func (m *mergedListener) Accept() (net.Conn, error) {
	select {
	case conn := <-m.accepted:
		return conn, nil
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

func (m *mergedListener) Addr() net.Addr { return m.first.Addr() }

func (m *mergedListener) Close() (err error) {
	m.closeOnce.Do(func() {
		close(m.closed)
		err = errors.Join(m.first.Close(), m.second.Close())
	})
	return err
}
