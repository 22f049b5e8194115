package api

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/delaybridge/delaybridge/internal/settings"
)

// guarded returns a function that makes a call with a token. It has no servers behind it, so a change
// that is let in gets a 503.
func guarded(t *testing.T, vars map[string]string, log *zap.Logger) func(method, path, token string) *httptest.ResponseRecorder {
	s, err := settings.FromMap(vars)
	if err != nil {
		t.Fatal(err)
	}
	handler := Handler(s, nil, func() error { return errors.New("starting") }, log)
	return func(method, path, token string) *httptest.ResponseRecorder {
		request, reply := httptest.NewRequest(method, "http://localhost"+prefix+path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(reply, request)
		return reply
	}
}

func TestTheReadTokenMayOnlyLook(t *testing.T) {
	call := guarded(t, map[string]string{"BRIDGE_API_TOKEN": "write", "BRIDGE_API_READ_TOKEN": "read"}, zap.NewNop())
	for _, r := range new(server).routes() {
		// The unknown parameter stops a call that is let in.
		path := regexp.MustCompile(`\{.*?\}`).ReplaceAllString(r.path, "1") + "?unknown=1"
		want := http.StatusForbidden
		if r.method == http.MethodGet || r.path == "/preview" || r.path == "/dead-letters/preview" {
			want = http.StatusBadRequest
		}
		if reader, writer := call(r.method, path, "read").Code, call(r.method, path, "write").Code; reader != want || writer != http.StatusBadRequest {
			t.Errorf("%s %s: the read token got %d, and the other %d", r.method, r.path, reader, writer)
		}
	}
}

func TestACallerLearnsItsRights(t *testing.T) {
	both := map[string]string{"BRIDGE_API_TOKEN": "write", "BRIDGE_API_READ_TOKEN": "read"}
	for _, c := range []struct {
		vars        map[string]string
		token, want string
	}{
		{nil, "", `{"read_only":false}`},
		{both, "write", `{"read_only":false}`},
		{both, "read", `{"read_only":true}`},
		{map[string]string{"BRIDGE_API_READ_TOKEN": "read", "BRIDGE_HTTP_ADDR": ":8080"}, "read", `{"read_only":true}`},
		{map[string]string{"BRIDGE_API_READ_TOKEN": "read"}, "", "unauthorized"},
		{map[string]string{"BRIDGE_API_TOKEN": "write"}, "", "unauthorized"},
	} {
		if got := guarded(t, c.vars, zap.NewNop())(http.MethodGet, "/access", c.token).Body.String(); !strings.Contains(got, c.want) {
			t.Errorf("%v with %q: got %s, want %s", c.vars, c.token, got, c.want)
		}
	}
}

func TestTokensFollowTheirFiles(t *testing.T) {
	writeFile, readFile := filepath.Join(t.TempDir(), "write"), filepath.Join(t.TempDir(), "read")
	set := func(write, read string) {
		if err := errors.Join(os.WriteFile(writeFile, []byte(write), 0o600), os.WriteFile(readFile, []byte(read), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	set("w1", "r1")
	core, logged := observer.New(zap.WarnLevel)
	call := guarded(t, map[string]string{"BRIDGE_API_TOKEN_FILE": writeFile, "BRIDGE_API_READ_TOKEN_FILE": readFile}, zap.New(core))
	for _, step := range []struct {
		write, read string
		want        map[string]int
		warnings    int
	}{
		{"w2\n", "r2\n", map[string]int{"w1": 401, "r1": 401, "w2": 503, "r2": 403}, 0},
		{"same", "same", map[string]int{"same": 403, "w2": 401}, 0},
		{"w3", "r3", map[string]int{"w3": 503}, 0},
		{"", "r3", map[string]int{"": 401, "w3": 503}, 1},
	} {
		set(step.write, step.read)
		for token, want := range step.want {
			if got := call(http.MethodDelete, "/schedules/a", token).Code; got != want {
				t.Errorf("with %q and %q in the files, %q got %d, want %d", step.write, step.read, token, got, want)
			}
		}
		if min(logged.Len(), 1) != step.warnings {
			t.Errorf("with %q in the file, the log has %v", step.write, logged.All())
		}
	}
}
