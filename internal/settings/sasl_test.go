package settings_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/delaybridge/delaybridge/internal/settings"
)

// oauth returns sound settings, changed by pairs of a name, less its prefix, and a value. Parsing dials nothing.
func oauth(changes ...string) env {
	vars := env{
		"BRIDGE_KAFKA_TLS": "true", "BRIDGE_KAFKA_SASL_MECHANISM": "OAUTHBEARER", "BRIDGE_KAFKA_OAUTH_TOKEN_URL": "https://issuer.invalid/token",
		"BRIDGE_KAFKA_OAUTH_CLIENT_ID": "bridge", "BRIDGE_KAFKA_OAUTH_CLIENT_SECRET": "hunter2",
	}
	for i := 0; i < len(changes); i += 2 {
		vars["BRIDGE_KAFKA_"+changes[i]] = changes[i+1]
	}
	return vars
}

func TestBadLoginSettingsAreRefusedWithTheFix(t *testing.T) {
	const secret = "hunter2"
	noIssuer := []string{"OAUTH_TOKEN_URL", "", "OAUTH_CLIENT_ID", "", "OAUTH_CLIENT_SECRET", ""}
	for want, vars := range map[string]env{
		"SASL_MECHANISM: is needed with BRIDGE_KAFKA_OAUTH_TOKEN_URL": oauth("SASL_MECHANISM", ""),
		`SASL_MECHANISM: "oauth" is not one of`:                       oauth("SASL_MECHANISM", "oauth"),
		"SASL_PASSWORD: has no effect with the mechanism oauthbearer": oauth("SASL_PASSWORD", secret),
		"SASL_USERNAME: has no effect with the mechanism aws-msk-iam": oauth(append(noIssuer, "SASL_MECHANISM", "AWS_MSK_IAM", "SASL_USERNAME", "me")...),
		"TOKEN_URL: has no effect unless":                             oauth("SASL_MECHANISM", "plain", "SASL_USERNAME", "me", "SASL_PASSWORD", secret),
		"TOKEN_URL: is needed with oauthbearer":                       oauth(noIssuer...),
		"TOKEN_URL: is not an https://":                               oauth("OAUTH_TOKEN_URL", "issuer.invalid/"+secret),
		"TOKEN_URL: must hold no credentials":                         oauth("OAUTH_TOKEN_URL", "https://me:"+secret+"@issuer.invalid"),
		"CLIENT_ID: is needed":                                        oauth("OAUTH_CLIENT_ID", ""),
		"CLIENT_SECRET: is needed":                                    oauth("OAUTH_CLIENT_SECRET", ""),
		"TOKEN_FILE: BRIDGE_KAFKA_OAUTH_TOKEN_URL is set too":         oauth("OAUTH_TOKEN_FILE", fileWith(t, secret)),
		"TOKEN_FILE: the file must hold the access token alone":       oauth(append(noIssuer, "OAUTH_TOKEN_FILE", fileWith(t, "Bearer "+secret))...),
		"TOKEN_FILE: cannot read the file":                            oauth(append(noIssuer, "OAUTH_TOKEN_FILE", secret)...),
		"EXTENSIONS: item 1 starts with extension_":                   oauth("OAUTH_EXTENSIONS", "extension_logicalCluster=lkc-1"),
		"EXTENSIONS: item 2 is not a name":                            oauth("OAUTH_EXTENSIONS", "a=b,"+secret),
		"EXTENSIONS: item 1 is not a name":                            oauth("OAUTH_EXTENSIONS", "a=b\x01auth="+secret),
		"EXTENSIONS: auth is the token's":                             oauth("OAUTH_EXTENSIONS", "auth="+secret),
		"EXTENSIONS: gives a twice":                                   oauth("OAUTH_EXTENSIONS", "a=1,a=2"),
		"READ_TOKEN: is the same as BRIDGE_API_TOKEN_FILE":            {"BRIDGE_API_TOKEN_FILE": fileWith(t, secret), "BRIDGE_API_READ_TOKEN": secret},
	} {
		_, err := settings.FromMap(vars)
		if _, invalid := errors.AsType[*settings.Error](err); !invalid || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want only %q", err, want)
		}
	}
}

func TestALoginInTheClearGetsAWarning(t *testing.T) {
	iam := env{"BRIDGE_KAFKA_SASL_MECHANISM": "aws-msk-iam"}
	secured := maps.Clone(iam)
	secured["BRIDGE_KAFKA_TLS"] = "true"
	for _, c := range []struct {
		vars env
		want string
	}{
		{oauth(), ""},
		{oauth("OAUTH_TOKEN_URL", "http://127.0.0.1:1/token"), ""},
		{oauth("OAUTH_TOKEN_URL", "http://issuer.invalid/token"), "client secret is sent in the clear"},
		{oauth("TLS", ""), "sends the token in the clear"},
		{iam, "BRIDGE_KAFKA_TLS=true"},
		{secured, ""},
	} {
		if got := strings.Join(mustParse(t, c.vars).Warnings, "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%v: got the warnings %q, want %q", c.vars, got, c.want)
		}
	}
}
