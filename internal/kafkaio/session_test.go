package kafkaio_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const password = "hunter2"

func clientVia(t *testing.T, proxy *kit.SASLProxy, secret auth.Secret) *kafkaio.Client {
	client := kafkaio.NewClient(kafkaio.Config{Brokers: []string{proxy.Addr}, SASL: auth.Plain("bridge", secret)})
	t.Cleanup(client.Close)
	return client
}

// useEveryConnection makes a call through each pool, and one through the producer.
func useEveryConnection(t *testing.T, client *kafkaio.Client, publisher *kafkaio.Publisher, name string) {
	t.Helper()
	if err := publisher.Publish(t.Context(), []kafkaio.Message{{Topic: name}}); err != nil {
		t.Fatal(err)
	}
	topic, err := client.Topic(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	// The keys are long enough for kafka-go to send its request in several writes.
	if _, err := client.TopicConfig(t.Context(), name, strings.Repeat("a", 30_000), strings.Repeat("b", 30_000), strings.Repeat("c", 30_000)); err != nil {
		t.Fatal(err)
	}
	position := kafkaio.Position{TopicPartition: kafkaio.TopicPartition{Topic: name}, TopicID: topic.ID, LeaderEpoch: -1}
	client.Fetch(t.Context(), topic.Leaders[0].Addr, []kafkaio.Position{position}, 0, func(fetched []kafkaio.Fetched) { err = fetched[0].Err })
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoCallFailsAsSessionsEnd(t *testing.T) {
	t.Parallel()
	// A session that is over when it is next used leaves the test no race with the broker's clock.
	const lifetime = 3 * time.Second
	for name, renamed := range map[string]bool{"on the same connection": false, "on a new one, for another principal": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var round atomic.Int32
			proxy := kit.NewSASLProxy(t, startCluster(t, "127.0.0.1:0", "own").Addr(), "PLAIN", func(message []byte) (string, time.Duration, error) {
				if !strings.HasSuffix(string(message), fmt.Sprint(password, round.Load())) {
					return "", 0, errors.New("wrong password")
				}
				if renamed {
					return fmt.Sprint("role/", round.Load()), lifetime, nil
				}
				return "bridge", lifetime, nil
			})
			path := kit.WriteFile(t, []byte(password+"0"))
			secret, err := auth.FileSecret("FILE", path, func(content string) (string, error) { return content, nil })
			if err != nil {
				t.Fatal(err)
			}
			client := clientVia(t, proxy, secret)
			publisher := client.NewPublisher(kafkaio.PublisherOptions{})
			useEveryConnection(t, client, publisher, "orders")
			for range 2 {
				kit.Rotate(t, path, fmt.Sprint(password, round.Add(1)))
				time.Sleep(lifetime)
				useEveryConnection(t, client, publisher, "orders")
			}
			// Each round renews a connection of each pool, and the producer's.
			if late, renewals := proxy.Late.Load(), proxy.Renewals.Load(); late > 0 || !renamed && renewals < 6 {
				t.Errorf("%d requests came after their session's end, and %d sessions were renewed", late, renewals)
			}
		})
	}
}

func TestABrokerThatTakesOnlyBareLoginsIsUsable(t *testing.T) {
	t.Parallel()
	old := kit.NewKafkaProxy(t, startCluster(t, "127.0.0.1:0", "own").Addr())
	old.Offer(kit.Versions{kmsg.SASLHandshake: 0, kmsg.SASLAuthenticate: kit.NoVersion})
	proxy := kit.NewSASLProxy(t, old.Brokers(), "PLAIN", func(message []byte) (string, time.Duration, error) {
		if string(message) != "\x00bridge\x00"+password {
			return "", 0, errors.New("wrong password")
		}
		return "bridge", 0, nil
	})
	if _, err := clientVia(t, proxy, auth.FixedSecret("PASSWORD", password)).Topic(t.Context(), "orders"); err != nil {
		t.Error(err)
	}
	if _, err := clientVia(t, proxy, auth.FixedSecret("PASSWORD", "wrong")).Topic(t.Context(), "orders"); !auth.IsError(err) {
		t.Errorf("a wrong password gave %v", err)
	}
}

func TestARefusedLoginGivesTheBrokersReasonWithoutTheSecret(t *testing.T) {
	t.Parallel()
	broker := startCluster(t, "127.0.0.1:0", "own").Addr()
	refuse := func([]byte) (string, time.Duration, error) { return "", 0, errors.New(password + " is revoked") }
	for mechanism, want := range map[string]string{
		"PLAIN":       "([hidden] is revoked); check PASSWORD",
		"OAUTHBEARER": "does not take SASL PLAIN, but OAUTHBEARER; change BRIDGE_KAFKA_SASL_MECHANISM",
	} {
		// A seed that is down must not hide the refusal.
		client := kafkaio.NewClient(kafkaio.Config{
			Brokers: []string{kit.NewSASLProxy(t, broker, mechanism, refuse).Addr, kit.FreeAddr(t)},
			SASL:    auth.Plain("bridge", auth.FixedSecret("PASSWORD", password)),
		})
		if _, err := client.Topics(t.Context()); !auth.IsError(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		client.Close()
	}
}
