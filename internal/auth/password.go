package auth

import (
	"context"
	"fmt"
	"sync"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

// passwordMechanism is PLAIN or SCRAM with the password of the moment.
type passwordMechanism struct {
	name     string
	username string
	password Secret
	build    func(password string) (sasl.Mechanism, error)

	// SCRAM's keys are slow to derive, so its mechanism is kept until the password changes.
	mu       sync.Mutex
	built    sasl.Mechanism
	builtFor string
}

// Plain returns the mechanism PLAIN.
func Plain(username string, password Secret) sasl.Mechanism {
	return &passwordMechanism{name: "PLAIN", username: username, password: password, build: func(password string) (sasl.Mechanism, error) {
		return plain.Mechanism{Username: username, Password: password}, nil
	}}
}

// SCRAM returns a SCRAM mechanism, or an Error if it cannot carry these credentials.
func SCRAM(algorithm scram.Algorithm, username string, password Secret) (sasl.Mechanism, error) {
	m := &passwordMechanism{name: algorithm.Name(), username: username, password: password, build: func(password string) (sasl.Mechanism, error) {
		mechanism, err := scram.Mechanism(algorithm, username, password)
		if err != nil {
			// The library's error quotes the password.
			return nil, &Error{"the user name or the password holds a character that SCRAM forbids",
				"look for the carriage return (CR) of a file with Windows line endings"}
		}
		return mechanism, nil
	}}
	_, err := m.with(password.Value())
	return m, err
}

func (m *passwordMechanism) Name() string { return m.name }

func (m *passwordMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	password := m.password.Value()
	mechanism, err := m.with(password)
	if err != nil {
		return nil, nil, err
	}
	exchange, first, err := mechanism.Start(ctx)
	if err != nil {
		return nil, nil, err
	}
	return &login{next: exchange.Next, secrets: []string{password}, refused: func() (string, string) {
		return fmt.Sprintf("the %s user name and password", m.name), m.password.check() + ", and BRIDGE_KAFKA_SASL_USERNAME"
	}}, first, nil
}

func (m *passwordMechanism) with(password string) (sasl.Mechanism, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.built == nil || m.builtFor != password {
		mechanism, err := m.build(password)
		if err != nil {
			return nil, err
		}
		m.built, m.builtFor = mechanism, password
	}
	return m.built, nil
}
