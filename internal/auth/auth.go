package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
)

// Error is a failed login. It wraps nothing, since a server's or a library's words may hold a
// secret, and an issuer that is down must not pass for a broker that is.
type Error struct {
	Cause string
	Fix   string // starts in lower case, and has no full stop
}

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

// IsError reports whether err is or wraps an Error.
func IsError(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}

// login is one SASL exchange, and what to say if the broker refuses it.
type login struct {
	next    func(ctx context.Context, challenge []byte) (done bool, response []byte, err error)
	secrets []string
	// refused returns what was offered, as in "the token", and the fix.
	refused func() (offered, fix string)
}

func (l *login) Next(ctx context.Context, challenge []byte) (bool, []byte, error) {
	return l.next(ctx, challenge)
}

// Refusal explains a broker's refusal, in the given words, of an exchange that a mechanism has started.
func Refusal(exchange sasl.StateMachine, words string) *Error {
	l, ours := exchange.(*login)
	if !ours {
		return &Error{"Kafka refused the SASL login", "check the credentials"}
	}
	for _, secret := range l.secrets {
		if secret != "" {
			words = strings.ReplaceAll(words, secret, "[hidden]")
		}
	}
	offered, fix := l.refused()
	return &Error{fmt.Sprintf("Kafka refused the SASL login with %s (%.300s)", offered, strings.Join(strings.Fields(words), " ")), fix}
}
