package kafkaio

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// newLine returns a line to a broker that asks for a login, and a function that writes one record on it.
func newLine(t *testing.T) (cluster *kfake.Cluster, line *Line, write func() error) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "password"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	client := NewClient(Config{Brokers: cluster.ListenAddrs(), SASL: plain.Mechanism{Username: "user", Password: "password"}})
	t.Cleanup(client.Close)
	transactor := client.NewPublisher(PublisherOptions{}).NewTransactor(TransactorOptions{
		IDs: []string{"id"}, Urgent: 1, MayFence: func() bool { return true }, OnTrouble: func(error) {},
	})
	t.Cleanup(transactor.Close)
	line = transactor.NewLine(0)
	return cluster, line, func() error {
		return line.Write([]MessageBatch{{Messages: []*Message{{Topic: "orders"}}, Timestamp: time.Now()}}, time.Minute)[0]
	}
}

func TestACommitThatBecomesAnAbortFails(t *testing.T) {
	cluster, line, write := newLine(t)
	cluster.ControlKey(kmsg.Produce.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		topic, res := req.(*kmsg.ProduceRequest).Topics[0], req.ResponseKind().(*kmsg.ProduceResponse)
		res.Topics = []kmsg.ProduceResponseTopic{{
			Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.InvalidTxnState.Code}},
		}}
		return res, nil, true
	})
	if err := write(); !errors.Is(err, ErrAborted) {
		t.Fatalf("the write got %v", err)
	}
	if err := line.End(true); !errors.Is(err, ErrAborted) {
		t.Errorf("the commit got %v", err)
	}
}

func TestAFailedCommitDoesNotQuoteARefusedLogin(t *testing.T) {
	cluster, line, write := newLine(t)
	if err := write(); err != nil {
		t.Fatal(err)
	}
	var cut atomic.Bool
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cut.Store(true)
		return nil, io.EOF, true
	})
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		res := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		res.ErrorCode, res.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("bad signature for session-token")
		return res, nil, cut.Load() && req.GetVersion() > 1 // only kgo's own login has that version
	})
	if err := line.End(true); !errors.Is(err, kafka.SASLAuthenticationFailed) || strings.Contains(err.Error(), "session-token") {
		t.Errorf("got %v", err)
	}
}
