//go:build faults

package e2e

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const (
	// Both leave a busy machine seconds between a renewal's time and the session's end.
	sessionLifetime = 10 * time.Second
	tokenLifetime   = 10 * time.Second
)

// expiringKafka ends its sessions, and checks tokens against its issuer's keys.
type expiringKafka struct {
	secureKafka
	issuer *kit.Issuer
}

func startExpiringKafka(t *testing.T) expiringKafka {
	authority, issuer := kit.NewAuthority(t), kit.NewIssuer(t, password, tokenLifetime)
	t.Setenv("JDK_JAVA_OPTIONS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+issuer.KeysURL)
	const oauth, security = "listener.name.sasl.oauthbearer.", "org.apache.kafka.common.security."
	kafka := kit.StartKafka(t, kit.KafkaOptions{
		Listeners: map[string]string{"SASL": "SASL_SSL", "TLS": "SSL"},
		Properties: map[string]string{
			"ssl.keystore.type":       "PEM",
			"ssl.keystore.location":   authority.Issue("broker").BundleFile,
			"sasl.enabled.mechanisms": "OAUTHBEARER,SCRAM-SHA-256",

			"listener.name.sasl.scram-sha-256.sasl.jaas.config":          security + "scram.ScramLoginModule required;",
			"listener.name.sasl.scram-sha-256.connections.max.reauth.ms": strconv.FormatInt(sessionLifetime.Milliseconds(), 10),

			// A session lasts no longer than its token.
			oauth + "connections.max.reauth.ms":          "3600000",
			oauth + "sasl.jaas.config":                   security + "oauthbearer.OAuthBearerLoginModule required;",
			oauth + "sasl.server.callback.handler.class": security + "oauthbearer.OAuthBearerValidatorCallbackHandler",
			"sasl.oauthbearer.jwks.endpoint.url":         issuer.KeysURL,
			"sasl.oauthbearer.expected.issuer":           issuer.URL,
			"sasl.oauthbearer.expected.audience":         kit.OAuthAudience,
		},
		FormatArgs: []string{"--add-scram", "SCRAM-SHA-256=[name=bridge,password=" + password + "]"},
	})
	return expiringKafka{secureKafka{kafka.Nodes[0], authority}, issuer}
}

func (k expiringKafka) viaIssuer(t *testing.T, issuer *kit.Issuer, secret string) kit.Vars {
	vars := k.viaTLS("SASL")
	maps.Copy(vars, kit.Vars{
		"BRIDGE_KAFKA_SASL_MECHANISM": "oauthbearer", "BRIDGE_KAFKA_OAUTH_TOKEN_URL": issuer.TokenURL,
		"BRIDGE_KAFKA_OAUTH_CLIENT_ID": kit.OAuthClient, "BRIDGE_KAFKA_OAUTH_CLIENT_SECRET_FILE": kit.WriteFile(t, []byte(secret)),
		"BRIDGE_KAFKA_OAUTH_SCOPES": kit.OAuthScope, "BRIDGE_KAFKA_OAUTH_EXTENSIONS": "logicalCluster=lkc-1,identityPoolId=pool-2",
	})
	return vars
}

func (k expiringKafka) viaTokenFile(t *testing.T, expiry time.Time) kit.Vars {
	vars := k.viaTLS("SASL")
	vars["BRIDGE_KAFKA_SASL_MECHANISM"], vars["BRIDGE_KAFKA_OAUTH_TOKEN_FILE"] = "oauthbearer", kit.WriteFile(t, []byte(k.issuer.Issue(expiry)))
	return vars
}

func TestSessionsThatEnd(t *testing.T) {
	kafka := startExpiringKafka(t)
	t.Run("are renewed in time", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, expiringKafka){
			"with an issuer's tokens": tokensComeFromTheIssuer, "with a token file": tokensComeFromAFile, "with a rotated password": aPasswordIsRotated,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, kafka)
			})
		}
	})
	t.Run("come back after an outage of the issuer", func(t *testing.T) { theIssuerIsDown(t, kafka) })
	t.Run("cannot start, and say why", func(t *testing.T) { aFailedOAuthLoginIsExplained(t, kafka) })
}

// expectSteadyService delivers for longer than two sessions, and calls each after every delivery.
func expectSteadyService(t *testing.T, env *kit.Env, bridge *kit.Process, each func(delivered int)) {
	t.Helper()
	bridge.AwaitReady()
	values, target := numbered("tick", 50), env.Collect(env.Target)
	for i, value := range values {
		env.Produce(env.Request(value, "delay-for", "500ms"))
		target.AwaitValue(value)
		each(i + 1)
	}
	expectValues(t, finalRecords(t, env, env.Target), values...)
	for _, trouble := range []string{"cannot fetch", "cannot publish", "cannot commit", "EOF", "SASL"} {
		if lines := bridge.Log.Lines(`"level":"warn"`, trouble); len(lines) > 0 {
			t.Errorf("the bridge warned: %s", lines[0])
		}
	}
	expectNoSecret(t, bridge, password)
}

