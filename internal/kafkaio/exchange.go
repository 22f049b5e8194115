package kafkaio

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/backoff"
)

const (
	// maxResponseBytes is above the largest batch that a broker accepts by default.
	maxResponseBytes = 128 << 20
	maxPooledBytes   = 4 << 20
)

var (
	formatter     = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	correlationID atomic.Int32
	buffers       = sync.Pool{New: func() any { return new([]byte) }}
)

func takeBuffer() *[]byte { return buffers.Get().(*[]byte) }

func releaseBuffer(buf *[]byte) {
	if cap(*buf) <= maxPooledBytes {
		*buf = (*buf)[:0]
		buffers.Put(buf)
	}
}

// exchange runs on one of the transport's connections. It is its own reply,
// which keeps the transport from routing, splitting or caching anything.
type exchange struct {
	ctx  context.Context
	key  kmsg.Key
	talk func(conn io.ReadWriter) error
}

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.key) } // kafka-go's name

func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	// The transport would keep a cancelled call's connection until its deadline.
	stop := context.AfterFunc(e.ctx, func() {
		if closer, ok := conn.(io.Closer); ok {
			_ = closer.Close()
		}
	})
	err := e.talk(conn)
	if !stop() {
		return nil, e.ctx.Err()
	}
	return e, err
}

// borrow lends talk a connection to addr, and the highest version of a request,
// up to most, that the broker serves. An error from talk closes the connection.
func (c *Client) borrow(ctx context.Context, addr string, key kmsg.Key, most int16, talk func(io.ReadWriter, int16) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	pool := c.requests
	if key == kmsg.Fetch {
		pool = c.fetches
	}
	request := &exchange{ctx, key, func(conn io.ReadWriter) error {
		if err := c.greet(addr, conn); err != nil {
			return err
		}
		version, err := c.broker(addr).offered.Load().choose(key, most)
		if err != nil {
			return err
		}
		return talk(conn, version)
	}}
	for {
		// A new connection may log in where an old one may not, as when AWS has renamed a role's session.
		if _, err := pool.RoundTrip(ctx, kafka.TCP(addr), request); !errors.Is(err, errSessionLost) || ctx.Err() != nil {
			return backoff.Settle(ctx, err)
		}
	}
}

// pinned sends kafka-go's own messages to exactly the address given.
type pinned struct{ client *Client }

func (p pinned) RoundTrip(ctx context.Context, addr net.Addr, req kafka.Request) (kafka.Response, error) {
	var res protocol.Message
	err := p.client.borrow(ctx, addr.String(), kmsg.Key(req.ApiKey()), req.ApiKey().MaxVersion(), func(conn io.ReadWriter, version int16) (err error) {
		if prepared, ok := req.(protocol.PreparedMessage); ok {
			prepared.Prepare(version)
		}
		res, err = protocol.RoundTrip(conn, version, correlationID.Add(1), clientID, req)
		return err
	})
	if err != nil {
		return nil, err
	}
	return res, nil
}

type response interface {
	kmsg.Response
	kmsg.ThrottleResponse
}

// call sends a message that kafka-go lacks or cannot decode safely. The version
// of req is the highest to use. After an error, res must not be read.
func (c *Client) call(ctx context.Context, addr string, req kmsg.Request, res response) error {
	return c.borrow(ctx, addr, kmsg.Key(req.Key()), req.GetVersion(), func(conn io.ReadWriter, version int16) error {
		req.SetVersion(version)
		err := converse(conn, new([]byte), req, res)
		if millis, _ := res.Throttle(); err == nil {
			c.NoteThrottle(ThrottleRequest, time.Duration(millis)*time.Millisecond)
		}
		return err
	})
}

// converse writes a request and reads its reply, whose byte slices point into buf.
func converse(conn io.ReadWriter, buf *[]byte, req kmsg.Request, res kmsg.Response) error {
	id := correlationID.Add(1)
	*buf = formatter.AppendRequest((*buf)[:0], req, id)
	if _, err := conn.Write(*buf); err != nil {
		return err
	}
	if err := readFrame(conn, buf); err != nil {
		return err
	}
	frame := kbin.Reader{Src: *buf}
	if frame.Int32() != id {
		return errors.New("the reply belongs to another request")
	}
	res.SetVersion(req.GetVersion())
	if res.IsFlexible() && res.Key() != kmsg.ApiVersions.Int16() { // whose header has no tags in any version
		kmsg.SkipTags(&frame)
	}
	if err := res.ReadFrom(frame.Src); err != nil {
		return fmt.Errorf("decode the %s reply: %w", kmsg.NameForKey(req.Key()), err)
	}
	return nil
}

// readFrame reads a reply into buf, less its length.
func readFrame(conn io.Reader, buf *[]byte) error {
	var prefix [4]byte
	if _, err := io.ReadFull(conn, prefix[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(prefix[:]))
	if size > maxResponseBytes {
		return fmt.Errorf("a reply of %d bytes is over the limit of %d", size, maxResponseBytes)
	}
	*buf = slices.Grow((*buf)[:0], size)[:size]
	_, err := io.ReadFull(conn, *buf)
	return err
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// codeError turns a reply's error code into nil or a kafka.Error.
func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

func milliseconds(d time.Duration) int32 { return int32(d.Milliseconds()) }
