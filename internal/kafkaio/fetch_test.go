package kafkaio

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAFetchShrinksUntilTheQuotaLetsItThrough(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.ProduceSync(t.Context(), kgo.StringRecord("hello")).FirstErr(); err != nil {
		t.Fatal(err)
	}

	const allowance, patience = 100 << 10, 50
	throttles := 0
	cluster.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if req.(*kmsg.FetchRequest).MaxBytes <= allowance {
			return nil, nil, false
		}
		res := req.ResponseKind().(*kmsg.FetchResponse)
		if throttles++; throttles < patience {
			res.ThrottleMillis = 1
		}
		return res, nil, true
	})

	client := NewClient(Config{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	topic, err := client.Topic(t.Context(), "orders")
	if err != nil {
		t.Fatal(err)
	}
	var got string
	_, err = client.ReadRange(t.Context(), topic, 0, 0, 1, func(r *Record) bool { got = string(r.Value); return true })
	if err != nil || got != "hello" || client.Throttle(ThrottleFetch).Total == 0 {
		t.Errorf("read %q, %v, after throttles of %v", got, err, client.Throttle(ThrottleFetch).Total)
	}
}
