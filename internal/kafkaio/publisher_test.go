package kafkaio

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// hangUp is the answer that closes the connection.
var hangUp kmsg.Response = new(kmsg.ProduceResponse)

// publishTo returns a publisher, with more patience than any test, to a broker whose answers to one kind of request are scripted.
func publishTo(t *testing.T, key kmsg.Key, answer func(kmsg.Request) kmsg.Response) *Publisher {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	cluster.ControlKey(key.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		res := answer(req)
		if res == hangUp {
			return nil, errors.New("hung up"), true
		}
		return res, nil, true
	})
	client := NewClient(Config{Brokers: cluster.ListenAddrs()})
	t.Cleanup(client.Close)
	return client.NewPublisher(PublisherOptions{Patience: time.Hour})
}

func TestADeniedProducerIDNamesTheACLOfOlderBrokers(t *testing.T) {
	p := publishTo(t, kmsg.InitProducerID, func(req kmsg.Request) kmsg.Response {
		res := req.ResponseKind().(*kmsg.InitProducerIDResponse)
		res.ErrorCode = kerr.ClusterAuthorizationFailed.Code
		return res
	})
	if err := p.Publish(t.Context(), []Message{{Topic: "orders"}}); Judge(err) != Missing || !strings.Contains(err.Error(), "IdempotentWrite") {
		t.Errorf("got %v", err)
	}
}

func TestPublishReturnsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := publishTo(t, kmsg.Produce, func(kmsg.Request) kmsg.Response { cancel(); return nil })
	if err := p.Publish(ctx, []Message{{Topic: "orders"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAWriteThatIsAbortedForAnothersSakeDoesNotBlameItsLeader(t *testing.T) {
	sent, arrived := context.WithCancel(t.Context())
	defer arrived()
	p := publishTo(t, kmsg.Produce, func(kmsg.Request) kmsg.Response { arrived(); return nil })
	context.AfterFunc(sent, p.Abort)
	if err := p.Publish(t.Context(), []Message{{Topic: "orders"}}); err == nil || !strings.Contains(err.Error(), "along with another") {
		t.Errorf("got %v", err)
	}
}

func TestABatchKeepsItsSequenceThroughALongElection(t *testing.T) {
	type sequence struct {
		id    int64
		epoch int16
		first int32
	}
	tries, seen := 0, make(map[sequence]bool)
	p := publishTo(t, kmsg.Produce, func(req kmsg.Request) kmsg.Response {
		topic := req.(*kmsg.ProduceRequest).Topics[0]
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(topic.Partitions[0].Records); err != nil {
			t.Error(err)
		}
		seen[sequence{batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence}] = true
		partition := kmsg.NewProduceResponseTopicPartition()
		if tries++; tries < 8 {
			partition.ErrorCode = kerr.NotLeaderForPartition.Code
		}
		res := req.ResponseKind().(*kmsg.ProduceResponse)
		res.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
		return res
	})
	if err := p.Publish(t.Context(), []Message{{Topic: "orders"}}); err != nil || len(seen) != 1 {
		t.Errorf("got %v, and the broker could not tell the tries %v for one batch", err, seen)
	}
}

func TestAFailureSaysWhetherTheMessageMayBeWritten(t *testing.T) {
	type try struct {
		answer *kerr.Error // nil hangs up
		takes  time.Duration
	}
	lost, denied := try{}, try{answer: kerr.TopicAuthorizationFailed}
	unknown := try{answer: kerr.UnknownTopicOrPartition}
	for name, c := range map[string]struct {
		tries   []try // later ones succeed
		doubted bool
	}{
		"denied at once":                 {[]try{denied}, false},
		"lost, then denied":              {[]try{lost, denied}, true},
		"timed out, then denied":         {[]try{{kerr.RequestTimedOut, slowRefusal}, denied}, true},
		"a broker's own fault":           {[]try{{answer: kerr.UnknownServerError}}, true},
		"lost, then the partition moved": {[]try{lost, unknown, unknown, unknown, unknown, unknown}, true},
	} {
		t.Run(name, func(t *testing.T) {
			tries := c.tries
			p := publishTo(t, kmsg.Produce, func(req kmsg.Request) kmsg.Response {
				topic, partition := req.(*kmsg.ProduceRequest).Topics[0], kmsg.NewProduceResponseTopicPartition()
				if len(tries) > 0 {
					next := tries[0]
					if tries = tries[1:]; next == lost {
						return hangUp
					}
					time.Sleep(next.takes)
					partition.ErrorCode = next.answer.Code
				}
				res := req.ResponseKind().(*kmsg.ProduceResponse)
				res.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
				return res
			})
			began := time.Now()
			err := p.Publish(t.Context(), []Message{{Topic: "orders"}})
			doubted, slow := errors.Is(err, ErrInDoubt), time.Since(began) > slowRefusal
			if err == nil || c.doubted && !doubted || doubted && !c.doubted && !slow {
				t.Errorf("got %v", err)
			}
			if c.tries[len(c.tries)-1] == denied && Judge(err) != Missing {
				t.Errorf("%v is not judged to be a denial", err)
			}
		})
	}
}
