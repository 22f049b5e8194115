//go:build faults

package e2e

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

const password = "correct-horse-battery"

// secureKafka is a broker with ACLs and a listener for each way to log in as "bridge". The tests'
// own clients use its plaintext listener, whose anonymous user may do anything.
type secureKafka struct {
	*kit.KafkaNode
	authority *kit.Authority
}

func startSecureKafka(t *testing.T) secureKafka {
	authority := kit.NewAuthority(t)
	const scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	kafka := kit.StartKafka(t, kit.KafkaOptions{
		Listeners: map[string]string{"TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL"},
		Properties: map[string]string{
			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":           "User:ANONYMOUS",

			"ssl.keystore.type":                    "PEM",
			"ssl.keystore.location":                authority.Issue("broker").BundleFile,
			"ssl.truststore.type":                  "PEM",
			"ssl.truststore.location":              authority.CAFile,
			"ssl.principal.mapping.rules":          "RULE:^CN=(.*)$/$1/",
			"listener.name.mutual.ssl.client.auth": "required",

			"sasl.enabled.mechanisms":                           "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"listener.name.sasl.scram-sha-256.sasl.jaas.config": scramModule,
			"listener.name.sasl.scram-sha-512.sasl.jaas.config": scramModule,
			"listener.name.sasl.plain.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required user_bridge="` +
				password + `";`,
		},
		FormatArgs: []string{
			"--add-scram", "SCRAM-SHA-256=[name=bridge,password=" + password + "]",
			"--add-scram", "SCRAM-SHA-512=[name=bridge,password=" + password + "]",
		},
	})
	return secureKafka{kafka.Nodes[0], authority}
}

func (k secureKafka) viaTLS(listener string) kit.Vars {
	return kit.Vars{"BRIDGE_KAFKA_BROKERS": k.Listeners[listener], "BRIDGE_KAFKA_TLS_CA_FILE": k.authority.CAFile}
}

func (k secureKafka) viaCertificate(identity kit.Identity) kit.Vars {
	vars := k.viaTLS("MUTUAL")
	vars["BRIDGE_KAFKA_TLS_CERT_FILE"], vars["BRIDGE_KAFKA_TLS_KEY_FILE"] = identity.CertFile, identity.KeyFile
	return vars
}

func (k secureKafka) viaSASL(t *testing.T, mechanism, secret string) kit.Vars {
	vars := k.viaTLS("SASL")
	vars["BRIDGE_KAFKA_SASL_MECHANISM"], vars["BRIDGE_KAFKA_SASL_USERNAME"] = mechanism, "bridge"
	vars["BRIDGE_KAFKA_SASL_PASSWORD_FILE"] = kit.WriteFile(t, []byte(secret+"\n"))
	return vars
}

func (k secureKafka) newEnv(t *testing.T, options ...kit.Option) *kit.Env {
	return kit.New(t, append(options, kit.WithKafka(k.Addr), kit.WithVars(kit.Vars{"BRIDGE_LOG_LEVEL": "debug"}))...)
}

// leastACLs are those that docs/security.md calls the least.
func leastACLs(env *kit.Env) map[string]*kadm.ACLBuilder {
	return map[string]*kadm.ACLBuilder{
		"requests":     kadm.NewACLs().Topics(env.Requests).Operations(kadm.OpRead),
		"group":        kadm.NewACLs().Groups(env.Name).Operations(kadm.OpRead),
		"target":       kadm.NewACLs().Topics(env.Target).Operations(kadm.OpWrite),
		"dead letters": kadm.NewACLs().Topics(env.DeadLetters).Operations(kadm.OpWrite),
	}
}

func grant(t *testing.T, env *kit.Env, acls ...*kadm.ACLBuilder) {
	t.Helper()
	for _, acl := range acls {
		acl.ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:bridge").AllowHosts("*")
		results, err := env.Admin.CreateACLs(t.Context(), acl)
		for _, result := range results {
			err = errors.Join(err, result.Err)
		}
		if err != nil {
			t.Fatal(err)
		}
		kit.Retry(t, "the ACL to apply", func(ctx context.Context) error {
			described, err := env.Admin.DescribeACLs(ctx, acl)
			if err == nil && len(described[0].Described) == 0 {
				return errors.New("the broker does not list it")
			}
			return err
		})
	}
}

func grantLeast(t *testing.T, env *kit.Env) {
	t.Helper()
	grant(t, env, slices.Collect(maps.Values(leastACLs(env)))...)
}

