package settings

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/delaybridge/delaybridge/internal/auth"
)

// withoutTLS has a warning for each mechanism that needs TLS.
var withoutTLS = map[string]string{
	"PLAIN":       "SASL PLAIN without BRIDGE_KAFKA_TLS sends the password in the clear",
	"OAUTHBEARER": "SASL OAUTHBEARER without BRIDGE_KAFKA_TLS sends the token in the clear",
	"AWS_MSK_IAM": "MSK takes IAM logins only over TLS; set BRIDGE_KAFKA_TLS=true",
}

// extensionSyntax is RFC 7628's, less the control characters.
var extensionSyntax = regexp.MustCompile(`^[A-Za-z]+=[ -~]+$`)

func (p *parser) kafkaSASL(vars *variables, brokers []string) sasl.Mechanism {
	password, hasPassword := firstSet(vars.KafkaSASLUsername, vars.KafkaSASLPassword, vars.KafkaSASLPasswordFile)
	oauth, hasOAuth := firstSet(append(vars.issuer(), vars.KafkaOAuthTokenFile, vars.KafkaOAuthExtensions)...)
	if !vars.KafkaSASLMechanism.isSet() {
		if hasPassword {
			p.refuse(vars.KafkaSASLMechanism, "is needed with a SASL user name or password: plain, scram-sha-256 or scram-sha-512")
		} else if hasOAuth {
			p.refuse(vars.KafkaSASLMechanism, "is needed with %s: oauthbearer", oauth.name)
		}
		return nil
	}

	name := p.keyword(vars.KafkaSASLMechanism, "plain", "scram-sha-256", "scram-sha-512", "oauthbearer", "aws-msk-iam")
	var mechanism sasl.Mechanism
	switch name {
	case "plain", "scram-sha-256", "scram-sha-512":
		mechanism, hasPassword = p.passwordMechanism(vars, name), false
	case "oauthbearer":
		mechanism, hasOAuth = p.oauthMechanism(vars), false
	case "aws-msk-iam":
		mechanism = auth.MSKIAM(brokers)
	default:
		return nil
	}
	if hasPassword {
		p.refuse(password, "has no effect with the mechanism %s; unset it", name)
	}
	if hasOAuth {
		p.refuse(oauth, "has no effect unless %s is oauthbearer", vars.KafkaSASLMechanism.name)
	}
	return mechanism
}

func (p *parser) passwordMechanism(vars *variables, name string) sasl.Mechanism {
	username, password := p.name(vars.KafkaSASLUsername), p.password(vars.KafkaSASLPassword, vars.KafkaSASLPasswordFile)
	p.need(vars.KafkaSASLMechanism, vars.KafkaSASLUsername)
	p.need(vars.KafkaSASLMechanism, vars.KafkaSASLPassword, vars.KafkaSASLPasswordFile)
	if name == "plain" {
		return auth.Plain(username, password)
	}
	algorithm := scram.SHA256
	if name == "scram-sha-512" {
		algorithm = scram.SHA512
	}
	mechanism, err := auth.SCRAM(algorithm, username, password)
	if err != nil {
		p.refuse(vars.KafkaSASLPassword, "%v", err)
	}
	return mechanism
}

// need refuses a setting that is given in none of its forms.
func (p *parser) need(by variable, forms ...variable) {
	if _, given := firstSet(forms...); !given {
		p.refuse(forms[0], "is needed with %s", by.name)
	}
}

// issuer returns the variables of OAuth's client credentials.
func (vars *variables) issuer() []variable {
	return []variable{vars.KafkaOAuthTokenURL, vars.KafkaOAuthClientID, vars.KafkaOAuthClientSecret, vars.KafkaOAuthClientSecretFile, vars.KafkaOAuthScopes}
}

func (p *parser) oauthMechanism(vars *variables) sasl.Mechanism {
	extensions := p.extensions(vars.KafkaOAuthExtensions)
	detail, hasIssuer := firstSet(vars.issuer()...)
	switch file := vars.KafkaOAuthTokenFile; {
	case file.isSet() && hasIssuer:
		p.refuse(file, "%s is set too; give either a token file or client credentials", detail.name)
		return nil
	case file.isSet():
		return auth.OAuthFromFile(p.secret(variable{}, file, auth.ParseToken), extensions)
	case !vars.KafkaOAuthTokenURL.isSet():
		p.refuse(vars.KafkaOAuthTokenURL, "is needed with oauthbearer, unless %s is set", file.name)
		return nil
	}
	p.need(vars.KafkaOAuthTokenURL, vars.KafkaOAuthClientID)
	p.need(vars.KafkaOAuthTokenURL, vars.KafkaOAuthClientSecret, vars.KafkaOAuthClientSecretFile)
	return auth.OAuthFromIssuer(auth.Issuer{
		TokenURL:     p.tokenURL(vars.KafkaOAuthTokenURL),
		ClientID:     vars.KafkaOAuthClientID.text(),
		ClientSecret: p.password(vars.KafkaOAuthClientSecret, vars.KafkaOAuthClientSecretFile),
		Scopes:       strings.Fields(strings.Join(vars.KafkaOAuthScopes.list(), " ")),
	}, extensions)
}

// tokenURL quotes none of a bad URL, since any part of it may be the secret.
func (p *parser) tokenURL(v variable) *url.URL {
	parsed, err := url.Parse(v.text())
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		p.refuse(v, "is not an https:// or http:// URL; give the issuer's token endpoint, as in https://login.example.com/oauth2/token")
		return new(url.URL)
	}
	if parsed.User != nil {
		p.refuse(v, "must hold no credentials; give them in BRIDGE_KAFKA_OAUTH_CLIENT_ID and BRIDGE_KAFKA_OAUTH_CLIENT_SECRET")
	}
	if ip, _ := netip.ParseAddr(parsed.Hostname()); parsed.Scheme == "http" && !ip.IsLoopback() && parsed.Hostname() != "localhost" {
		p.warn("%s is not an https URL, so the client secret is sent in the clear", v.name)
	}
	return parsed
}

// extensions quotes no value, which some brokers may take a key in.
func (p *parser) extensions(v variable) []string {
	var pairs, keys []string
	for i, item := range v.list() {
		key, value, _ := strings.Cut(item, "=")
		key = strings.TrimSpace(key)
		pair := key + "=" + unquoted(value)
		switch {
		case strings.HasPrefix(key, "extension_"):
			p.refuse(v, "item %d starts with extension_, as in a Java client's settings; leave that out", i+1)
		case !extensionSyntax.MatchString(pair):
			p.refuse(v, "item %d is not a name of letters, = and a value; write logicalCluster=lkc-123,identityPoolId=pool-456", i+1)
		case key == "auth":
			p.refuse(v, "auth is the token's own field; leave it out")
		case slices.Contains(keys, key):
			p.refuse(v, "gives %s twice; give it once", key)
		}
		pairs, keys = append(pairs, pair), append(keys, key)
	}
	return pairs
}
