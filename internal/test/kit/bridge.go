package kit

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// Bridge is what a running bridge shows of itself, in this process or in another.
type Bridge struct {
	URL string // http://host:port, the same across restarts
	Log *Log   // of every run

	t        testing.TB
	hasEnded func() bool
}

func newBridge(t testing.TB) (b *Bridge, httpAddr string) {
	httpAddr = FreeAddr(t)
	return &Bridge{URL: "http://" + httpAddr, Log: newLog(t, "the bridge at "+httpAddr), t: t}, httpAddr
}

// Get returns the status and the body for a path such as "/readyz".
func (b *Bridge) Get(path string) (status int, body string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience/4)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.URL+path, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

// Ready reports whether /readyz answers 200.
func (b *Bridge) Ready() bool {
	status, _, _ := b.Get("/readyz")
	return status == http.StatusOK
}

// AwaitReady waits until /readyz answers 200.
func (b *Bridge) AwaitReady() {
	b.t.Helper()
	Retry(b.t, "the bridge to be ready", func(context.Context) error {
		if b.hasEnded() {
			b.t.Fatal("the bridge ended before it was ready")
		}
		status, body, err := b.Get("/readyz")
		if err == nil && status != http.StatusOK {
			return fmt.Errorf("status %d: %s", status, strings.TrimSpace(body))
		}
		return err
	})
}

// AwaitLog waits for a line that holds all of the given texts, and returns the first.
func (b *Bridge) AwaitLog(texts ...string) string {
	b.t.Helper()
	Eventually(b.t, fmt.Sprintf("a log line with %q", texts), func() bool { return len(b.Log.Lines(texts...)) > 0 })
	return b.Log.Lines(texts...)[0]
}
