package embedded

import "github.com/alicebob/miniredis/v2"

// Redis is a standalone Redis server. Its TIME is the real time.
type Redis struct {
	server *miniredis.Miniredis
	addr   string
}

// StartRedis listens on addr, where port 0 picks a free one. Its error wraps ErrNotLoopback or
// ErrPortTaken if that is the cause.
func StartRedis(addr string) (*Redis, error) {
	ipAddr, err := loopbackAddr(addr)
	if err != nil {
		return nil, err
	}
	server := miniredis.NewMiniRedis()
	if err := server.StartAddr(ipAddr); err != nil {
		return nil, listenError(addr, err)
	}
	installScripting(server.Server())
	return &Redis{server: server, addr: server.Addr()}, nil
}

// Addr is the server's host:port.
func (r *Redis) Addr() string { return r.addr }

// Close stops the server and forgets its keys.
func (r *Redis) Close() { r.server.Close() }
