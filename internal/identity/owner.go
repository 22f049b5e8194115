package identity

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go"

	"github.com/delaybridge/delaybridge/internal/entry"
	"github.com/delaybridge/delaybridge/internal/kafkaio"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// Owner is the Kafka side of a deployment. It is a released format; see the package's doc.
type Owner struct {
	Cluster string   `json:"cluster"`
	Brokers []string `json:"brokers"`
	// Topics has the ids of the bridge's own topics, by name. An id is empty if the broker gives none.
	Topics map[string]string `json:"topics"`
	Group  string            `json:"group"`

	// tags are those of the request topics. They are not recorded, since the checkpoints have them.
	tags []entry.TopicTag
}

// describe asks Kafka for the owner that the settings make. It leaves out topics that do not exist.
func describe(ctx context.Context, s settings.Settings, client *kafkaio.Client) (Owner, error) {
	names := append(requestTopics(s), s.DeadLetterTopic)
	topics, err := client.Topics(ctx, names...)
	if err != nil {
		return Owner{}, err
	}
	o := Owner{Brokers: s.KafkaBrokers, Topics: make(map[string]string), Group: s.Group}
	for _, name := range names {
		topic := topics[name]
		switch {
		case topic.Err == nil:
		case errors.Is(topic.Err, kafka.UnknownTopicOrPartition), slices.Contains(s.ETF1Topics, name):
			continue
		case name == s.DeadLetterTopic && errors.Is(topic.Err, kafka.TopicAuthorizationFailed):
			continue // a command that only reads schedules needs no right to it
		default:
			return Owner{}, fmt.Errorf("topic %q: %w", name, topic.Err)
		}
		if o.Topics[name] = ""; topic.ID != (kafkaio.TopicID{}) {
			o.Topics[name] = base64.RawURLEncoding.EncodeToString(topic.ID[:])
		}
		if name != s.DeadLetterTopic {
			o.tags = append(o.tags, entry.TagsOf(name, topic.ID)...)
		}
	}
	o.Cluster, err = client.ClusterID(ctx)
	return o, err
}

// RefuseOtherCluster makes a bad setting of brokers that lead to a second cluster, and passes other errors on.
func RefuseOtherCluster(err error) error {
	other, found := errors.AsType[*kafkaio.OtherClusterError](err)
	if !found {
		return err
	}
	return settings.Invalid("BRIDGE_KAFKA_BROKERS", fmt.Sprintf("%v. List the brokers of one cluster only. %s", other, toMoveKafka))
}

func requestTopics(s settings.Settings) []string { return slices.Concat(s.RequestTopics, s.ETF1Topics) }

// sameKafka needs more than the cluster's id, which Docker images fix. Either further sign will
// do, since topics get recreated and brokers get new addresses.
func (o Owner) sameKafka(other Owner) bool {
	if o.Cluster != other.Cluster {
		return false
	}
	for id := range maps.Values(o.Topics) {
		if id != "" && slices.Contains(slices.Collect(maps.Values(other.Topics)), id) {
			return true
		}
	}
	return slices.ContainsFunc(o.Brokers, func(broker string) bool { return slices.Contains(other.Brokers, broker) })
}

func (o Owner) sameDeployment(other Owner) bool { return o.Group == other.Group && o.sameKafka(other) }

// Kafka names the cluster in a sentence.
func (o Owner) Kafka() string {
	return fmt.Sprintf("the Kafka cluster %q at %s", o.Cluster, strings.Join(o.Brokers, ","))
}

func (o Owner) encode() string { return encode(o) }

// encode is for this package's records, which hold only texts and numbers and so cannot fail.
func encode[T Owner | presence](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// place names the namespace in a sentence.
func place(namespace, redisURL string) string {
	return fmt.Sprintf("the namespace %q of %s", namespace, redisURL)
}

func placeOf(s settings.Settings) string { return place(s.Namespace, s.Redis.String()) }
