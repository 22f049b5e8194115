package kit

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delaybridge/delaybridge/internal/settings"
)

// Vars are environment variables, by their full names.
type Vars map[string]string

// Env is one test's share of a Kafka and a Redis.
type Env struct {
	// Name is the consumer group and the Redis namespace, and starts the name of every topic.
	Name string
	// Requests has 4 partitions and LogAppendTime. The others have one partition.
	Requests, DeadLetters, Target, Events string
	// Vars are given to every bridge that starts from now on.
	Vars Vars

	// Client produces to the partition that a record names, 0 by default.
	Client *kgo.Client
	Admin  *kadm.Client

	t            testing.TB
	kafkaOptions []kgo.Opt
}

// Option changes what New sets up.
type Option func(*plan)

type plan struct {
	brokers       string
	kafkaOptions  []kgo.Opt
	redisURL      string
	vars          Vars
	partitions    int32
	requestConfig TopicConfig
	withoutTopics bool
}

// WithKafka uses other brokers, a comma list, in place of the shared one. The options are for the
// test's own clients. To send only the bridge through a proxy, use WithVars.
func WithKafka(brokers string, options ...kgo.Opt) Option {
	return func(p *plan) { p.brokers, p.kafkaOptions = brokers, options }
}

// WithRedis uses another Redis in place of the shared one.
func WithRedis(url string) Option { return func(p *plan) { p.redisURL = url } }

// WithVars adds to the bridge's settings.
func WithVars(vars Vars) Option { return func(p *plan) { maps.Copy(p.vars, vars) } }

// WithPartitions sets the request topic's number of partitions.
func WithPartitions(count int32) Option { return func(p *plan) { p.partitions = count } }

// WithRequestConfig adds to the request topic's configuration.
func WithRequestConfig(config TopicConfig) Option {
	return func(p *plan) { maps.Copy(p.requestConfig, config) }
}

// WithoutTopics leaves those topics for the test or the bridge to create.
func WithoutTopics() Option { return func(p *plan) { p.withoutTopics = true } }

// New creates the test's topics. What the test leaves on a shared server is removed when it ends.
func New(t testing.TB, options ...Option) *Env {
	t.Helper()
	p := plan{vars: Vars{}, partitions: 4, requestConfig: TopicConfig{"message.timestamp.type": "LogAppendTime"}}
	for _, option := range options {
		option(&p)
	}
	sharesKafka, sharesRedis := p.brokers == "", p.redisURL == ""
	if sharesKafka {
		p.brokers = SharedServers(t).KafkaBrokers
	}
	if sharesRedis {
		p.redisURL = SharedServers(t).RedisURL
	}

	e := &Env{t: t, Name: "t" + strings.ToLower(rand.Text()[:10])}
	e.Requests, e.DeadLetters, e.Target = e.Topic("requests"), e.Topic("dead"), e.Topic("target")
	e.Events = e.Requests + settings.EventsSuffix
	e.Vars = Vars{
		"BRIDGE_KAFKA_BROKERS":     p.brokers,
		"BRIDGE_REDIS_URL":         p.redisURL,
		"BRIDGE_REQUEST_TOPICS":    e.Requests,
		"BRIDGE_DEAD_LETTER_TOPIC": e.DeadLetters,
		"BRIDGE_GROUP":             e.Name,
		"BRIDGE_NAMESPACE":         e.Name,
		// Parallel tests starve each other for seconds. Those of takeover set their own.
		"BRIDGE_TAKEOVER_AFTER": "1m",
	}
	if delivery := os.Getenv("TESTKIT_DELIVERY"); delivery != "" {
		e.Vars["BRIDGE_DELIVERY"] = delivery
	}
	maps.Copy(e.Vars, p.vars)
	e.kafkaOptions = append([]kgo.Opt{kgo.SeedBrokers(strings.Split(p.brokers, ",")...)}, p.kafkaOptions...)
	e.Client = e.NewClient()
	e.Admin = kadm.NewClient(e.Client)

	if sharesKafka {
		t.Cleanup(e.clearKafka)
	}
	if sharesRedis {
		t.Cleanup(func() { e.clearRedis(p.redisURL) })
	}
	if !p.withoutTopics {
		e.CreateTopic(e.Requests, p.partitions, p.requestConfig)
		e.CreateTopic(e.DeadLetters, 1, nil)
		e.CreateTopic(e.Target, 1, nil)
		e.CreateTopic(e.Events, 1, nil) // the bridge's 16 partitions would slow the broker
	}
	return e
}

// Settings parses Vars with the overrides applied.
func (e *Env) Settings(overrides ...Vars) settings.Settings {
	e.t.Helper()
	s, err := settings.FromMap(e.Vars.with(overrides...))
	must(e.t, err, "parse the settings")
	return s
}

// Redis returns a new client of the Redis that the bridge uses, closed when the test ends.
func (e *Env) Redis() redis.UniversalClient {
	e.t.Helper()
	client := e.Settings().NewRedis()
	e.t.Cleanup(func() { client.Close() })
	return client
}

// NewClient returns another Kafka client, closed when the test ends.
func (e *Env) NewClient(options ...kgo.Opt) *kgo.Client {
	e.t.Helper()
	defaults := []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(1_000_000),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.UnknownTopicRetries(-1),
		kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}
	client, err := kgo.NewClient(append(append(defaults, e.kafkaOptions...), options...)...)
	must(e.t, err, "create a Kafka client")
	e.t.Cleanup(client.Close)
	return client
}

func (v Vars) with(overrides ...Vars) Vars {
	merged := Vars{}
	maps.Copy(merged, v)
	for _, override := range overrides {
		maps.Copy(merged, override)
	}
	return merged
}

func (e *Env) clearRedis(url string) {
	s, err := settings.FromMap(Vars{"BRIDGE_REDIS_URL": url})
	must(e.t, err, "parse the shared Redis's URL")
	client := s.NewRedis()
	defer client.Close()
	ctx, cancel := patientContext()
	defer cancel()
	keys := client.Scan(ctx, 0, e.Name+"*", 1000).Iterator()
	for key := range keys.Vals(ctx) {
		client.Unlink(ctx, key)
	}
	must(e.t, keys.Err(), "remove the test's keys")
}

func (e *Env) clearKafka() {
	Retry(e.t, "the test's topics to be removed", func(ctx context.Context) error {
		topics, err := e.topicDetails(ctx)
		if err != nil {
			return err
		}
		var own []string
		for _, topic := range topics {
			if strings.HasPrefix(*topic.Topic, e.Name) {
				own = append(own, *topic.Topic)
			}
		}
		// Kafka drops a group once it has no members and no offsets, and these go with the topics.
		_, err = e.Admin.DeleteTopics(ctx, own...)
		return err
	})
}
