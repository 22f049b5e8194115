package broker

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

// exchange borrows one of the transport's connections. It is its own reply,
// which keeps the transport from routing, splitting or caching anything.
type exchange struct {
	ctx     context.Context
	key     protocol.ApiKey
	talk    func(conn io.ReadWriter, negotiatedVersion int16) error
	version int16
}

func (e *exchange) ApiKey() protocol.ApiKey { return e.key } // kafka-go's name

func (e *exchange) Required(versions map[protocol.ApiKey]int16) bool {
	e.version = versions[e.key]
	return true
}

func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	// The transport would keep a cancelled call's connection until its deadline.
	stop := context.AfterFunc(e.ctx, func() {
		if closer, ok := conn.(io.Closer); ok {
			_ = closer.Close()
		}
	})
	err := e.talk(conn, e.version)
	if !stop() {
		return nil, e.ctx.Err()
	}
	return e, err
}

func borrow(ctx context.Context, t *kafka.Transport, addr net.Addr, key protocol.ApiKey, talk func(io.ReadWriter, int16) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	_, err := t.RoundTrip(ctx, addr, &exchange{ctx: ctx, key: key, talk: talk})
	return err
}

// pinned sends kafka-go's own messages to exactly the address given.
type pinned struct{ transport *kafka.Transport }

func (p pinned) RoundTrip(ctx context.Context, addr net.Addr, req kafka.Request) (kafka.Response, error) {
	var res protocol.Message
	err := borrow(ctx, p.transport, addr, req.ApiKey(), func(conn io.ReadWriter, version int16) (err error) {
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

// call sends a message that kafka-go lacks or cannot decode safely. The byte
// slices of res point into the buffer returned, which the caller may release.
func (c *Client) call(ctx context.Context, addr string, req kmsg.Request, res kmsg.Response) (*[]byte, error) {
	id := correlationID.Add(1)
	buf := takeBuffer()
	*buf = formatter.AppendRequest(*buf, req, id)
	err := borrow(ctx, c.transport, kafka.TCP(addr), protocol.ApiKey(req.Key()), func(conn io.ReadWriter, _ int16) error {
		if _, err := conn.Write(*buf); err != nil {
			return err
		}
		return readFrame(conn, buf)
	})
	if err != nil {
		// A cancelled exchange may still be using buf, so it is not released.
		return nil, err
	}

	frame := kbin.Reader{Src: *buf}
	if frame.Int32() != id {
		return nil, errors.New("the reply belongs to another request")
	}
	res.SetVersion(req.GetVersion())
	if res.IsFlexible() {
		kmsg.SkipTags(&frame)
	}
	if err := res.ReadFrom(frame.Src); err != nil {
		return nil, fmt.Errorf("decode the %s reply: %w", kmsg.NameForKey(req.Key()), err)
	}
	return buf, nil
}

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
