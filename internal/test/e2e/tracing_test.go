package e2e

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// collector keeps the spans that it is sent, by the id of their parent.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans map[string][]*tracepb.Span
}

func (c *collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				parent := hex.EncodeToString(span.ParentSpanId)
				c.spans[parent] = append(c.spans[parent], span)
			}
		}
	}
	return new(collectorpb.ExportTraceServiceResponse), nil
}

func startCollector(t *testing.T, protocol string) (c *collector, url string) {
	c = &collector{spans: make(map[string][]*tracepb.Span)}
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		collectorpb.RegisterTraceServiceServer(server, c)
		go server.Serve(listener) //nolint:errcheck // it ends with Stop
		t.Cleanup(server.Stop)
		return c, "http://" + listener.Addr().String()
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request collectorpb.ExportTraceServiceRequest
		if body, _ := io.ReadAll(r.Body); r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
			t.Errorf("the collector got %d bytes at %s", len(body), r.URL.Path)
		}
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(server.Close)
	return c, server.URL
}

func traceparent(parent, flags string) string {
	return "00-4bf92f3577b34da6a3ce929d0e0e4736-" + parent + "-" + flags
}

func TestASampledTraceGetsOneSpanForItsWait(t *testing.T) {
	t.Parallel()
	const single, loop, unsampled, expired = "1111111111111111", "2222222222222222", "3333333333333333", "4444444444444444"
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			c, url := startCollector(t, protocol)
			env := kit.New(t)
			late := env.Request("expired", "delay-for", "0", "delay-expire-after", "1ms", "traceparent", traceparent(expired, "01"))
			env.Produce(late)
			bridge := env.Spawn(kit.Vars{"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_PROTOCOL": protocol, "OTEL_EXPORTER_OTLP_HEADERS": "Bearer s3cret"})
			bridge.AwaitReady()
			env.Produce(
				env.Request("single", "delay-id", "\xff", "delay-for", "300ms", "traceparent", traceparent(single, "01")),
				env.Request("loop", "delay-every", "100ms", "delay-times", "3", "delay-missed", "all", "traceparent", traceparent(loop, "01")),
				env.Request("unsampled", "delay-for", "0", "traceparent", traceparent(unsampled, "00")),
				env.Request("damaged", "delay-for", "0", "traceparent", "00-"))
			target := env.Collect(env.Target)
			target.Await(6)
			env.Collect(env.DeadLetters).Await(1)
			bridge.Stop()

			c.mu.Lock()
			defer c.mu.Unlock()
			if len(c.spans) != 3 || len(c.spans[single]) != 1 || len(c.spans[loop]) != 1 || len(c.spans[expired]) != 1 {
				t.Fatalf("got %v", c.spans)
			}
			got, span := target.AwaitValue("single"), c.spans[single][0]
			if began := time.Unix(0, int64(span.StartTimeUnixNano)); !began.Equal(got.Due().Add(-300*time.Millisecond)) || span.EndTimeUnixNano < uint64(got.Due().UnixNano()) {
				t.Errorf("the span of a message due at %v is %v", got.Due(), span)
			}
			if got.Header("traceparent") != traceparent(single, "01") || c.spans[expired][0].Status.Message != "expired" {
				t.Errorf("the delivery has %q, and the letter's span is %v", got.Headers, c.spans[expired][0])
			}
			if strings.Contains(bridge.Log.String(), "s3cret") {
				t.Error("the log quotes OTEL_EXPORTER_OTLP_HEADERS")
			}
		})
	}
}
