package settings

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"strings"
)

// variables lists every setting. All are taken as text and parsed afterwards, because envconfig
// stops at the first value that it cannot parse and prints that value, secret or not.
type variables struct {
	KafkaBrokers          variable `envconfig:"BRIDGE_KAFKA_BROKERS" default:"localhost:9092"`
	KafkaTLS              variable `envconfig:"BRIDGE_KAFKA_TLS"`
	KafkaTLSCAFile        variable `envconfig:"BRIDGE_KAFKA_TLS_CA_FILE"`
	KafkaTLSCertFile      variable `envconfig:"BRIDGE_KAFKA_TLS_CERT_FILE"`
	KafkaTLSKeyFile       variable `envconfig:"BRIDGE_KAFKA_TLS_KEY_FILE"`
	KafkaTLSServerName    variable `envconfig:"BRIDGE_KAFKA_TLS_SERVER_NAME"`
	KafkaSASLMechanism    variable `envconfig:"BRIDGE_KAFKA_SASL_MECHANISM"`
	KafkaSASLUsername     variable `envconfig:"BRIDGE_KAFKA_SASL_USERNAME"`
	KafkaSASLPassword     variable `envconfig:"BRIDGE_KAFKA_SASL_PASSWORD"`
	KafkaSASLPasswordFile variable `envconfig:"BRIDGE_KAFKA_SASL_PASSWORD_FILE"`

	KafkaOAuthTokenURL         variable `envconfig:"BRIDGE_KAFKA_OAUTH_TOKEN_URL"`
	KafkaOAuthClientID         variable `envconfig:"BRIDGE_KAFKA_OAUTH_CLIENT_ID"`
	KafkaOAuthClientSecret     variable `envconfig:"BRIDGE_KAFKA_OAUTH_CLIENT_SECRET"`
	KafkaOAuthClientSecretFile variable `envconfig:"BRIDGE_KAFKA_OAUTH_CLIENT_SECRET_FILE"`
	KafkaOAuthScopes           variable `envconfig:"BRIDGE_KAFKA_OAUTH_SCOPES"`
	KafkaOAuthExtensions       variable `envconfig:"BRIDGE_KAFKA_OAUTH_EXTENSIONS"`
	KafkaOAuthTokenFile        variable `envconfig:"BRIDGE_KAFKA_OAUTH_TOKEN_FILE"`

	RequestTopics   variable `envconfig:"BRIDGE_REQUEST_TOPICS" default:"delay-requests"`
	ETF1Topics      variable `envconfig:"BRIDGE_ETF1_TOPICS"`
	ETF1Partitioner variable `envconfig:"BRIDGE_ETF1_PARTITIONER" default:"crc32"`
	DeadLetterTopic variable `envconfig:"BRIDGE_DEAD_LETTER_TOPIC" default:"delay-dead-letters"`
	StateTopic      variable `envconfig:"BRIDGE_STATE_TOPIC"`
	EventsTopic     variable `envconfig:"BRIDGE_EVENTS_TOPIC"`
	SnapshotEvery   variable `envconfig:"BRIDGE_SNAPSHOT_EVERY" default:"6h"`
	Group           variable `envconfig:"BRIDGE_GROUP" default:"delay-bridge"`
	SessionTimeout  variable `envconfig:"BRIDGE_SESSION_TIMEOUT" default:"10s"`
	TakeoverAfter   variable `envconfig:"BRIDGE_TAKEOVER_AFTER" default:"1500ms"`
	Delivery        variable `envconfig:"BRIDGE_DELIVERY" default:"at-least-once"`

	RedisURL                  variable `envconfig:"BRIDGE_REDIS_URL"`
	RedisURLFile              variable `envconfig:"BRIDGE_REDIS_URL_FILE"`
	RedisUsername             variable `envconfig:"BRIDGE_REDIS_USERNAME"`
	RedisPassword             variable `envconfig:"BRIDGE_REDIS_PASSWORD"`
	RedisPasswordFile         variable `envconfig:"BRIDGE_REDIS_PASSWORD_FILE"`
	RedisSentinelUsername     variable `envconfig:"BRIDGE_REDIS_SENTINEL_USERNAME"`
	RedisSentinelPassword     variable `envconfig:"BRIDGE_REDIS_SENTINEL_PASSWORD"`
	RedisSentinelPasswordFile variable `envconfig:"BRIDGE_REDIS_SENTINEL_PASSWORD_FILE"`
	RedisTLSCAFile            variable `envconfig:"BRIDGE_REDIS_TLS_CA_FILE"`
	RedisTLSCertFile          variable `envconfig:"BRIDGE_REDIS_TLS_CERT_FILE"`
	RedisTLSKeyFile           variable `envconfig:"BRIDGE_REDIS_TLS_KEY_FILE"`
	RedisTLSServerName        variable `envconfig:"BRIDGE_REDIS_TLS_SERVER_NAME"`
	Namespace                 variable `envconfig:"BRIDGE_NAMESPACE" default:"delay"`

	AllowedTargets variable `envconfig:"BRIDGE_ALLOWED_TARGETS" default:"*"`
	RetryFor       variable `envconfig:"BRIDGE_RETRY_FOR" default:"5m"`
	CancelGuard    variable `envconfig:"BRIDGE_CANCEL_GUARD" default:"30s"`
	TombstoneTTL   variable `envconfig:"BRIDGE_TOMBSTONE_TTL" default:"5m"`
	Partitioner    variable `envconfig:"BRIDGE_PARTITIONER" default:"murmur2"`
	Compression    variable `envconfig:"BRIDGE_COMPRESSION" default:"none"`

	HTTPAddr         variable `envconfig:"BRIDGE_HTTP_ADDR" default:"127.0.0.1:8080"`
	AssumeLoopback   variable `envconfig:"BRIDGE_HTTP_ASSUME_LOOPBACK" default:"false"`
	APIToken         variable `envconfig:"BRIDGE_API_TOKEN"`
	APITokenFile     variable `envconfig:"BRIDGE_API_TOKEN_FILE"`
	APIReadToken     variable `envconfig:"BRIDGE_API_READ_TOKEN"`
	APIReadTokenFile variable `envconfig:"BRIDGE_API_READ_TOKEN_FILE"`
	LogLevel         variable `envconfig:"BRIDGE_LOG_LEVEL" default:"info"`
	LogFormat        variable `envconfig:"BRIDGE_LOG_FORMAT" default:"json"`
}

