package auth

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// tokenSyntax is RFC 6750's.
var tokenSyntax = regexp.MustCompile(`^[A-Za-z0-9._~+/-]+=*$`)

// ParseToken returns the OAuth access token that text consists of.
func ParseToken(text string) (string, error) {
	if text = strings.TrimSpace(text); !tokenSyntax.MatchString(text) {
		return "", errors.New("the file must hold the access token alone, with no JSON, quotes or Bearer around it")
	}
	return text, nil
}

// claims are what a JWT says of itself. They are not verified, since only the broker relies on them.
type claims struct {
	Issuer   string  `json:"iss"`
	Audience any     `json:"aud"` // a string or a list
	Expiry   float64 `json:"exp"`
}

// claimsOf returns none for an opaque token.
func claimsOf(token string) (c claims) {
	if parts := strings.Split(token, "."); len(parts) == 3 {
		payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
		_ = json.Unmarshal(payload, &c)
	}
	return c
}

// expiry is zero if the token tells none.
func (c claims) expiry() time.Time {
	if c.Expiry <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(min(c.Expiry, 1e12) * 1000)).UTC()
}

func (c claims) expired() bool { return !c.expiry().IsZero() && !time.Now().Before(c.expiry()) }

func (c claims) String() string {
	text := "an OAuth token"
	if c.Issuer != "" {
		text += fmt.Sprintf(" of the issuer %q", c.Issuer)
	}
	if c.Audience != nil {
		text += fmt.Sprintf(" for the audience %q", c.Audience)
	}
	return text
}
