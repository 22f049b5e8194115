package tracing

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/logging"
)

// FromEnvironment returns nil, and starts nothing, unless the standard OTEL_* variables name a collector.
// A bad one only turns tracing off, since a platform may set them for every program.
func FromEnvironment(ctx context.Context, version string, log logging.Logger) *Tracer {
	_, endpoint := otlpVariable("ENDPOINT")
	exporters := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	if endpoint == "" || strings.EqualFold(strings.TrimSpace(os.Getenv("OTEL_SDK_DISABLED")), "true") || exporters != "" && !strings.Contains(exporters, "otlp") {
		return nil
	}
	otel.SetLogger(logr.Discard()) // it would quote a malformed OTEL_EXPORTER_OTLP_HEADERS, which holds secrets
	otel.SetErrorHandler(otel.ErrorHandlerFunc(log.Complain("cannot send spans to the collector; delivery goes on")))

	exporter, err := newExporter(ctx)
	if err != nil {
		log.Warn("tracing is off", zap.Error(err))
		return nil
	}
	// Attributes that cannot be read are left out, and the rest are returned.
	service, _ := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "delaybridge"), attribute.String("service.version", version)), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter, sdktrace.WithMaxQueueSize(queuedSpans)))
	log.Info("tracing is on")
	return &Tracer{provider, provider.Tracer("delaybridge")}
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	// The exporters would take such an address for localhost, without a word.
	name, endpoint := otlpVariable("ENDPOINT")
	if u, err := url.Parse(endpoint); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL; write it with no quotes, as in http://collector:4318", name)
	}
	switch name, protocol := otlpVariable("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s %q is neither http/protobuf nor grpc", name, protocol)
	}
}

// otlpVariable prefers the variable for traces to the general one.
func otlpVariable(suffix string) (name, value string) {
	for _, name = range [...]string{"OTEL_EXPORTER_OTLP_TRACES_" + suffix, "OTEL_EXPORTER_OTLP_" + suffix} {
		if value = strings.TrimSpace(os.Getenv(name)); value != "" {
			break
		}
	}
	return name, value
}
