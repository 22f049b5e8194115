package tracing

import (
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/delaybridge/delaybridge/internal/logging"
)

func TestThereIsNoTracerUnlessACollectorIsNamedAndWanted(t *testing.T) {
	for name, c := range map[string]struct{ endpoint, disabled, exporter string }{
		"no collector":     {"", "", "otlp"},
		"no URL":           {"127.0.0.1:1", "", ""},
		"disabled":         {"http://127.0.0.1:1", "TRUE", ""},
		"another exporter": {"http://127.0.0.1:1", "", "none"},
	} {
		t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.endpoint)
		t.Setenv("OTEL_SDK_DISABLED", c.disabled)
		t.Setenv("OTEL_TRACES_EXPORTER", c.exporter)
		core, logs := observer.New(zap.WarnLevel)
		if FromEnvironment(t.Context(), "test", logging.New(zap.New(core))) != nil || (logs.Len() > 0) != (name == "no URL") {
			t.Errorf("%s: there is a tracer, or the log is %v", name, logs.All())
		}
	}
}
