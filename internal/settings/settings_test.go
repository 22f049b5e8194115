package settings_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/delaybridge/delaybridge/delay"
	"github.com/delaybridge/delaybridge/internal/settings"
)

type env = map[string]string

func mustParse(t *testing.T, vars env) settings.Settings {
	t.Helper()
	s, err := settings.FromMap(vars)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUnsetAndBlankVariablesGiveTheDefaults(t *testing.T) {
	want := settings.Settings{
		KafkaBrokers:    []string{"localhost:9092"},
		RequestTopics:   []string{"delay-requests"},
		DeadLetterTopic: "delay-dead-letters",
		Group:           "delay-bridge",
		SessionTimeout:  10 * time.Second,
		TakeoverAfter:   1500 * time.Millisecond,
		Delivery:        settings.AtLeastOnce,
		Redis:           settings.Redis{Mode: settings.RedisStandalone, Addrs: []string{"localhost:6379"}},
		Namespace:       "delay",
		AllowedTargets:  []string{"*"},
		RetryFor:        5 * time.Minute,
		CancelGuard:     30 * time.Second,
		SnapshotEvery:   6 * time.Hour,
		TombstoneTTL:    5 * time.Minute,
		Partitioner:     "murmur2",
		ETF1Partitioner: "crc32",
		HTTPAddr:        "127.0.0.1:8080",
		LogLevel:        zapcore.InfoLevel,
		LogFormat:       "json",
	}
	blank := env{}
	for _, name := range settings.Names() {
		blank[name] = " "
	}
	for _, vars := range []env{nil, blank} {
		if got := mustParse(t, vars); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	s := mustParse(t, env{
		"BRIDGE_KAFKA_BROKERS":        " a:1 , b,PLAINTEXT://c:3, [::1], ",
		"BRIDGE_REQUEST_TOPICS":       "one, two,one,",
		"BRIDGE_RETRY_FOR":            "2 days",
		"BRIDGE_CANCEL_GUARD":         "0",
		"BRIDGE_SESSION_TIMEOUT":      "PT45S",
		"BRIDGE_DELIVERY":             "EXACTLY_ONCE",
		"BRIDGE_PARTITIONER":          "CRC32",
		"BRIDGE_COMPRESSION":          " Zstd ",
		"BRIDGE_LOG_LEVEL":            "WARNING",
		"BRIDGE_KAFKA_TLS":            "Yes",
		"BRIDGE_KAFKA_SASL_MECHANISM": "SCRAM_SHA_512",
		"BRIDGE_KAFKA_SASL_USERNAME":  "bridge",
		"BRIDGE_KAFKA_SASL_PASSWORD":  "secret",
	})
	for name, ok := range map[string]bool{
		"brokers":     slices.Equal(s.KafkaBrokers, []string{"a:1", "b:9092", "c:3", "[::1]:9092"}),
		"topics":      slices.Equal(s.RequestTopics, []string{"one", "two"}),
		"durations":   s.RetryFor == 48*time.Hour && s.CancelGuard == 0 && s.SessionTimeout == 45*time.Second,
		"delivery":    s.Delivery == settings.ExactlyOnce,
		"partitioner": s.Partitioner == "crc32",
		"compression": s.Compression == kafka.Zstd,
		"log level":   s.LogLevel == zapcore.WarnLevel,
		"TLS":         s.KafkaTLS != nil,
		"SASL":        s.KafkaSASL.Name() == "SCRAM-SHA-512",
	} {
		if !ok {
			t.Errorf("wrong %s in %+v", name, s)
		}
	}
}

func TestLoadReadsTheEnvironmentByFullNamesOnly(t *testing.T) {
	for _, name := range settings.Names() {
		t.Setenv(name, "")
	}
	t.Setenv("BRIDGE_NAMESPACE", "orders")
	t.Setenv("GROUP", "stray")
	t.Setenv("BRIDGE_GRUOP", "typo")
	t.Setenv("BRIDGE_SERVICE_HOST", "from-kubernetes")
	t.Setenv("BRIDGE_PORT_8080_TCP", "from-kubernetes")
	s, err := settings.Load()
	if err != nil {
		t.Fatal(err)
	}
	if s.Namespace != "orders" || s.Group != "delay-bridge" {
		t.Errorf("got namespace %q and group %q", s.Namespace, s.Group)
	}
	if len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "BRIDGE_GRUOP") {
		t.Errorf("got warnings %q, want one about BRIDGE_GRUOP", s.Warnings)
	}
}

func TestEveryBadVariableIsReportedAtOnceByName(t *testing.T) {
	bad := env{
		"BRIDGE_KAFKA_BROKERS":     "a:1 b:2",
		"BRIDGE_KAFKA_TLS":         "perhaps",
		"BRIDGE_REQUEST_TOPICS":    ",",
		"BRIDGE_ETF1_TOPICS":       "has space",
		"BRIDGE_DEAD_LETTER_TOPIC": "__internal",
		"BRIDGE_STATE_TOPIC":       "no spaces",
		"BRIDGE_SESSION_TIMEOUT":   "10ms",
		"BRIDGE_TAKEOVER_AFTER":    "100ms",
		"BRIDGE_DELIVERY":          "once",
		"BRIDGE_REDIS_URL":         "localhost:6379",
		"BRIDGE_NAMESPACE":         "{tag}",
		"BRIDGE_ALLOWED_TARGETS":   "orders-[",
		"BRIDGE_RETRY_FOR":         "30",
		"BRIDGE_CANCEL_GUARD":      "soon",
		"BRIDGE_TOMBSTONE_TTL":     "-1s",
		"BRIDGE_PARTITIONER":       "random",
		"BRIDGE_COMPRESSION":       "zip",
		"BRIDGE_HTTP_ADDR":         "8080",
		"BRIDGE_API_TOKEN_FILE":    filepath.Join(t.TempDir(), "missing"),
		"BRIDGE_LOG_LEVEL":         "loud",
		"BRIDGE_LOG_FORMAT":        "xml",
	}
	_, err := settings.FromMap(bad)
	if !settings.IsInvalid(err) {
		t.Fatalf("got %v, want a bad setting", err)
	}
	lines := strings.Split(err.Error(), "\n")
	for name := range bad {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+": ") }) {
			t.Errorf("%s is not reported", name)
		}
	}
	if len(lines) != len(bad) {
		t.Errorf("got %d lines for %d bad variables:\n%v", len(lines), len(bad), err)
	}
}

