package settings

import (
	"crypto/tls"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// NewKafka returns a client of the configured cluster. It does not connect until the first call.
func (s Settings) NewKafka() *kafkaio.Client {
	return kafkaio.NewClient(kafkaio.Config{Brokers: s.KafkaBrokers, TLS: s.KafkaTLS, SASL: s.KafkaSASL})
}

func (p *parser) brokers(v variable) []string {
	if strings.ContainsAny(v.text(), "@=") {
		p.refuse(v, "must hold no credentials; give them in BRIDGE_KAFKA_SASL_USERNAME and BRIDGE_KAFKA_SASL_PASSWORD")
		return nil
	}
	if isBracketedList(v.text()) {
		p.refuse(v, "%q is a list in brackets; leave them out, as in kafka-1:9092,kafka-2:9092", v.text())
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

func (p *parser) compression(v variable) kafka.Compression {
	codecs := map[string]kafka.Compression{"gzip": kafka.Gzip, "snappy": kafka.Snappy, "lz4": kafka.Lz4, "zstd": kafka.Zstd}
	return codecs[p.keyword(v, "none", "gzip", "snappy", "lz4", "zstd")]
}