// expectFullService takes a bridge through every kind of work, so that each permission is used.
func expectFullService(t *testing.T, env *kit.Env, bridge *kit.Process) {
	t.Helper()
	bridge.AwaitReady()
	env.Produce(
		env.Request("once", "delay-for", "200ms", "delay-id", "once"),
		env.Request("tick", "delay-every", "100ms", "delay-times", "2"),
		env.Request("replaced", "delay-for", "1h", "delay-id", "job"),
		env.Request("refused"),
	)
	env.AwaitCommitted()
	bridge.Restart()
	env.Produce(env.Request("cancelled", "delay-for", "1h", "delay-id", "job"), env.Cancel("job"))
	expectValuesInAnyOrder(t, finalRecords(t, env, env.Target), "once", "tick", "tick")
	expectValues(t, env.Collect(env.DeadLetters).All(), "refused")
	expectNoSecret(t, bridge, password)
}

func expectNoSecret(t *testing.T, bridge *kit.Process, secret string) {
	t.Helper()
	_, readiness, _ := bridge.Get("/readyz")
	_, metrics, _ := bridge.Get("/metrics")
	if strings.Contains(bridge.Log.String()+readiness+metrics, secret) {
		t.Error("the log, /readyz or /metrics shows the password")
	}
}

func expectKeptOut(t *testing.T, bridge *kit.Process, reason ...string) {
	t.Helper()
	bridge.AwaitLog(reason...)
	if status, _, err := bridge.Get("/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz answered %d, %v", status, err)
	}
}

func TestSecuredKafka(t *testing.T) {
	kafka := startSecureKafka(t)
	run := func(name string, test func(*testing.T, secureKafka)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kafka)
		})
	}
	run("every login works with the least ACLs", everyLoginWorksWithTheLeastACLs)
	run("each of the least ACLs is needed", eachOfTheLeastACLsIsNeeded)
	run("the least ACLs are enough to guard and to rename the group", theLeastACLsAreEnoughToRenameTheGroup)
	run("the state topic is off until it is granted", theStateTopicIsOffUntilItIsGranted)
	run("a failed login is explained", aFailedLoginIsExplained)
	run("a renewed certificate needs no restart", aRenewedCertificateNeedsNoRestart)
	run("a forbidden target ends as a dead letter", aForbiddenTargetEndsAsADeadLetter)
	run("the further grants do what the manual says", theFurtherGrantsDoWhatTheManualSays)
}

func everyLoginWorksWithTheLeastACLs(t *testing.T, kafka secureKafka) {
	for name, login := range map[string]kit.Vars{
		"TLS alone":     kafka.viaTLS("TLS"), // anonymous, so it shows nothing about ACLs
		"mutual TLS":    kafka.viaCertificate(kafka.authority.Issue("bridge")),
		"PLAIN":         kafka.viaSASL(t, "plain", password),
		"SCRAM-SHA-256": kafka.viaSASL(t, "scram-sha-256", password),
		"SCRAM-SHA-512": kafka.viaSASL(t, "scram-sha-512", password),
	} {
		t.Run(name, func(t *testing.T) {
			env := kafka.newEnv(t)
			grantLeast(t, env)
			expectFullService(t, env, env.Spawn(login))
		})
	}
}

func eachOfTheLeastACLsIsNeeded(t *testing.T, kafka secureKafka) {
	for _, withheld := range []string{"requests", "group", "target", "dead letters"} {
		t.Run(withheld, func(t *testing.T) {
			env := kafka.newEnv(t)
			acls := leastACLs(env)
			for name, acl := range acls {
				if name != withheld {
					grant(t, env, acl)
				}
			}
			env.Produce(env.Request("delivered", "delay-for", "0"), env.Request("refused"))
			bridge := env.Spawn(kafka.viaSASL(t, "scram-sha-512", password))
			bridge.AwaitLog("Authorization Failed")

			// It recovers by itself, and has lost nothing meanwhile.
			grant(t, env, acls[withheld])
			expectValues(t, finalRecords(t, env, env.Target), "delivered")
			expectValues(t, env.Collect(env.DeadLetters).All(), "refused")
		})
	}
}

func theLeastACLsAreEnoughToRenameTheGroup(t *testing.T, kafka secureKafka) {
	env := kafka.newEnv(t)
	login := kafka.viaSASL(t, "plain", password)
	grantLeast(t, env)
	first := env.Spawn(login)
	first.AwaitReady()
	stranger := env.Spawn(login, kit.Vars{"BRIDGE_NAMESPACE": env.Name + "-other"})
	if code := stranger.ExitCode(); code != 2 {
		t.Errorf("an instance with another namespace exited with status %d", code)
	}
	first.Stop()

	if _, err := env.Admin.DeleteACLs(t.Context(), leastACLs(env)["group"].ResourcePatternType(kadm.ACLPatternLiteral).Allow().AllowHosts()); err != nil {
		t.Fatal(err)
	}
	env.Vars["BRIDGE_GROUP"] = env.Name + "-renamed"
	grant(t, env, kadm.NewACLs().Groups(env.Vars["BRIDGE_GROUP"]).Operations(kadm.OpRead))
	env.Spawn(login).AwaitReady()
}

