package kafkaio

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func TestAConnectionClosedByTheBrokerPointsAtTheSettings(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "password"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	client := NewClient(Config{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	if _, err := client.Topic(t.Context(), "orders"); err == nil || !strings.Contains(err.Error(), "TLS and SASL settings") {
		t.Errorf("error = %v", err)
	}
}
