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
)

// Settings is a checked configuration. It holds secrets, so it must not be logged whole.
type Settings struct {
	KafkaBrokers []string       // each as host:port
	KafkaTLS     *tls.Config    // nil without TLS
	KafkaSASL    sasl.Mechanism // nil without SASL

	RequestTopics   []string
	ETF1Topics      []string
	DeadLetterTopic string
	Group           string
	SessionTimeout  time.Duration

	Redis     Redis
	Namespace string // holds no braces, which would become a Cluster hash tag

	AllowedTargets []string // globs
	RetryFor       time.Duration
	CancelGuard    time.Duration
	// TombstoneTTL is how long a cancel is remembered after every partition is read past it.
	TombstoneTTL time.Duration
	Partitioner  string            // "murmur2", "crc32" or "fnv1a"
	Compression  kafka.Compression // zero for none

	HTTPAddr  string
	APIToken  string
	LogLevel  zapcore.Level
	LogFormat string // "json" or "console"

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
	s := Settings{
		KafkaBrokers: p.brokers(vars.KafkaBrokers),
		KafkaTLS:     p.kafkaTLS(vars),
		KafkaSASL:    p.kafkaSASL(vars),

		RequestTopics:   p.topics(vars.RequestTopics),
		ETF1Topics:      p.topics(vars.ETF1Topics),
		DeadLetterTopic: p.topic(vars.DeadLetterTopic, vars.DeadLetterTopic.text()),
		Group:           vars.Group.text(),
		SessionTimeout:  p.duration(vars.SessionTimeout, time.Second),

		Redis:     p.redis(vars),
		Namespace: p.namespace(vars.Namespace),

		AllowedTargets: p.globs(vars.AllowedTargets),
		RetryFor:       p.duration(vars.RetryFor, 0),
		CancelGuard:    p.duration(vars.CancelGuard, 0),
		TombstoneTTL:   p.duration(vars.TombstoneTTL, 0),
		Partitioner:    p.keyword(vars.Partitioner, "murmur2", "crc32", "fnv1a"),
		Compression:    p.compression(vars.Compression),

		HTTPAddr:  p.listenAddress(vars.HTTPAddr),
		APIToken:  strings.TrimSpace(p.secret(vars.APIToken, vars.APITokenFile)),
		LogLevel:  p.logLevel(vars.LogLevel),
		LogFormat: p.keyword(vars.LogFormat, "json", "console"),
	}
	p.checkTopicRoles(vars, s)
	if len(p.problems) > 0 {
		return Settings{}, errors.Join(p.problems...)
	}

	s.Warnings = unknownNames(givenNames)
	if s.KafkaSASL != nil && s.KafkaSASL.Name() == "PLAIN" && s.KafkaTLS == nil {
		s.Warnings = append(s.Warnings, "SASL PLAIN without BRIDGE_KAFKA_TLS sends the password in the clear")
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
