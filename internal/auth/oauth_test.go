package auth_test

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/settings"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const secret = "hunter2"

func mechanism(t *testing.T, vars kit.Vars) sasl.Mechanism {
	t.Helper()
	s, err := settings.FromMap(vars)
	if err != nil {
		t.Fatal(err)
	}
	return s.KafkaSASL
}

func client(t *testing.T, tokenURL string, overrides kit.Vars) sasl.Mechanism {
	vars := kit.Vars{
		"BRIDGE_KAFKA_SASL_MECHANISM": "oauthbearer", "BRIDGE_KAFKA_OAUTH_TOKEN_URL": tokenURL, "BRIDGE_KAFKA_OAUTH_SCOPES": kit.OAuthScope,
		"BRIDGE_KAFKA_OAUTH_CLIENT_ID": kit.OAuthClient, "BRIDGE_KAFKA_OAUTH_CLIENT_SECRET": secret,
	}
	maps.Copy(vars, overrides)
	return mechanism(t, vars)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func reply(t *testing.T, status int, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

// start waits out a busy machine, on which a working server may seem silent.
func start(t *testing.T, m sasl.Mechanism) (exchange sasl.StateMachine, message string, err error) {
	t.Helper()
	kit.Eventually(t, "an answer", func() bool {
		var first []byte
		exchange, first, err = m.Start(sasl.WithMetadata(t.Context(), &sasl.Metadata{Host: "broker.invalid"}))
		message = string(first)
		return err == nil || !strings.Contains(err.Error(), "does not answer") && !strings.Contains(err.Error(), "no answer")
	})
	return exchange, message, err
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	if !auth.IsError(err) || strings.Contains(err.Error(), secret) {
		t.Fatalf("got %v, want a failed login without the secret", err)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q is not in: %v", text, err)
		}
	}
}

func TestTheLoginCarriesTheTokenAndTheExtensions(t *testing.T) {
	// This issuer takes the secret only in the form, and the kit's only in the header.
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.PostFormValue("client_secret") != secret || r.PostFormValue("scope") != "a b c" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"access_token": "opaque", "expires_in": "3599"}`)
	})
	_, message, err := start(t, client(t, url, kit.Vars{
		"BRIDGE_KAFKA_OAUTH_SCOPES": "a, b c", "BRIDGE_KAFKA_OAUTH_EXTENSIONS": "logicalCluster=lkc-1, identityPoolId = 'pool-2'",
	}))
	if want := "n,,\x01auth=Bearer opaque\x01logicalCluster=lkc-1\x01identityPoolId=pool-2\x01\x01"; message != want {
		t.Errorf("got %q and %v, want %q", message, err, want)
	}
}

func TestAnIssuersFailureIsNamedWithoutTheSecret(t *testing.T) {
	issuer := kit.NewIssuer(t, secret, time.Hour)
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, issuer.TokenURL, http.StatusTemporaryRedirect)
	})
	for name, c := range map[string]struct {
		url        string
		vars       kit.Vars
		cause, fix string
	}{
		"a wrong secret":     {issuer.TokenURL, kit.Vars{"BRIDGE_KAFKA_OAUTH_CLIENT_SECRET": secret + "2"}, "401 and invalid_client", "BRIDGE_KAFKA_OAUTH_CLIENT_SECRET"},
		"a wrong scope":      {issuer.TokenURL, kit.Vars{"BRIDGE_KAFKA_OAUTH_SCOPES": "all"}, "invalid_scope", "BRIDGE_KAFKA_OAUTH_SCOPES"},
		"a wrong path":       {issuer.URL + "/realm?key=" + secret, nil, "/realm answered with status 404", "token endpoint"},
		"a closed port":      {"http://" + kit.FreeAddr(t) + "?key=" + secret, nil, "connection refused", "BRIDGE_KAFKA_OAUTH_TOKEN_URL"},
		"another authority":  {untrusted.URL, nil, "is not trusted", "SSL_CERT_FILE"},
		"https to http":      {strings.Replace(issuer.TokenURL, "http", "https", 1), nil, "did not answer with an access token", "http and https"},
		"a redirect":         {redirect, nil, "status 307", "token endpoint"},
		"an echo as a code":  {reply(t, 500, `{"error": "`+secret+`"}`), nil, "status 500", "health"},
		"a web page":         {reply(t, 200, "<html>"+secret), nil, "did not answer with an access token", "token endpoint"},
		"a token with a gap": {reply(t, 200, `{"access_token": "a\u0001`+secret+`"}`), nil, "no bearer token", "token endpoint"},
		"an expired token":   {reply(t, 200, `{"access_token": "`+issuer.Issue(time.Unix(1e9, 0))+`", "expires_in": 60}`), nil, "expired at 2001-09-09T01:46:40Z", "clock"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := start(t, client(t, c.url, c.vars))
			expectError(t, err, c.cause, c.fix)
		})
	}
}

func TestATokenFileIsReadForEachLogin(t *testing.T) {
	issuer := kit.NewIssuer(t, secret, time.Hour)
	path := kit.WriteFile(t, []byte(issuer.Issue(time.Unix(1e9, 0))))
	m := mechanism(t, kit.Vars{"BRIDGE_KAFKA_SASL_MECHANISM": "oauthbearer", "BRIDGE_KAFKA_OAUTH_TOKEN_FILE": path})
	_, _, err := start(t, m)
	expectError(t, err, "BRIDGE_KAFKA_OAUTH_TOKEN_FILE expired at 2001", "replace it")

	kit.Rotate(t, path, `{"access_token": "`+secret+`"}`)
	_, _, err = start(t, m)
	expectError(t, err, "expired at 2001", "the access token alone")

	fresh := issuer.Issue(time.Now().Add(time.Hour))
	kit.Rotate(t, path, fresh+"\n")
	exchange, message, err := start(t, m)
	if !strings.Contains(message, "Bearer "+fresh+"\x01") {
		t.Fatalf("got %q and %v", message, err)
	}
	expectError(t, auth.Refusal(exchange, "cannot verify "+fresh), `issuer "`+issuer.URL+`" for the audience "kafka" (cannot verify [hidden])`)
}
