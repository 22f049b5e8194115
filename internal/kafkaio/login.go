package kafkaio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/auth"
)

// longestSession keeps a broker's "for ever" from overflowing a Duration.
const longestSession = 365 * 24 * time.Hour

// login is the SASL exchange on one connection.
type login struct {
	conn      io.ReadWriter
	addr      string
	mechanism sasl.Mechanism
	offer     Offer
}

// forBroker tells a mechanism whom it logs in to, which IAM signs.
func forBroker(ctx context.Context, addr string) context.Context {
	host, portText, _ := net.SplitHostPort(addr) // it has been dialled
	port, _ := strconv.Atoi(portText)
	return sasl.WithMetadata(ctx, &sasl.Metadata{Host: host, Port: port})
}

// run returns how long the session lasts, or zero if it does not end.
func (l login) run(ctx context.Context) (lifetime time.Duration, err error) {
	exchange, message, err := l.mechanism.Start(forBroker(ctx, l.addr))
	if err == nil {
		err = l.handshake()
	}
	for done := false; err == nil && !done; {
		var res kmsg.SASLAuthenticateResponse
		switch err = l.authenticate(message, &res); {
		case errors.Is(err, io.EOF):
			err = auth.Refusal(exchange, "it closed the connection")
		case err != nil:
		case res.ErrorCode != 0 && res.ErrorMessage != nil:
			err = auth.Refusal(exchange, *res.ErrorMessage)
		case res.ErrorCode != 0:
			err = auth.Refusal(exchange, kafka.Error(res.ErrorCode).Title())
		default:
			lifetime = time.Duration(min(res.SessionLifetimeMillis, longestSession.Milliseconds())) * time.Millisecond
			done, message, err = exchange.Next(ctx, res.SASLAuthBytes)
		}
	}
	return lifetime, err
}

func (l login) handshake() error {
	req := &kmsg.SASLHandshakeRequest{Version: min(l.offer[kmsg.SASLHandshake].max, 1), Mechanism: l.mechanism.Name()}
	var res kmsg.SASLHandshakeResponse
	if err := converse(l.conn, new([]byte), req, &res); err != nil {
		return err
	}
	err := codeError(res.ErrorCode)
	switch {
	case errors.Is(err, kafka.UnsupportedSASLMechanism):
		return &auth.Error{
			Cause: fmt.Sprintf("the listener does not take SASL %s, but %s", req.Mechanism, strings.Join(res.SupportedMechanisms, ", ")),
			Fix:   "change BRIDGE_KAFKA_SASL_MECHANISM, or give the port of another listener in BRIDGE_KAFKA_BROKERS",
		}
	case errors.Is(err, kafka.IllegalSASLState):
		return &auth.Error{
			Cause: "the listener expects no SASL login",
			Fix:   "give the port of a SASL listener in BRIDGE_KAFKA_BROKERS, or unset BRIDGE_KAFKA_SASL_MECHANISM",
		}
	}
	return err
}

func (l login) authenticate(message []byte, res *kmsg.SASLAuthenticateResponse) error {
	if l.offer.Has(kmsg.SASLHandshake, 1) {
		return converse(l.conn, new([]byte), &kmsg.SASLAuthenticateRequest{Version: min(l.offer[kmsg.SASLAuthenticate].max, 1), SASLAuthBytes: message}, res)
	}
	// Before Kafka 1.0, each message goes bare.
	if _, err := l.conn.Write(kbin.AppendBytes(nil, message)); err != nil {
		return err
	}
	return readFrame(l.conn, &res.SASLAuthBytes)
}
