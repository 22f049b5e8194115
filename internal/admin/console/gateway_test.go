package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/delaybridge/delaybridge/internal/test/kit"
	"github.com/delaybridge/delaybridge/internal/test/kit/inprocess"
)

// gateway stands between the browser and the bridge, to hold calls up and to lose replies.
type gateway struct {
	loseNext atomic.Bool
	// behind answers a check of a revision as a bridge with a long backlog does.
	behind atomic.Bool
	held   sync.RWMutex
}

// hold keeps every call of the API waiting until release.
func (g *gateway) hold(t *testing.T) (release func()) {
	g.held.Lock()
	release = sync.OnceFunc(g.held.Unlock)
	t.Cleanup(release)
	return release
}

func startBehindGateway(t *testing.T) (*kit.Env, *gateway, *browser) {
	env, g := kit.New(t), new(gateway)
	bridge, _ := url.Parse(inprocess.Start(env).URL)
	proxy := httputil.NewSingleHostReverseProxy(bridge)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			g.held.RLock()
			g.held.RUnlock() //nolint:staticcheck // only the wait matters
		}
		if r.URL.Query().Has("revision") && g.behind.Load() {
			http.Error(w, `{"error": {"code": "unavailable", "message": "over 100000 requests are unread"}}`, http.StatusServiceUnavailable)
			return
		}
		if r.Header.Get("Idempotency-Key") != "" && g.loseNext.Swap(false) {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return env, g, openBrowser(t, server.URL)
}