// variable is one setting's text, with the name by which to report it.
type variable struct {
	name     string
	given    string
	fallback string
}

// Decode lets envconfig fill the variable.
func (v *variable) Decode(text string) error {
	v.given = text
	return nil
}

// text is the value, trimmed and without quotes. A blank one means the default, since Compose and
// Helm templates set variables to nothing.
func (v variable) text() string { return cmp.Or(unquoted(v.given), v.fallback) }

func (v variable) isSet() bool { return v.text() != "" }

func firstSet(vars ...variable) (v variable, found bool) {
	if i := slices.IndexFunc(vars, variable.isSet); i >= 0 {
		return vars[i], true
	}
	return variable{}, false
}

// list splits at commas, trims the items, and drops empty and repeated ones.
func (v variable) list() []string {
	var items []string
	for item := range strings.SplitSeq(v.text(), ",") {
		if item = unquoted(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// newVariables returns the variables with their names and defaults, and no values.
func newVariables() *variables {
	vars := new(variables)
	for v, tag := range vars.all() {
		v.name, v.fallback = tag.Get("envconfig"), tag.Get("default")
	}
	return vars
}

func (vars *variables) all() iter.Seq2[*variable, reflect.StructTag] {
	return func(yield func(*variable, reflect.StructTag) bool) {
		for field, value := range reflect.ValueOf(vars).Elem().Fields() {
			if !yield(value.Addr().Interface().(*variable), field.Tag) {
				return
			}
		}
	}
}

// Names returns the name of every variable that the bridge reads.
func Names() []string {
	var names []string
	for v := range newVariables().all() {
		names = append(names, v.name)
	}
	return names
}
