package kafkaio

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func TestAVersionIsOneThatBothSidesSpeak(t *testing.T) {
	for offered, want := range map[versionRange]int16{{4, 18}: 13, {0, 6}: 6, {0, 4}: 4} {
		if got, err := (Offer{kmsg.Fetch: offered}).choose(kmsg.Fetch, 13); got != want || err != nil {
			t.Errorf("of %v it chose %d, %v, want %d", offered, got, err, want)
		}
	}
	for says, offer := range map[string]Offer{"0 to 3": {kmsg.Fetch: {0, 3}}, "14 to 20": {kmsg.Fetch: {14, 20}}, "none": {}} {
		if _, err := offer.choose(kmsg.Fetch, 13); !IsUnsupported(err) || !strings.HasSuffix(err.Error(), "offers "+says) {
			t.Errorf("of %s: %v", says, err)
		}
	}
}

// Today's Kafka takes -1 for its default in any version, where an old one refuses it.
func TestAnOldBrokerIsNotAskedForItsDefaultsInCreatingATopic(t *testing.T) {
	t.Parallel()
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.CreateTopics), 3)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.MaxVersions(versions))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	asked := make(chan kmsg.CreateTopicsRequestTopic, 10)
	cluster.ControlKey(int16(kmsg.CreateTopics), func(req kmsg.Request) (kmsg.Response, error, bool) {
		asked <- req.(*kmsg.CreateTopicsRequest).Topics[0]
		return nil, nil, false
	})
	client := NewClient(Config{Brokers: cluster.ListenAddrs()})
	defer client.Close()
	if err := client.CreateTopic(t.Context(), "letters", -1, nil); err != nil {
		t.Fatal(err)
	}
	if got := <-asked; got.NumPartitions != 1 || got.ReplicationFactor != 2 {
		t.Errorf("it asked for %d partitions with %d replicas, want 1 with 2", got.NumPartitions, got.ReplicationFactor)
	}
}