func TestRefusalsNameTheVariableAndKeepSecrets(t *testing.T) {
	const secret = "hunter2"
	notPEM := fileWith(t, secret)
	for _, c := range []struct {
		blamed string
		vars   env
	}{
		{"BRIDGE_DEAD_LETTER_TOPIC", env{"BRIDGE_DEAD_LETTER_TOPIC": "delay-requests"}},
		{"BRIDGE_STATE_TOPIC", env{"BRIDGE_STATE_TOPIC": "delay-dead-letters"}},
		{"BRIDGE_ETF1_TOPICS", env{"BRIDGE_REQUEST_TOPICS": "a,b", "BRIDGE_ETF1_TOPICS": "b"}},
		{"BRIDGE_ALLOWED_TARGETS", env{"BRIDGE_ALLOWED_TARGETS": "(orders|mail).*"}},
		{"BRIDGE_KAFKA_BROKERS", env{"BRIDGE_KAFKA_BROKERS": "SASL_SSL://a:9093"}},
		{"BRIDGE_KAFKA_BROKERS", env{"BRIDGE_KAFKA_BROKERS": "me:" + secret + "@a:9093"}},
		{"BRIDGE_KAFKA_SASL_MECHANISM", env{"BRIDGE_KAFKA_SASL_PASSWORD": secret}},
		{"BRIDGE_KAFKA_SASL_USERNAME", env{"BRIDGE_KAFKA_SASL_MECHANISM": "plain", "BRIDGE_KAFKA_SASL_PASSWORD": secret}},
		{"BRIDGE_KAFKA_SASL_PASSWORD", env{"BRIDGE_KAFKA_SASL_MECHANISM": "plain", "BRIDGE_KAFKA_SASL_USERNAME": "me"}},
		{"BRIDGE_KAFKA_SASL_PASSWORD", env{
			"BRIDGE_KAFKA_SASL_MECHANISM": "scram-sha-256", "BRIDGE_KAFKA_SASL_USERNAME": "me", "BRIDGE_KAFKA_SASL_PASSWORD": secret + "\a",
		}},
		{"BRIDGE_KAFKA_TLS_CA_FILE", env{"BRIDGE_KAFKA_TLS_CA_FILE": notPEM}},
		{"BRIDGE_KAFKA_TLS_KEY_FILE", env{"BRIDGE_KAFKA_TLS_CERT_FILE": notPEM}},
		{"BRIDGE_KAFKA_TLS_CERT_FILE", env{"BRIDGE_KAFKA_TLS_CERT_FILE": notPEM, "BRIDGE_KAFKA_TLS_KEY_FILE": notPEM}},
		{"BRIDGE_KAFKA_TLS_SERVER_NAME", env{"BRIDGE_KAFKA_TLS": "false", "BRIDGE_KAFKA_TLS_SERVER_NAME": "a"}},
		{"BRIDGE_REDIS_TLS_SERVER_NAME", env{"BRIDGE_REDIS_TLS_SERVER_NAME": "a"}},
		{"BRIDGE_API_TOKEN_FILE", env{"BRIDGE_API_TOKEN": secret, "BRIDGE_API_TOKEN_FILE": notPEM}},
		{"BRIDGE_API_TOKEN_FILE", env{"BRIDGE_API_TOKEN_FILE": fileWith(t, "\n")}},
		{"BRIDGE_API_TOKEN_FILE", env{"BRIDGE_API_TOKEN_FILE": secret}},
		{"BRIDGE_REDIS_URL_FILE", env{"BRIDGE_REDIS_URL_FILE": notPEM}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://" + secret + "@a"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://me:" + secret}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://:" + secret + "%@a"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://a?password=" + secret}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://:" + secret + "@a:1,b:2"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis://a/first"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "http://a"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis+sentinel://a"}},
		{"BRIDGE_REDIS_URL", env{"BRIDGE_REDIS_URL": "redis+cluster://a/1"}},
	} {
		_, err := settings.FromMap(c.vars)
		if invalid, ok := errors.AsType[*settings.Error](err); !ok || invalid.Variable != c.blamed {
			t.Errorf("%v: got %v, want an error about %s", c.vars, err, c.blamed)
		} else if strings.Contains(err.Error(), secret) {
			t.Errorf("%v: the error shows the secret: %v", c.vars, err)
		}
	}
}

func TestRedisURLs(t *testing.T) {
	for _, c := range []struct{ url, shown, username, password string }{
		{"redis://a", "redis://a:6379", "", ""},
		{"Valkey://a:1/", "redis://a:1", "", ""},
		{"redis://[::1]/3", "redis://[::1]:6379/3", "", ""},
		{"rediss://:pw@a:6380", "rediss://a:6380", "", "pw"},
		{"redis://me:p@s/s#w?d@a", "redis://a:6379", "me", "p@s/s#w?d"},
		{"redis://me:50%25+off@a", "redis://a:6379", "me", "50%+off"},
		{"redis+sentinel://me:pw@a, b:2/main/4", "redis+sentinel://a:26379,b:2/main/4", "me", "pw"},
		{"rediss+cluster://a", "rediss+cluster://a:6379", "", ""},
	} {
		got := mustParse(t, env{"BRIDGE_REDIS_URL": c.url}).Redis
		if username, password := got.Credentials(); got.String() != c.shown || username != c.username || password != c.password {
			t.Errorf("%s: got %s as %q with %q", c.url, got, username, password)
		}
	}
}

func TestSecretsComeFromFilesLessTheFinalLineBreak(t *testing.T) {
	s := mustParse(t, env{
		"BRIDGE_API_TOKEN_FILE":               fileWith(t, "token\n"),
		"BRIDGE_REDIS_URL_FILE":               fileWith(t, "redis+sentinel://me:old@a/main\n"),
		"BRIDGE_REDIS_PASSWORD_FILE":          fileWith(t, " spaced \r\n"),
		"BRIDGE_REDIS_SENTINEL_PASSWORD_FILE": fileWith(t, "watch"),
	})
	username, password := s.Redis.Credentials()
	got := []string{s.APIToken.Value(), username, password, s.Redis.SentinelPassword.Value()}
	if want := []string{"token", "me", " spaced ", "watch"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckTarget(t *testing.T) {
	open := mustParse(t, env{"BRIDGE_ETF1_TOPICS": "schedules"})
	listed := mustParse(t, env{"BRIDGE_ALLOWED_TARGETS": "orders.*, mail-?, delay-*"})
	for _, c := range []struct {
		s               settings.Settings
		allowed, denied []string
	}{
		{open, []string{"orders", "_one"}, []string{"__consumer_offsets", "delay-requests", "delay-dead-letters", "schedules"}},
		{mustParse(t, env{"BRIDGE_REQUEST_TOPICS": "a,b"}), []string{"c.state", "a.journal"}, []string{"a.state", "b.state", "a.state.journal"}},
		{mustParse(t, env{"BRIDGE_STATE_TOPIC": "kept"}), []string{"delay-requests.state"}, []string{"kept", "kept.journal"}},
		{listed, []string{"orders.eu", "mail-1"}, []string{"orders", "ordersXeu", "mail-10", "Orders.eu", "delay-requests"}},
	} {
		for _, topic := range c.allowed {
			if err := c.s.CheckTarget(topic); err != nil {
				t.Errorf("%s: %v", topic, err)
			}
		}
		for _, topic := range c.denied {
			refusal, ok := errors.AsType[*delay.Error](c.s.CheckTarget(topic))
			if !ok || refusal.Code != delay.CodeTargetDenied || !strings.Contains(refusal.Message, topic) {
				t.Errorf("%s: got %v, want target-denied", topic, refusal)
			}
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { _ = open.CheckTarget("orders") }); allocations > 0 {
		t.Errorf("allowing a target allocates %v times", allocations)
	}
}

func TestTheLoggerKeepsEveryEntryOnALineOfItsOwn(t *testing.T) {
	for _, format := range []string{"json", "console"} {
		var out bytes.Buffer
		log := mustParse(t, env{"BRIDGE_LOG_FORMAT": format}).NewLogger(&out)
		log.Debug("below the level")
		for range 500 {
			log.Error("the same again", zap.String("id", "two\nlines"))
		}
		if lines := strings.Count(out.String(), "\n"); lines != 500 {
			t.Errorf("%s: got %d lines for 500 entries", format, lines)
		}
	}
}
