package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	checkTokenURL = "check that BRIDGE_KAFKA_OAUTH_TOKEN_URL is the issuer's token endpoint"
	checkReach    = "check BRIDGE_KAFKA_OAUTH_TOKEN_URL, and that the issuer is up and within reach"
	invalidScope  = "invalid_scope"
)

// errorCodes are all that is ever quoted of an issuer's reply, which may echo the secret.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", invalidScope,
	"access_denied", "server_error", "temporarily_unavailable",
}

// Issuer gives tokens for OAuth client credentials.
type Issuer struct {
	TokenURL     *url.URL
	ClientID     string
	ClientSecret Secret
	Scopes       []string
}

// String leaves out the URL's query, which may hold a key.
func (i Issuer) String() string {
	return "the OAuth issuer at " + i.TokenURL.Scheme + "://" + i.TokenURL.Host + i.TokenURL.EscapedPath()
}

func (i Issuer) tokens() *cache[string] {
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		// A redirect would take the secret to an address that no setting names.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// Issuers take the secret in one place or the other. The library can try both, but reports only the second failure.
	style, otherStyle := oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams
	return &cache[string]{
		silence: &Error{fmt.Sprintf("%s does not answer", i), checkReach},
		fetch: func(ctx context.Context) (string, time.Time, error) {
			ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
			token, err := i.ask(ctx, style)
			if blamesClient(err) {
				if second, secondErr := i.ask(ctx, otherStyle); !blamesClient(secondErr) {
					token, err, style, otherStyle = second, secondErr, otherStyle, style
				}
			}
			if err != nil {
				return "", time.Time{}, i.explain(err)
			}
			return i.accept(token)
		},
	}
}

func (i Issuer) ask(ctx context.Context, style oauth2.AuthStyle) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		TokenURL: i.TokenURL.String(), ClientID: i.ClientID, ClientSecret: i.ClientSecret.Value(), Scopes: i.Scopes, AuthStyle: style,
	}
	return config.Token(ctx)
}

// accept goes by the earlier of the reply's expiry and the token's own, which is the one that brokers see.
func (i Issuer) accept(token *oauth2.Token) (string, time.Time, error) {
	said, expiry := claimsOf(token.AccessToken), token.Expiry
	switch {
	case !tokenSyntax.MatchString(token.AccessToken):
		return "", expiry, &Error{fmt.Sprintf("%s gave something that is no bearer token", i), checkTokenURL}
	case said.expired():
		return "", expiry, &Error{fmt.Sprintf("%s gave a token that expired at %s", i, said.expiry().Format(time.RFC3339)), "check its clock and this machine's"}
	case expiry.IsZero(), !said.expiry().IsZero() && said.expiry().Before(expiry):
		expiry = said.expiry()
	}
	return token.AccessToken, expiry, nil
}

func blamesClient(err error) bool {
	reply, answered := errors.AsType[*oauth2.RetrieveError](err)
	return answered && reply.ErrorCode != invalidScope &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}, reply.Response.StatusCode)
}

func (i Issuer) explain(err error) *Error {
	if reply, answered := errors.AsType[*oauth2.RetrieveError](err); answered {
		return i.explainReply(reply)
	}
	if untrusted, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		return &Error{fmt.Sprintf("%s is not trusted: %v", i, untrusted.Err),
			"check the host in BRIDGE_KAFKA_OAUTH_TOKEN_URL, and name a private authority's certificate in SSL_CERT_FILE"}
	}
	if unreachable, found := errors.AsType[*net.OpError](err); found {
		return &Error{fmt.Sprintf("%s cannot be reached: %v", i, unreachable), checkReach}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &Error{fmt.Sprintf("%s does not answer", i), checkReach}
	}
	return &Error{fmt.Sprintf("%s did not answer with an access token", i), checkTokenURL + ", with the right one of http and https"}
}

func (i Issuer) explainReply(reply *oauth2.RetrieveError) *Error {
	status := reply.Response.StatusCode
	cause := fmt.Sprintf("%s answered with status %d", i, status)
	if slices.Contains(errorCodes, reply.ErrorCode) {
		cause += " and " + reply.ErrorCode
	}
	switch {
	case reply.ErrorCode == invalidScope:
		return &Error{cause, "check BRIDGE_KAFKA_OAUTH_SCOPES against the scopes that the client may have"}
	case blamesClient(reply):
		return &Error{cause, i.ClientSecret.check() + ", and that BRIDGE_KAFKA_OAUTH_CLIENT_ID names a client that may use client credentials"}
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return &Error{cause, "check the issuer's health and its rate limits"}
	}
	return &Error{cause, checkTokenURL}
}
