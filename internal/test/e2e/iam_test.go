package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// These are made up. The token has the characters that a signature must escape.
const (
	awsKey    = "MADEUPACCESSKEY"
	awsSecret = "made/up+secret"
	awsToken  = "made+up/session token=="
	awsRegion = "eu-west-1"
)

// checkSignature is Signature Version 4 for MSK's login, written apart from AWS's SDK.
func checkSignature(message []byte) (string, time.Duration, error) {
	var fields map[string]string
	if err := json.Unmarshal(message, &fields); err != nil {
		return "", 0, err
	}
	signedAt, err := time.Parse("20060102T150405Z", fields["x-amz-date"])
	if err != nil || time.Since(signedAt).Abs() > 15*time.Minute || fields["version"] != "2020_10_22" || fields["host"] != "127.0.0.1" {
		return "", 0, errors.New("Invalid authentication payload")
	}
	scope := []string{signedAt.Format("20060102"), awsRegion, "kafka-cluster", "aws4_request"}
	query := url.Values{
		"Action": {"kafka-cluster:Connect"}, "X-Amz-Algorithm": {"AWS4-HMAC-SHA256"}, "X-Amz-Credential": {awsKey + "/" + strings.Join(scope, "/")},
		"X-Amz-Date": {fields["x-amz-date"]}, "X-Amz-Expires": {"900"}, "X-Amz-Security-Token": {awsToken}, "X-Amz-SignedHeaders": {"host"},
	}
	request := fmt.Sprintf("GET\n/\n%s\nhost:127.0.0.1\n\nhost\n%x", strings.ReplaceAll(query.Encode(), "+", "%20"), sha256.Sum256(nil))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", fields["x-amz-date"], strings.Join(scope, "/"), sha256.Sum256([]byte(request)))
	signature := []byte("AWS4" + awsSecret)
	for _, text := range append(scope, toSign) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(text))
		signature = mac.Sum(nil)
	}
	query.Set("X-Amz-Signature", hex.EncodeToString(signature))
	for name := range query {
		if fields[strings.ToLower(name)] != query.Get(name) {
			return "", 0, fmt.Errorf("Access denied to %s", fields["x-amz-security-token"])
		}
	}
	return awsKey, 3 * time.Second, nil
}

func TestTheSignatureCheckAgreesWithAnotherClient(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_REGION", awsRegion)
	for secret, right := range map[string]bool{awsSecret: true, "another": false} {
		mechanism := aws.Auth{AccessKey: awsKey, SecretKey: secret, SessionToken: awsToken}.AsManagedStreamingIAMMechanism()
		_, message, err := mechanism.Authenticate(context.Background(), "127.0.0.1:9098")
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := checkSignature(message); (err == nil) != right {
			t.Errorf("franz-go's login with the secret %q: %v", secret, err)
		}
	}
}

func TestIAMLoginsAreSignedAndRenewed(t *testing.T) {
	t.Parallel()
	env := kit.New(t)
	msk := kit.NewSASLProxy(t, env.Vars["BRIDGE_KAFKA_BROKERS"], "AWS_MSK_IAM", checkSignature)
	login := kit.WithoutAWS()
	maps.Copy(login, kit.Vars{
		"BRIDGE_KAFKA_BROKERS": msk.Addr, "BRIDGE_KAFKA_SASL_MECHANISM": "aws-msk-iam", "BRIDGE_LOG_LEVEL": "debug",
		"AWS_REGION": awsRegion, "AWS_ACCESS_KEY_ID": awsKey, "AWS_SECRET_ACCESS_KEY": awsSecret, "AWS_SESSION_TOKEN": awsToken,
	})
	bridge := env.Spawn(login)
	bridge.AwaitReady()
	env.Produce(env.Request("before", "delay-for", "0"), env.Request("after some sessions", "delay-for", "7s"))
	expectValues(t, finalRecords(t, env, env.Target), "before", "after some sessions")
	if msk.Renewals.Load() == 0 {
		t.Error("no session was renewed")
	}

	bridge.Vars["AWS_SECRET_ACCESS_KEY"] = "wrong-" + awsSecret
	got := kit.Run(t, bridge.Vars, "", kit.Binary(t), "doctor")
	if got.ExitCode == 0 || !strings.Contains(got.Stdout, "Access denied") || !strings.Contains(got.Stdout, "kafka-cluster:Connect") {
		t.Errorf("doctor with a wrong secret: %+v", got)
	}
	if shown := got.Stdout + got.Stderr + bridge.Log.String(); strings.Contains(shown, awsSecret) || strings.Contains(shown, awsToken) {
		t.Errorf("a secret is shown: %+v", got)
	}
}
