package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"go.uber.org/zap"

	"github.com/delaybridge/delaybridge/internal/admin"
	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/logging"
	"github.com/delaybridge/delaybridge/internal/settings"
)

const closedReason = "BRIDGE_HTTP_ADDR is not a loopback address, so they need BRIDGE_API_TOKEN or BRIDGE_API_READ_TOKEN"

// access decides who may use the API and the console.
type access struct {
	token, readToken auth.Secret
	// The address that is listened on counts, never the peer's: a sidecar proxy's calls come from loopback.
	onLoopback bool
	log        logging.Logger
}

// rights are what an admitted caller may do.
type rights struct {
	ReadOnly bool `json:"read_only"`
}

type rightsKey struct{}

func rightsOf(r *http.Request) rights { return r.Context().Value(rightsKey{}).(rights) }

func serveRights(w http.ResponseWriter, r *http.Request) error {
	return answer(w, http.StatusOK, rightsOf(r), nil)
}

func newAccess(s settings.Settings, log *zap.Logger) access {
	return access{token: s.APIToken, readToken: s.APIReadToken, onLoopback: s.AssumeLoopback || isLoopback(s.HTTPAddr), log: logging.New(log)}
}

func (a access) needsToken() bool { return a.token.IsSet() || a.readToken.IsSet() }

func (a access) closed() bool { return !a.needsToken() && !a.onLoopback }

func (a access) guardAPI(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		granted, err := a.checkCall(r)
		if err != nil {
			if err.Code == codeUnauthorized {
				w.Header().Set("WWW-Authenticate", `Bearer realm="delaybridge"`)
			}
			writeError(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), rightsKey{}, granted)))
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

func (a access) checkCall(r *http.Request) (rights, *admin.Error) {
	if a.needsToken() {
		return a.checkToken(r)
	}
	if err := a.checkAddress(r); err != nil {
		return rights{}, err
	}
	// Any web page can have its visitor's browser call a loopback address.
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	if origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host || site == "cross-site" || site == "same-site" {
		return rights{}, refuse(codeForbidden, "calls from other web sites are refused")
	}
	return rights{}, nil
}

func (a access) checkAddress(r *http.Request) *admin.Error {
	switch {
	case a.closed():
		return refuse(codeForbidden, "the API and the console are off: %s", closedReason)
	case !a.needsToken() && !isLoopback(r.Host):
		// A web page can point its own name at 127.0.0.1, and is then of the same origin.
		return refuse(codeForbidden, "without BRIDGE_API_TOKEN, the host in the URL must be localhost or a loopback address")
	}
	return nil
}

func (a access) checkToken(r *http.Request) (rights, *admin.Error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); strings.EqualFold(scheme, "Bearer") && token != "" {
		// If a rotation makes the two the same, the lesser rights hold.
		if reads, writes := a.matches(token, a.readToken), a.matches(token, a.token); reads || writes {
			return rights{ReadOnly: reads}, nil
		}
	}
	return rights{}, refuse(codeUnauthorized, "send the value of BRIDGE_API_TOKEN or BRIDGE_API_READ_TOKEN as Authorization: Bearer")
}

func (a access) matches(token string, secret auth.Secret) bool {
	value, err := secret.Read()
	if err != nil {
		a.log.Complain("an API token's file cannot be used, so its last value still holds")(err)
	}
	// Digests are compared, so that the time taken does not tell the token's length.
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(value))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
