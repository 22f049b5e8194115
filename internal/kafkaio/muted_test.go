package kafkaio_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func TestNoOtherCallWaitsOnAThrottledFetchsConnection(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	proxy := kit.NewKafkaProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"])
	// That is longer than any call waits.
	proxy.Rewrite(kmsg.Fetch, func(reply kmsg.Response) { reply.(*kmsg.FetchResponse).ThrottleMillis = 15_000 })
	client := kafkaio.NewClient(kafkaio.Config{Brokers: []string{proxy.Brokers()}})
	defer client.Close()
	topic, err := client.Topic(t.Context(), env.Target)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.ReadRange(t.Context(), topic, 0, 0, 1, nil); err != nil || client.Throttle(kafkaio.ThrottleFetch).Total == 0 {
		t.Fatalf("the fetch was not throttled: %v", err)
	}

	// A pool lends the connection that it got back last.
	for range 10 {
		if _, err := client.Topic(t.Context(), env.Target); err != nil {
			t.Fatal(err)
		}
	}
}
