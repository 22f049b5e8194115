package settings

import (
	"crypto/tls"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/delaybridge/delaybridge/internal/broker"
)

// NewKafka returns a client of the configured cluster. It does not connect until the first call.
func (s Settings) NewKafka() *broker.Client {
	return broker.NewClient(broker.Config{Brokers: s.KafkaBrokers, TLS: s.KafkaTLS, SASL: s.KafkaSASL})
}

func (p *parser) brokers(v variable) []string {
	if strings.Contains(v.text(), "@") {
		p.refuse(v, "must hold no credentials; give them in BRIDGE_KAFKA_SASL_USERNAME and BRIDGE_KAFKA_SASL_PASSWORD")
		return nil
	}
	var brokers []string
	for _, item := range p.nonEmptyList(v) {
		address := item
		if protocol, rest, found := strings.Cut(item, "://"); found {
			// Java's clients ignore the protocol here. Ignoring SSL:// would connect in the clear.
			if !strings.EqualFold(protocol, "PLAINTEXT") {
				p.refuse(v, "write %q as %q, and choose the protocol with BRIDGE_KAFKA_TLS and BRIDGE_KAFKA_SASL_MECHANISM", item, rest)
				continue
			}
			address = rest
		}
		broker, ok := dialAddress(address, "9092")
		if !ok {
			p.refuse(v, "%q is not host:port; separate brokers with commas", item)
		}
		brokers = append(brokers, broker)
	}
	return brokers
}

func (p *parser) kafkaTLS(vars *variables) *tls.Config {
	files := tlsVariables{vars.KafkaTLSCAFile, vars.KafkaTLSCertFile, vars.KafkaTLSKeyFile, vars.KafkaTLSServerName}
	detail, detailed := files.firstSet()
	switch {
	case p.boolean(vars.KafkaTLS), detailed && !vars.KafkaTLS.isSet():
		return p.tlsConfig(files)
	case detailed:
		p.refuse(detail, "has no effect unless %s is true", vars.KafkaTLS.name)
	}
	return nil
}

func (p *parser) kafkaSASL(vars *variables) sasl.Mechanism {
	username := vars.KafkaSASLUsername.text()
	password := p.secret(vars.KafkaSASLPassword, vars.KafkaSASLPasswordFile)
	hasPassword := vars.KafkaSASLPassword.isSet() || vars.KafkaSASLPasswordFile.isSet()
	if !vars.KafkaSASLMechanism.isSet() {
		if username != "" || hasPassword {
			p.refuse(vars.KafkaSASLMechanism, "is needed with a SASL user name or password: plain, scram-sha-256 or scram-sha-512")
		}
		return nil
	}

	name := p.keyword(vars.KafkaSASLMechanism, "plain", "scram-sha-256", "scram-sha-512")
	if username == "" {
		p.refuse(vars.KafkaSASLUsername, "is needed with %s", vars.KafkaSASLMechanism.name)
	}
	if !hasPassword {
		p.refuse(vars.KafkaSASLPassword, "is needed with %s", vars.KafkaSASLMechanism.name)
	}
	if name == "plain" {
		return plain.Mechanism{Username: username, Password: password}
	}
	algorithm := scram.SHA256
	if name == "scram-sha-512" {
		algorithm = scram.SHA512
	}
	mechanism, err := scram.Mechanism(algorithm, username, password)
	if err != nil {
		// The library's error quotes the password.
		p.refuse(vars.KafkaSASLPassword, "the user name or the password holds a character that SCRAM forbids")
	}
	return mechanism
}

func (p *parser) compression(v variable) kafka.Compression {
	codecs := map[string]kafka.Compression{"gzip": kafka.Gzip, "snappy": kafka.Snappy, "lz4": kafka.Lz4, "zstd": kafka.Zstd}
	return codecs[p.keyword(v, "none", "gzip", "snappy", "lz4", "zstd")]
}
