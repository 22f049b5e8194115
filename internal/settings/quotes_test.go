package settings_test

import (
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/settings"
)

func TestQuotesFromAnEnvFileAreRemoved(t *testing.T) {
	plain := env{
		"BRIDGE_KAFKA_BROKERS": "a:1,[::1]:2", "BRIDGE_REQUEST_TOPICS": "a,b", "BRIDGE_REDIS_URL": "redis://:pw@host/2", "BRIDGE_KAFKA_TLS": "false",
		"BRIDGE_ALLOWED_TARGETS": "orders.*", "BRIDGE_HTTP_ADDR": ":80", "BRIDGE_LOG_LEVEL": "warn", "BRIDGE_STATE_TOPIC": "", "BRIDGE_RETRY_FOR": "1m",
	}
	for _, quote := range []string{`"`, "'"} {
		quoted := env{}
		for name, value := range plain {
			quoted[name] = quote + value + quote + "\r"
		}
		quoted["BRIDGE_REQUEST_TOPICS"] = `"a", "b"`
		if got, want := mustParse(t, quoted), mustParse(t, plain); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestWhatAServerMayKnowIsKeptAndNamed(t *testing.T) {
	s := mustParse(t, env{"BRIDGE_NAMESPACE": `"prod"`, "BRIDGE_GROUP": "'g'", "BRIDGE_REDIS_PASSWORD": "hunter2\r", "BRIDGE_API_TOKEN": `"hunter2"`})
	if _, password := s.Redis.Credentials(); s.Namespace != `"prod"` || s.Group != "'g'" || password != "hunter2\r" || s.APIToken.Value() != `"hunter2"` {
		t.Errorf("a value was changed: %+v", s)
	}
	warnings := strings.Join(s.Warnings, "\n")
	for _, want := range []string{"BRIDGE_NAMESPACE is in quotes", "BRIDGE_GROUP is in quotes", "BRIDGE_API_TOKEN is in quotes", "BRIDGE_REDIS_PASSWORD ends in a carriage return"} {
		if !strings.Contains(warnings, want) || strings.Contains(warnings, "hunter2") {
			t.Errorf("want %q and no secret in\n%s", want, warnings)
		}
	}
}

func TestABracketedListOfBrokersIsNamed(t *testing.T) {
	for brokers, listed := range map[string]bool{
		"[a:9092, b:9092]": true, `["a:9092"]`: true, "[a:9092]": true, "[a,b]": true, "[::1]": false, "[::1]:9092,[::2]": false,
	} {
		_, err := settings.FromMap(env{"BRIDGE_KAFKA_BROKERS": brokers})
		if (err != nil) != listed || listed && !strings.Contains(err.Error(), "brackets") {
			t.Errorf("%s: %v", brokers, err)
		}
	}
}

// plainPort serves each connection as a server that knows no TLS would.
func plainPort(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { defer conn.Close(); serve(conn) }()
		}
	}()
	return listener.Addr().String()
}

func TestTLSToAPlainPortIsNamed(t *testing.T) {
	// Kafka hangs up on what it takes for a huge request. Redis waits for the end of the line.
	s := mustParse(t, env{
		"BRIDGE_KAFKA_TLS":     "true",
		"BRIDGE_KAFKA_BROKERS": plainPort(t, func(conn net.Conn) { _, _ = conn.Read(make([]byte, 4)) }),
		"BRIDGE_REDIS_URL":     "rediss://" + plainPort(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }),
	})
	kafka, redis := s.NewKafka(), s.NewRedis()
	defer kafka.Close()
	defer redis.Close()
	if _, err := kafka.Topics(t.Context()); err == nil || !strings.Contains(err.Error(), "plain port") {
		t.Errorf("Kafka: %v", err)
	}
	if err := redis.Ping(t.Context()).Err(); err == nil || !strings.Contains(err.Error(), "plain port") {
		t.Errorf("Redis: %v", err)
	}
}

func TestAnEmptyTokenInQuotesAndAConnectionStringAreRefusedByName(t *testing.T) {
	for name, value := range map[string]string{
		"BRIDGE_API_TOKEN": `""`, "BRIDGE_API_READ_TOKEN": "''", "BRIDGE_KAFKA_BROKERS": "Endpoint=sb://hub.example/;SharedAccessKey=s3cret",
	} {
		if _, err := settings.FromMap(map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s=%s: got %v", name, value, err)
		}
	}
}