func tokensComeFromTheIssuer(t *testing.T, kafka expiringKafka) {
	env, login := kafka.newEnv(t), kafka.viaIssuer(t, kafka.issuer, password)
	bridge := env.Spawn(login)
	defer kafka.issuer.SetSecret(password)
	expectSteadyService(t, env, bridge, func(delivered int) {
		if delivered == 1 {
			kit.Rotate(t, login["BRIDGE_KAFKA_OAUTH_CLIENT_SECRET_FILE"], password+"-2")
			kafka.issuer.SetSecret(password + "-2")
		}
	})
	for _, token := range kafka.issuer.Tokens() {
		if strings.Contains(bridge.Log.String(), token) {
			t.Error("the log shows a token")
		}
	}
}

func tokensComeFromAFile(t *testing.T, kafka expiringKafka) {
	env := kafka.newEnv(t)
	kit.Binary(t) // the first token must not expire during the build
	login := kafka.viaTokenFile(t, time.Now().Add(2*tokenLifetime))
	expectSteadyService(t, env, env.Spawn(login), func(int) {
		kit.Rotate(t, login["BRIDGE_KAFKA_OAUTH_TOKEN_FILE"], kafka.issuer.Issue(time.Now().Add(tokenLifetime)))
	})
}

func aPasswordIsRotated(t *testing.T, kafka expiringKafka) {
	env, login := kafka.newEnv(t), kafka.viaSASL(t, "scram-sha-256", password)
	bridge := env.Spawn(login)
	expectSteadyService(t, env, bridge, func(delivered int) {
		if delivered != 1 {
			return
		}
		// A SCRAM user has one password, so no login may fall between the two steps.
		bridge.Pause()
		defer bridge.Resume()
		altered, err := env.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{
			{User: "bridge", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: password + "-2"},
		})
		if err = cmp.Or(err, altered.Error()); err != nil {
			t.Fatal(err)
		}
		kit.Rotate(t, login["BRIDGE_KAFKA_SASL_PASSWORD_FILE"], password+"-2")
		client := env.Settings(login).NewKafka()
		defer client.Close()
		kit.Retry(t, "the new password to apply", func(ctx context.Context) error { _, err := client.Topics(ctx); return err })
	})
}

func theIssuerIsDown(t *testing.T, kafka expiringKafka) {
	env := kafka.newEnv(t)
	bridge := env.Spawn(kafka.viaIssuer(t, kafka.issuer, password))
	bridge.AwaitReady()
	env.Produce(env.Request("tick", "delay-every", "500ms", "delay-times", "40", "delay-missed", "all"))
	env.Collect(env.Target).Await(1)

	kafka.issuer.Down.Store(true)
	bridge.AwaitLog("cannot fetch", "status 503", "the issuer's health")
	env.Produce(env.Request("sent meanwhile", "delay-for", "0"))
	kafka.issuer.Down.Store(false)
	expectValuesInAnyOrder(t, finalRecords(t, env, env.Target), append(slices.Repeat([]string{"tick"}, 40), "sent meanwhile")...)
	expectNoSecret(t, bridge, password)
}

func aFailedOAuthLoginIsExplained(t *testing.T, kafka expiringKafka) {
	const wrongSecret = "wrong-horse-battery"
	stranger, withoutSASL := kit.NewIssuer(t, password, time.Hour), kafka.viaIssuer(t, kafka.issuer, password)
	withoutSASL["BRIDGE_KAFKA_BROKERS"] = kafka.Listeners["TLS"]
	for name, c := range map[string]struct {
		login      kit.Vars
		cause, fix string
	}{
		"a wrong secret":    {kafka.viaIssuer(t, kafka.issuer, wrongSecret), "invalid_client", "BRIDGE_KAFKA_OAUTH_CLIENT_SECRET_FILE"},
		"another issuer":    {kafka.viaIssuer(t, stranger, password), stranger.URL, "must trust its issuer's keys"},
		"an expired token":  {kafka.viaTokenFile(t, time.Now().Add(-time.Second)), "expired at", "replace it"},
		"another mechanism": {kafka.viaSASL(t, "plain", password), "OAUTHBEARER", "BRIDGE_KAFKA_SASL_MECHANISM"},
		"another listener":  {withoutSASL, "expects no SASL", "BRIDGE_KAFKA_BROKERS"},
	} {
		t.Run(name, func(t *testing.T) {
			bridge := kafka.newEnv(t, kit.WithoutTopics()).Spawn(c.login)
			expectKeptOut(t, bridge, "waiting for Kafka", c.cause, c.fix)
			expectNoSecret(t, bridge, "horse-battery")
			got := kit.Run(t, bridge.Vars, "", kit.Binary(t), "doctor")
			if got.ExitCode == 0 || !strings.Contains(got.Stdout, c.cause) || !strings.Contains(got.Stdout, c.fix) || strings.Contains(got.Stdout, "horse-battery") {
				t.Errorf("doctor: %+v", got)
			}
		})
	}
}