func aFailedLoginIsExplained(t *testing.T, kafka secureKafka) {
	const wrongPassword = "wrong-horse-battery"
	distrusting, misnamed := kafka.viaTLS("TLS"), kafka.viaTLS("TLS")
	distrusting["BRIDGE_KAFKA_TLS_CA_FILE"] = kit.NewAuthority(t).CAFile
	misnamed["BRIDGE_KAFKA_TLS_SERVER_NAME"] = "other.invalid"
	for name, c := range map[string]struct {
		login  kit.Vars
		reason string
	}{
		"another authority":    {distrusting, "unknown authority"},
		"another server name":  {misnamed, "other.invalid"},
		"wrong PLAIN password": {kafka.viaSASL(t, "plain", wrongPassword), "SASL"},
		"wrong SCRAM password": {kafka.viaSASL(t, "scram-sha-256", wrongPassword), "SASL"},
	} {
		t.Run(name, func(t *testing.T) {
			bridge := kafka.newEnv(t, kit.WithoutTopics()).Spawn(c.login)
			expectKeptOut(t, bridge, "waiting for Kafka", c.reason)
			expectNoSecret(t, bridge, wrongPassword)
		})
	}
}

func aRenewedCertificateNeedsNoRestart(t *testing.T, kafka secureKafka) {
	env := kafka.newEnv(t)
	grantLeast(t, env)
	untrusted, renewed := kit.NewAuthority(t).Issue("bridge"), kafka.authority.Issue("bridge")
	bridge := env.Spawn(kafka.viaCertificate(untrusted))
	expectKeptOut(t, bridge, "waiting for Kafka")

	if err := errors.Join(os.Rename(renewed.CertFile, untrusted.CertFile), os.Rename(renewed.KeyFile, untrusted.KeyFile)); err != nil {
		t.Fatal(err)
	}
	bridge.AwaitReady()
}

func aForbiddenTargetEndsAsADeadLetter(t *testing.T, kafka secureKafka) {
	env := kafka.newEnv(t, kit.WithVars(kit.Vars{"BRIDGE_RETRY_FOR": "1s"}))
	grantLeast(t, env)
	hidden, readOnly := env.CreateTopic(env.Topic("hidden"), 1, nil), env.CreateTopic(env.Topic("read-only"), 1, nil)
	grant(t, env, kadm.NewACLs().Topics(readOnly).Operations(kadm.OpRead))
	env.Produce(
		env.Request(hidden, "delay-for", "0", "delay-target", hidden),
		env.Request(readOnly, "delay-for", "0", "delay-target", readOnly),
		env.Request("allowed", "delay-for", "0"),
	)
	env.Spawn(kafka.viaSASL(t, "plain", password))

	expectValues(t, finalRecords(t, env, env.Target), "allowed")
	letters := env.Collect(env.DeadLetters).All()
	expectValuesInAnyOrder(t, letters, hidden, readOnly)
	for _, letter := range letters {
		expectLetter(t, letter, "undeliverable", string(letter.Value))
	}
}

func theFurtherGrantsDoWhatTheManualSays(t *testing.T, kafka secureKafka) {
	env := kafka.newEnv(t, kit.WithoutTopics())
	grantLeast(t, env)
	grant(t, env,
		kadm.NewACLs().Topics(env.Requests, env.DeadLetters).Operations(kadm.OpCreate, kadm.OpDescribeConfigs),
		kadm.NewACLs().Topics(env.Requests).Operations(kadm.OpWrite),
		kadm.NewACLs().Topics(env.DeadLetters).Operations(kadm.OpRead),
	)
	env.CreateTopic(env.Target, 1, nil)
	bridge := env.Spawn(kafka.viaSASL(t, "scram-sha-256", password))
	bridge.AwaitReady()
	if warnings := bridge.Log.Lines("grant DescribeConfigs"); len(warnings) > 0 {
		t.Errorf("it still warns: %q", warnings)
	}

	expectCommand(t, bridge, "", "send", "--target", env.Target, "--for", "0", "--value", "sent")
	env.Produce(env.Request("refused"))
	expectValues(t, finalRecords(t, env, env.Target), "sent")
	expectCommand(t, bridge, "missing-header", "dead-letters", "list")
}

// expectCommand runs a command with the settings of a running bridge.
func expectCommand(t *testing.T, bridge *kit.Process, wantOutput string, args ...string) {
	t.Helper()
	if got := kit.Run(t, bridge.Vars, "", kit.Binary(t), args...); got.ExitCode != 0 || !strings.Contains(got.Stdout, wantOutput) {
		t.Errorf("bridge %q: got %+v, want %q", args, got, wantOutput)
	}
}
