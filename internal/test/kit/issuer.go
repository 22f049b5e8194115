package kit

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// What an Issuer knows.
const (
	OAuthClient   = "bridge"
	OAuthScope    = "kafka.write"
	OAuthAudience = "kafka"
)

// Issuer is an OAuth server on loopback, which gives signed JWTs for client credentials. Its refusals echo the secret, as some do.
type Issuer struct {
	URL, TokenURL, KeysURL string
	Down                   atomic.Bool // it answers a request for a token with 503

	t        testing.TB
	key      *ecdsa.PrivateKey
	lifetime time.Duration

	mu     sync.Mutex
	secret string
	tokens []string
}

// NewIssuer starts an issuer with a key of its own.
func NewIssuer(t testing.TB, secret string, lifetime time.Duration) *Issuer {
	t.Helper()
	i := &Issuer{t: t, key: newKey(t), lifetime: lifetime, secret: secret}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", i.serveToken)
	mux.HandleFunc("GET /keys", i.serveKeys)
	server := httptest.NewUnstartedServer(mux)
	t.Cleanup(server.Close)
	i.URL = "http://" + server.Listener.Addr().String()
	i.TokenURL, i.KeysURL = i.URL+"/token", i.URL+"/keys"
	server.Start()
	return i
}

// SetSecret makes the secret the only one that is taken.
func (i *Issuer) SetSecret(secret string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.secret = secret
}

// Tokens returns every token so far, from the first.
func (i *Issuer) Tokens() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.tokens)
}

// Issue returns a token of OAuthClient's. A JWT's expiry is cut to the second.
func (i *Issuer) Issue(expiry time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"ES256","kid":"key"}`)) + "." + encode(fmt.Appendf(nil,
		`{"iss":%q,"aud":%q,"sub":%q,"scope":%q,"iat":%d,"exp":%d}`, i.URL, OAuthAudience, OAuthClient, OAuthScope, time.Now().Unix(), expiry.Unix()))
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, i.key, digest[:])
	if err != nil {
		i.t.Error(err)
		return ""
	}
	token := signed + "." + encode(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
	i.mu.Lock()
	defer i.mu.Unlock()
	i.tokens = append(i.tokens, token)
	return token
}

func (i *Issuer) serveToken(w http.ResponseWriter, r *http.Request) {
	client, given, _ := r.BasicAuth()
	i.mu.Lock()
	known := client == OAuthClient && given == i.secret
	i.mu.Unlock()
	switch {
	case i.Down.Load():
		writeJSON(w, http.StatusServiceUnavailable, map[string]any{"error": "cannot check " + given})
	case !known:
		writeJSON(w, http.StatusUnauthorized, map[string]any{"error": "invalid_client", "error_description": given + r.FormValue("client_secret") + " is wrong"})
	case r.FormValue("grant_type") != "client_credentials":
		writeJSON(w, http.StatusBadRequest, map[string]any{"error": "unsupported_grant_type"})
	case r.FormValue("scope") != OAuthScope:
		writeJSON(w, http.StatusBadRequest, map[string]any{"error": "invalid_scope"})
	default:
		writeJSON(w, http.StatusOK, map[string]any{"access_token": i.Issue(time.Now().Add(i.lifetime)), "token_type": "Bearer", "expires_in": i.lifetime / time.Second})
	}
}

func (i *Issuer) serveKeys(w http.ResponseWriter, _ *http.Request) {
	point, err := i.key.PublicKey.Bytes()
	if err != nil {
		i.t.Error(err)
		return
	}
	encode := base64.RawURLEncoding.EncodeToString
	writeJSON(w, http.StatusOK, map[string]any{"keys": []map[string]string{
		{"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": "key", "x": encode(point[1:33]), "y": encode(point[33:])},
	}})
}

func writeJSON(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
}
