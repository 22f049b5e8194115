package kit

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// LoginCheck judges the one message of a SASL login. A lifetime of zero is a session that never ends.
type LoginCheck func(message []byte) (principal string, lifetime time.Duration, err error)

// SASLProxy makes one plaintext broker pass for one that asks for a login. As Kafka does, it closes a
// connection on a request outside a session, and refuses a renewal for another principal.
type SASLProxy struct {
	*Proxy
	// Logins counts the first ones of their connections, Renewals the later ones, and Late the requests that came after their session's end.
	Logins, Renewals, Late atomic.Int64

	mechanism string
	check     LoginCheck
}

// saslLink is one connection's session.
type saslLink struct {
	*SASLProxy
	principal string
	ends      time.Time
	bare      bool // the next frame is a login with no header, as before Kafka 1.0
}

// NewSASLProxy starts a proxy to broker that takes one mechanism.
func NewSASLProxy(t testing.TB, broker, mechanism string, check LoginCheck) *SASLProxy {
	t.Helper()
	p := &SASLProxy{mechanism: mechanism, check: check}
	p.Proxy = newProxy(t, broker, func() (_, _ chunkReader) { return (&saslLink{SASLProxy: p}).nextRequest, p.nextReply })
	p.Heal()
	return p
}

func (p *SASLProxy) nextReply(_ context.Context, from io.Reader) ([]byte, error) {
	frame, err := readFrame(from, 4)
	return bytes.ReplaceAll(frame, advertised(p.target), advertised(p.Addr)), err
}

// nextRequest answers the login's requests itself, and returns the first other one.
func (l *saslLink) nextRequest(_ context.Context, from io.Reader) ([]byte, error) {
	for {
		frame, err := readFrame(from, 8)
		if err != nil {
			return nil, err
		}
		var reply []byte
		switch key := kmsg.Key(binary.BigEndian.Uint16(frame[4:])); {
		case l.bare:
			l.bare = false
			_, err = l.logIn(frame[4:])
		case key == kmsg.SASLHandshake, key == kmsg.SASLAuthenticate:
			reply, err = l.answer(key.Request(), kbin.Reader{Src: frame[6:]})
		case l.principal == "" && key != kmsg.ApiVersions:
			err = errors.New("a request before the login")
		case !l.ends.IsZero() && time.Now().After(l.ends):
			l.Late.Add(1)
			err = errors.New("a request after the session's end")
		default:
			return frame, nil
		}
		if err == nil {
			_, err = from.(io.Writer).Write(kbin.AppendBytes(nil, reply))
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *saslLink) answer(req kmsg.Request, frame kbin.Reader) ([]byte, error) {
	req.SetVersion(frame.Int16())
	header := kbin.AppendInt32(nil, frame.Int32())
	if frame.NullableString(); req.IsFlexible() {
		kmsg.SkipTags(&frame)
		header = append(header, 0)
	}
	if err := req.ReadFrom(frame.Src); err != nil {
		return nil, err
	}
	if handshake, ok := req.(*kmsg.SASLHandshakeRequest); ok {
		res := kmsg.SASLHandshakeResponse{Version: handshake.Version, SupportedMechanisms: []string{l.mechanism}}
		if l.bare = handshake.Version == 0; handshake.Mechanism != l.mechanism {
			res.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return res.AppendTo(header), nil
	}
	lifetime, err := l.logIn(req.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
	res := kmsg.SASLAuthenticateResponse{Version: req.GetVersion(), SessionLifetimeMillis: lifetime.Milliseconds()}
	if err != nil {
		res.ErrorCode, res.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(err.Error())
	} else if l.mechanism == "AWS_MSK_IAM" {
		res.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
	}
	return res.AppendTo(header), nil
}

func (l *saslLink) logIn(message []byte) (time.Duration, error) {
	principal, lifetime, err := l.check(message)
	before := l.principal
	switch l.principal, l.ends = "", (time.Time{}); {
	case err != nil:
		return 0, err
	case before == "":
		l.Logins.Add(1)
	case before != principal:
		return 0, fmt.Errorf("cannot change principals during re-authentication from %s to %s", before, principal)
	default:
		l.Renewals.Add(1)
	}
	if l.principal = principal; lifetime > 0 {
		l.ends = time.Now().Add(lifetime)
	}
	return lifetime, nil
}
