package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/delaybridge/delaybridge/internal/operator"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const closedReason = "BRIDGE_HTTP_ADDR is not a loopback address, so they need BRIDGE_API_TOKEN"

// access decides who may use the API and the console.
type access struct {
	token string
	// The address that is listened on counts, never the peer's: a sidecar proxy's calls come from loopback.
	onLoopback bool
}

func newAccess(s settings.Settings) access {
	return access{token: s.APIToken, onLoopback: isLoopback(s.HTTPAddr)}
}

func (a access) closed() bool { return a.token == "" && !a.onLoopback }

func (a access) guardAPI(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		if err := a.checkCall(r); err != nil {
			if err.Code == codeUnauthorized {
				w.Header().Set("WWW-Authenticate", `Bearer realm="delaybridge"`)
			}
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guardConsole asks for no token: the files hold no data, and the page has to load to ask for it.
func (a access) guardConsole(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := a.checkAddress(r); err != nil {
			http.Error(w, err.Message, http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (a access) checkCall(r *http.Request) *operator.Error {
	if a.token != "" {
		return a.checkToken(r)
	}
	if err := a.checkAddress(r); err != nil {
		return err
	}
	// Any web page can have its visitor's browser call a loopback address.
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	if origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host || site == "cross-site" || site == "same-site" {
		return refuse(codeForbidden, "calls from other web sites are refused")
	}
	return nil
}

func (a access) checkAddress(r *http.Request) *operator.Error {
	switch {
	case a.closed():
		return refuse(codeForbidden, "the API and the console are off: %s", closedReason)
	case a.token == "" && !isLoopback(r.Host):
		// A web page can point its own name at 127.0.0.1, and is then of the same origin.
		return refuse(codeForbidden, "without BRIDGE_API_TOKEN, the host in the URL must be localhost or a loopback address")
	}
	return nil
}

func (a access) checkToken(r *http.Request) *operator.Error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Digests are compared, so that the time taken does not tell the token's length.
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(a.token))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		return refuse(codeUnauthorized, "send the value of BRIDGE_API_TOKEN as Authorization: Bearer")
	}
	return nil
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
