package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/settings"
)

// No socket is opened here: the addresses are only text in settings and headers.
func TestWhoIsAdmitted(t *testing.T) {
	const api, page, token = prefix + "/openapi.yaml", "/", "s3cret"
	type headers = map[string]string
	for name, c := range map[string]struct {
		listen, token, host, path string
		headers                   headers
		want                      int
	}{
		"loopback":                  {"127.0.0.1:8080", "", "127.0.0.1:8080", api, nil, 200},
		"localhost, by a tunnel":    {"localhost:8080", "", "LocalHost:9000", api, nil, 200},
		"IPv6":                      {"[::1]:8080", "", "[::1]:8080", api, nil, 200},
		"the console's own call":    {"127.0.0.1:8080", "", "localhost:8080", api, headers{"Origin": "http://localhost:8080", "Sec-Fetch-Site": "same-origin"}, 200},
		"a link to the console":     {"127.0.0.1:8080", "", "localhost:8080", page, headers{"Sec-Fetch-Site": "cross-site"}, 200},
		"another name":              {"127.0.0.1:8080", "", "localhost.example:8080", api, nil, 403},
		"another name, the console": {"127.0.0.1:8080", "", "site.example", page, nil, 403},
		"another site":              {"127.0.0.1:8080", "", "localhost:8080", api, headers{"Origin": "http://site.example"}, 403},
		"another port":              {"127.0.0.1:8080", "", "localhost:8080", api, headers{"Origin": "http://localhost:3000"}, 403},
		"a sandboxed page":          {"127.0.0.1:8080", "", "localhost:8080", api, headers{"Origin": "null"}, 403},
		"another site's image":      {"127.0.0.1:8080", "", "localhost:8080", api, headers{"Sec-Fetch-Site": "cross-site"}, 403},
		"all addresses":             {":8080", "", "localhost:8080", api, nil, 403},
		"all addresses, the page":   {"0.0.0.0:8080", "", "localhost:8080", page, nil, 403},
		"the token":                 {":8080", token, "bridge.example", api, headers{"Authorization": "bearer " + token}, 200},
		"the page that asks for it": {":8080", token, "bridge.example", page, nil, 200},
		"no token, on loopback":     {"127.0.0.1:8080", token, "localhost:8080", api, nil, 401},
		"a wrong token":             {":8080", token, "bridge.example", api, headers{"Authorization": "Bearer " + token + "2"}, 401},
		"another scheme":            {":8080", token, "bridge.example", api, headers{"Authorization": "Basic " + token}, 401},
		"an unknown route":          {":8080", token, "bridge.example", "/api/v2/x", nil, 401},
		"a folder of the console":   {"127.0.0.1:8080", "", "localhost", "/assets/js/", nil, 404},
	} {
		request := httptest.NewRequest(http.MethodGet, c.path, nil)
		request.Host = c.host
		for name, value := range c.headers {
			request.Header.Set(name, value)
		}
		reply := httptest.NewRecorder()
		Handler(settings.Settings{HTTPAddr: c.listen, APIToken: auth.FixedSecret("BRIDGE_API_TOKEN", c.token)}, nil, func() error { return nil }, zap.NewNop()).ServeHTTP(reply, request)
		if reply.Code != c.want || strings.Contains(reply.Body.String(), token) {
			t.Errorf("%s: got %d, want %d: %.200s", name, reply.Code, c.want, reply.Body)
		}
	}
}

func TestAnAddressThatIsAssumedToBeLoopbackStillChecksTheHostAndTheOrigin(t *testing.T) {
	handler := Handler(settings.Settings{HTTPAddr: ":8080", AssumeLoopback: true}, nil, func() error { return nil }, zap.NewNop())
	for _, c := range []struct {
		host, origin string
		want         int
	}{{"localhost:8080", "", 200}, {"bridge:8080", "", 403}, {"localhost:8080", "http://site.example", 403}} {
		request, reply := httptest.NewRequest(http.MethodGet, prefix+"/access", nil), httptest.NewRecorder()
		request.Host = c.host
		request.Header.Set("Origin", c.origin)
		if handler.ServeHTTP(reply, request); reply.Code != c.want {
			t.Errorf("%+v: got %d", c, reply.Code)
		}
	}
}
