package cli

import (
	"crypto/tls"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestSendAndWatchUseTheTLSAndSASLSettings(t *testing.T) {
	t.Parallel()
	authority := kit.NewAuthority(t)
	identity := authority.Issue("broker")
	certificate, err := tls.LoadX509KeyPair(identity.CertFile, identity.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "delay-requests"),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "producer", "right-secret"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	vars := kit.Vars{
		"BRIDGE_KAFKA_BROKERS": cluster.ListenAddrs()[0], "BRIDGE_KAFKA_TLS_CA_FILE": authority.CAFile,
		"BRIDGE_KAFKA_SASL_MECHANISM": "scram-sha-512", "BRIDGE_KAFKA_SASL_USERNAME": "producer", "BRIDGE_KAFKA_SASL_PASSWORD": "right-secret",
	}
	watch := []string{"watch", "delay-requests", "--count", "1"}
	send := []string{"send", "--target", "orders", "--for", "1h", "--value", "hello"}
	if got := kit.Run(t, vars, "", kit.Binary(t), send...); got.ExitCode != 0 {
		t.Fatalf("send: %+v", got)
	}
	if got := kit.Run(t, vars, "", kit.Binary(t), watch...); !strings.Contains(got.Stdout, "hello") {
		t.Errorf("watch: %+v", got)
	}

	vars["BRIDGE_KAFKA_SASL_PASSWORD"] = "wrong-secret"
	for _, args := range [][]string{send, watch} {
		got := kit.Run(t, vars, "", kit.Binary(t), args...)
		if got.ExitCode != exitFailure || !strings.Contains(got.Stderr, "SASL") || strings.Contains(got.Stderr, "-secret") {
			t.Errorf("%s with a wrong password: %+v", args[0], got)
		}
	}
}
