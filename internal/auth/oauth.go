package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/sasl"
)

// separator ends each field of an OAUTHBEARER message; see RFC 7628.
const separator = "\x01"

// tokenSource is an issuer's cache, or a file.
type tokenSource interface {
	get(context.Context) (string, error)
	doubt()
}

type oauthMechanism struct {
	tokens     tokenSource
	extensions []string
}

// OAuthFromIssuer returns OAUTHBEARER with the tokens of an issuer. Each extension is key=value.
func OAuthFromIssuer(issuer Issuer, extensions []string) sasl.Mechanism {
	return oauthMechanism{issuer.tokens(), extensions}
}

// OAuthFromFile returns OAUTHBEARER with a token that another program keeps fresh.
func OAuthFromFile(token Secret, extensions []string) sasl.Mechanism {
	return oauthMechanism{tokenFile{token}, extensions}
}

func (oauthMechanism) Name() string { return "OAUTHBEARER" }

func (m oauthMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := m.tokens.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	fields := slices.Concat([]string{"n,,", "auth=Bearer " + token}, m.extensions, []string{separator})
	return &login{
		next: func(_ context.Context, challenge []byte) (bool, []byte, error) {
			if len(challenge) == 0 {
				return true, nil, nil
			}
			// A challenge is a refusal, which the broker gives as an error once it is acknowledged.
			return false, []byte(separator), nil
		},
		secrets: []string{token, token[strings.LastIndex(token, ".")+1:]},
		refused: func() (string, string) {
			m.tokens.doubt()
			return claimsOf(token).String(), "the brokers must trust its issuer's keys and expect its audience, " +
				"so check where the token comes from, its scopes and BRIDGE_KAFKA_OAUTH_EXTENSIONS"
		},
	}, []byte(strings.Join(fields, separator)), nil
}

type tokenFile struct{ token Secret }

func (tokenFile) doubt() {}

// get keeps an expired token back. Kafka allows for clock skew, so it would accept the token and
// then close the connection without a word.
func (f tokenFile) get(context.Context) (string, error) {
	token, err := f.token.Read()
	said := claimsOf(token)
	if !said.expired() {
		return token, nil
	}
	fix := "have whatever writes the file replace it before then, and check this machine's clock"
	if err != nil {
		fix = f.token.check()
	}
	return "", &Error{fmt.Sprintf("the token in %s expired at %s", f.token, said.expiry().Format(time.RFC3339)), fix}
}
