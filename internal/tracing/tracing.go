// Package tracing gives a message with a sampled traceparent a span for its wait.
package tracing

import (
	"context"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	// queuedSpans bounds memory while the collector is slow. Further spans are dropped, so that delivery never waits.
	queuedSpans  = 8192
	flushTimeout = 3 * time.Second
)

// Tracer sends spans to one collector. It is safe for concurrent use.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// Wait is one message's time in the bridge.
type Wait struct {
	Headers               []kafka.Header
	ID, Target            string
	Requested, Due, Ended time.Time
	// ErrorCode is that of its dead letter, or empty if it was delivered.
	ErrorCode string
}

// Record makes the wait a child of the span that the headers name, if that is sampled. It changes no header.
func (t *Tracer) Record(w *Wait) {
	parent := propagation.TraceContext{}.Extract(context.Background(), carrier(w.Headers))
	if !trace.SpanContextFromContext(parent).IsSampled() {
		return
	}
	start := w.Requested
	if start.After(w.Ended) { // a producer's clock may be ahead
		start = w.Ended
	}
	_, span := t.tracer.Start(parent, "delay "+w.Target, trace.WithTimestamp(start), trace.WithAttributes(
		attribute.String("messaging.system", "kafka"),
		attribute.String("messaging.destination.name", w.Target),
		attribute.String("delaybridge.id", strings.ToValidUTF8(w.ID, "\uFFFD")),
		attribute.String("delaybridge.due", w.Due.UTC().Format(time.RFC3339Nano)),
	))
	if w.ErrorCode != "" {
		span.SetStatus(codes.Error, w.ErrorCode)
	}
	span.End(trace.WithTimestamp(w.Ended))
}

// Close sends the spans that are queued, if the collector takes them soon.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // a failed export has been logged
}

// carrier reads a record's headers, where the last of a name counts.
type carrier []kafka.Header

func (c carrier) Get(name string) (value string) {
	for _, h := range c {
		if strings.EqualFold(h.Key, name) {
			value = string(h.Value)
		}
	}
	return value
}

func (carrier) Set(string, string) {}
func (carrier) Keys() []string     { return nil }
