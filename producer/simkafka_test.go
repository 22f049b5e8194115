package producer

import (
	"errors"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/kafkaio"
)

// poison is a value that every target refuses.
const poison = "poison"

type harm string

const (
	failing  harm = "fails"
	silent   harm = "takes nothing"
	acksLost harm = "writes but does not answer"
)

// kafkaModel is the brokers together with an idempotent producer.
type kafkaModel struct {
	*world
	harms  map[kafkaio.TopicPartition]harm
	hidden map[string]bool
	sends  []*produceCall
}

type produceCall struct {
	from *instance
	to   kafkaio.TopicPartition
	send
	written, closed bool
}

func newKafkaModel(w *world) kafkaModel {
	return kafkaModel{world: w, harms: make(map[kafkaio.TopicPartition]harm), hidden: make(map[string]bool)}
}

func (k *kafkaModel) harm(tp kafkaio.TopicPartition, h harm, lasts time.Duration) {
	k.logf("%v %s for %s", tp, h, lasts)
	k.harms[tp], k.seen["harmed "+tp.Topic] = h, true
	k.after(lasts, func() { delete(k.harms, tp) })
}

func (k *kafkaModel) hide(topic string, lasts time.Duration) {
	k.logf("topic %s is missing for %s", topic, lasts)
	k.hidden[topic], k.seen["missing "+topic] = true, true
	k.after(lasts, func() { delete(k.hidden, topic) })
}

var (
	presentRoute = kafkaio.NewRoute(kafkaio.Topic{Leaders: slices.Repeat([]kafkaio.Leader{{Addr: "broker"}}, simPartitions)})
	missingRoute = kafkaio.NewRoute(kafkaio.Topic{Err: kafka.UnknownTopicOrPartition})
)

func (k *kafkaModel) routes() map[string]*kafkaio.Route {
	routes := map[string]*kafkaio.Route{"a": presentRoute, "b": presentRoute, deadTopic: presentRoute, eventsTopic: presentRoute}
	for topic := range k.hidden {
		routes[topic] = missingRoute
	}
	return routes
}

func (k *kafkaModel) send(from *instance, what send) {
	s := &produceCall{from: from, to: what.To(), send: what}
	if slices.ContainsFunc(k.sends, func(other *produceCall) bool { return other.from == from && other.to == s.to }) {
		k.violate("%v has two sends under way", s.to)
	}
	k.sends = append(k.sends, s)
	from.later(k.latency(), func() { k.attempt(s) })
}

func (k *kafkaModel) attempt(s *produceCall) {
	h := k.harms[s.to]
	switch {
	case s.closed:
		return
	case !s.deadline.IsZero() && k.now.After(s.deadline):
		if s.written {
			k.upsets = append(k.upsets, k.now) // for its letter
		}
		k.close(s, kafkaio.ErrUnanswered)
		return
	case !s.from.mayWrite():
		k.seen["write held back"] = true
	case h == silent, h == failing && s.written:
	case h == failing:
		k.close(s, errors.New("not enough replicas"))
		return
	case s.to.Topic != deadTopic && slices.ContainsFunc(s.Messages, func(m *kafkaio.Message) bool { return string(m.Value) == poison }):
		k.close(s, kafka.InvalidRecord)
		return
	default:
		for i := 0; i < len(s.Messages) && !s.written; i++ {
			k.noteWrite(s.from, s.Messages[i], s.Timestamp)
		}
		if s.written = true; h != acksLost {
			k.close(s, nil)
			return
		}
	}
	s.from.later(100*time.Millisecond, func() { k.attempt(s) })
}

func (k *kafkaModel) close(s *produceCall, err error) {
	s.closed = true
	s.from.later(k.latency(), func() {
		k.sends = slices.DeleteFunc(k.sends, func(other *produceCall) bool { return other == s })
		k.logf("instance %d hears of %d for %v: %v", s.from.number, len(s.Messages), s.to, err)
		if err != nil {
			s.from.answer(s.Messages, 0, err)
		} else {
			s.from.answer(s.Messages, len(s.Messages), nil)
		}
	})
}

func (k *kafkaModel) abort(from *instance) {
	for _, s := range k.sends {
		if s.from == from && !s.closed {
			k.logf("instance %d aborts %v", from.number, s.to)
			if k.seen["aborted"] = true; k.rollbacks > 0 || from.expelled || from.leaving && k.now.Sub(from.scheduler.partitions[s.to].sentAt) >= drainTimeout {
				k.upsets = append(k.upsets, k.now)
			}
			k.close(s, kafkaio.ErrUnanswered)
		}
	}
}

// hopeless knows of a silent partition now and then.
func (k *kafkaModel) hopeless(tp kafkaio.TopicPartition) error {
	if k.harms[tp] == silent && k.oneIn(2) {
		return kafkaio.ErrNoLeader
	}
	return nil
}
