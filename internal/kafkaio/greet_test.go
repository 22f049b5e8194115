package kafkaio_test

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/delaybridge/delaybridge/internal/dev/embedded"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

func startCluster(t *testing.T, addr, id string) *embedded.Kafka {
	t.Helper()
	return kit.StartNamedKafka(t, addr, id, kfake.SeedTopics(1, "orders"))
}

func TestASeedOfAnotherClusterThatComesUpLaterGetsNothing(t *testing.T) {
	t.Parallel()
	late, own := kit.FreeAddr(t), startCluster(t, "127.0.0.1:0", "own").Addr()
	client := kafkaio.NewClient(kafkaio.Config{Brokers: []string{late, own}})
	defer client.Close()
	topic, err := client.Topic(t.Context(), "orders")
	if err != nil {
		t.Fatal(err)
	}
	startCluster(t, late, "other")

	// Each publisher finds the cluster anew, from any of the seeds.
	const publishers = 16
	for range publishers {
		if err := client.NewPublisher(kafkaio.PublisherOptions{}).Publish(t.Context(), []kafkaio.Message{{Topic: "orders"}}); err != nil {
			t.Fatal(err)
		}
	}
	if ends, err := client.Offsets(t.Context(), topic, kafkaio.LogEnd); err != nil || ends[0] != publishers {
		t.Errorf("its own cluster has %v of %d records: %v", ends, publishers, err)
	}
}

func TestFollowEndsWhenItsBrokerReturnsAsAnotherCluster(t *testing.T) {
	t.Parallel()
	addr := kit.FreeAddr(t)
	write := func(value string) {
		writer := kafkaio.NewClient(kafkaio.Config{Brokers: []string{addr}})
		defer writer.Close()
		if err := writer.NewPublisher(kafkaio.PublisherOptions{}).Publish(t.Context(), []kafkaio.Message{{Topic: "orders", Value: []byte(value)}}); err != nil {
			t.Error(err)
		}
	}
	first := startCluster(t, addr, "first")
	write("before")
	client := kafkaio.NewClient(kafkaio.Config{Brokers: []string{addr}})
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), kit.Patience)
	defer cancel()
	if err := client.Follow(ctx, "orders", nil, func(_ int32, r *kafkaio.Record) bool {
		if string(r.Value) == "before" {
			first.Close()
			startCluster(t, addr, "second")
			write("after")
		}
		return string(r.Value) != "after"
	}, nil); !kafkaio.IsOtherCluster(err) {
		t.Errorf("got %v", err)
	}
	if _, err := client.Topic(ctx, "orders"); err == nil {
		t.Error("the client has gone over to the other cluster")
	}
}
