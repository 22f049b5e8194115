package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func TestTheMeterIsServedUnderItsReleasedNames(t *testing.T) {
	m := New("test")
	m.Succeeded.Add(3)
	for _, seconds := range []float64{0, 0.25, 0.5, 7200} {
		m.Lateness.Observe(seconds)
	}
	page := httptest.NewRecorder()
	promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	for _, line := range []string{
		`offsets_total{result="succeeded"} 3`,
		`offsets_total{result="failed"} 0`,
		`delivery_lateness_seconds_bucket{le="0.1"} 1`,
		`delivery_lateness_seconds_bucket{le="0.25"} 2`,
		`delivery_lateness_seconds_bucket{le="3600"} 3`,
		`delivery_lateness_seconds_bucket{le="+Inf"} 4`,
		`delivery_lateness_seconds_sum 7200.75`,
	} {
		if !strings.Contains(page.Body.String(), prefix+line+"\n") {
			t.Errorf("%s is not served", line)
		}
	}
}
