// Package settings reads the BRIDGE_* variables, and builds the clients and the logger that
// they describe.
package settings

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"go.uber.org/zap/zapcore"

	"github.com/delaybridge/delaybridge/internal/auth"
)

// Delivery is how often a consumer may see one occurrence.
type Delivery string

// The values of BRIDGE_DELIVERY.
const (
	AtLeastOnce Delivery = "at-least-once"
	ExactlyOnce Delivery = "exactly-once"
)

// Settings is a checked configuration. It holds secrets, so it must not be logged whole.
type Settings struct {
	KafkaBrokers []string       // each as host:port
	KafkaTLS     *tls.Config    // nil without TLS
	KafkaSASL    sasl.Mechanism // nil without SASL

	RequestTopics   []string
	ETF1Topics      []string
	ETF1Partitioner string // as Partitioner, for deliveries from ETF1Topics
	DeadLetterTopic string
	StateTopic      string // empty leaves the name to package statetopic
	EventsTopic     string // empty leaves the name to package events; or NoTopic
	SnapshotEvery   time.Duration
	Group           string
	SessionTimeout  time.Duration
	TakeoverAfter   time.Duration
	Delivery        Delivery

	Redis     Redis
	Namespace string // holds no braces, which would become a Cluster hash tag

	AllowedTargets []string // globs
	RetryFor       time.Duration
	CancelGuard    time.Duration
	// TombstoneTTL is how long a cancel is remembered after every partition is read past it.
	TombstoneTTL time.Duration
	Partitioner  string            // "murmur2", "crc32" or "fnv1a"
	Compression  kafka.Compression // zero for none

	HTTPAddr string
	// AssumeLoopback means that something else, such as a container's port mapping, keeps HTTPAddr to this machine.
	AssumeLoopback bool
	APIToken       auth.Secret
	APIReadToken   auth.Secret // may look, and change nothing
	LogLevel       zapcore.Level
	LogFormat      string // "json" or "console"

	// Warnings are sentences about settings that work but are probably mistakes.
	Warnings []string
}

// Load reads the process's environment. Its error holds one *Error for each bad variable.
func Load() (Settings, error) {
	vars := newVariables()
	// With a prefix, envconfig would also take each name without it, such as a stray GROUP.
	if err := envconfig.Process("", vars); err != nil {
		return Settings{}, fmt.Errorf("read the environment: %w", err)
	}
	var names []string
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return parse(vars, names)
}

// FromMap is Load with env in place of the process's environment.
func FromMap(env map[string]string) (Settings, error) {
	vars := newVariables()
	for v := range vars.all() {
		v.given = env[v.name]
	}
	return parse(vars, slices.Collect(maps.Keys(env)))
}

func parse(vars *variables, givenNames []string) (Settings, error) {
	var p parser
	brokers := p.brokers(vars.KafkaBrokers)
	s := Settings{
		KafkaBrokers: brokers,
		KafkaTLS:     p.kafkaTLS(vars),
		KafkaSASL:    p.kafkaSASL(vars, brokers),

		RequestTopics:   p.topics(vars.RequestTopics),
		ETF1Topics:      p.topics(vars.ETF1Topics),
		ETF1Partitioner: p.partitioner(vars.ETF1Partitioner),
		DeadLetterTopic: p.topic(vars.DeadLetterTopic, vars.DeadLetterTopic.text()),
		StateTopic:      p.optionalTopic(vars.StateTopic),
		EventsTopic:     p.eventsTopic(vars.EventsTopic),
		SnapshotEvery:   p.duration(vars.SnapshotEvery, time.Second),
		Group:           p.name(vars.Group),
		SessionTimeout:  p.duration(vars.SessionTimeout, time.Second),
		TakeoverAfter:   p.duration(vars.TakeoverAfter, 500*time.Millisecond),
		Delivery:        Delivery(p.keyword(vars.Delivery, string(AtLeastOnce), string(ExactlyOnce))),

		Redis:     p.redis(vars),
		Namespace: p.namespace(vars.Namespace),

		AllowedTargets: p.globs(vars.AllowedTargets),
		RetryFor:       p.duration(vars.RetryFor, 0),
		CancelGuard:    p.duration(vars.CancelGuard, 0),
		TombstoneTTL:   p.duration(vars.TombstoneTTL, 0),
		Partitioner:    p.partitioner(vars.Partitioner),
		Compression:    p.compression(vars.Compression),

		HTTPAddr:       p.listenAddress(vars.HTTPAddr),
		AssumeLoopback: p.boolean(vars.AssumeLoopback),
		APIToken:       p.token(vars.APIToken, vars.APITokenFile),
		APIReadToken:   p.token(vars.APIReadToken, vars.APIReadTokenFile),
		LogLevel:       p.logLevel(vars.LogLevel),
		LogFormat:      p.keyword(vars.LogFormat, "json", "console"),
	}
	p.checkTopicRoles(vars, s)
	if token := s.APIReadToken.Value(); token != "" && token == s.APIToken.Value() {
		p.refuse(vars.APIReadToken, "is the same as %s; give it a value of its own", s.APIToken)
	}
	if len(p.problems) > 0 {
		return Settings{}, errors.Join(p.problems...)
	}

	s.Warnings = append(unknownNames(givenNames), p.warnings...)
	if s.KafkaSASL != nil && s.KafkaTLS == nil && withoutTLS[s.KafkaSASL.Name()] != "" {
		s.Warnings = append(s.Warnings, withoutTLS[s.KafkaSASL.Name()])
	}
	return s, nil
}

// unknownNames warns of BRIDGE_* names that mean nothing here. They are not errors, so that a
// release can be rolled back under newer settings.
func unknownNames(givenNames []string) []string {
	known := Names()
	var warnings []string
	for _, name := range slices.Sorted(slices.Values(givenNames)) {
		if strings.HasPrefix(name, "BRIDGE_") && !slices.Contains(known, name) && !setByKubernetes(name) {
			warnings = append(warnings, fmt.Sprintf("%q is not a setting and is ignored", name))
		}
	}
	return warnings
}

// setByKubernetes recognises the variables that a pod gets for a Service named "bridge".
func setByKubernetes(name string) bool {
	return name == "BRIDGE_PORT" || strings.HasPrefix(name, "BRIDGE_PORT_") || strings.HasPrefix(name, "BRIDGE_SERVICE_")
}
