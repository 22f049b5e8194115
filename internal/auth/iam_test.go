package auth_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/delaybridge/delaybridge/internal/auth"
	"github.com/delaybridge/delaybridge/internal/test/kit"
)

// iam dials no broker: its name only tells the region.
func iam(t *testing.T, broker string, vars kit.Vars) sasl.Mechanism {
	for _, vars := range []kit.Vars{kit.WithoutAWS(), vars} {
		for name, value := range vars {
			t.Setenv(name, value)
		}
	}
	return auth.MSKIAM([]string{broker})
}

func TestTheRegionIsTheBrokersOrElseTheEnvironments(t *testing.T) {
	for broker, region := range map[string]string{
		"b-1.orders.a1b2c3.c2.kafka.eu-west-1.amazonaws.com:9098":     "eu-west-1",
		"boot-a1b2.c3.kafka-serverless.us-gov-west-1.amazonaws.com:1": "us-gov-west-1",
		"b-1.us-east-2.a1.c2.kafka.cn-north-1.amazonaws.com.cn:9098":  "cn-north-1",
		"kafka.example.com:9098":                                      "ap-south-1",
	} {
		_, message, err := start(t, iam(t, broker, kit.Vars{"AWS_REGION": "ap-south-1", "AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": secret}))
		if !strings.Contains(message, "/"+region+"/kafka-cluster/aws4_request") || strings.Contains(message, secret) {
			t.Errorf("%s: got %s and %v", broker, message, err)
		}
	}
}

func TestMissingAWSCredentialsAreNamedWithoutTheSecret(t *testing.T) {
	for name, c := range map[string]struct {
		vars       kit.Vars
		cause, fix string
	}{
		"none":      {kit.Vars{"AWS_REGION": "eu-west-1"}, "no AWS credentials were found", "IAM role"},
		"no region": {kit.Vars{"AWS_ACCESS_KEY_ID": "KEY", "AWS_SECRET_ACCESS_KEY": secret}, "no AWS region", "AWS_REGION"},
		"a profile": {kit.Vars{"AWS_PROFILE": "missing"}, "missing", "AWS_PROFILE"},
		"a program": {kit.Vars{"AWS_CONFIG_FILE": kit.WriteFile(t, []byte("[default]\nregion=eu-west-1\ncredential_process=echo "+secret))}, "credential_process", "by hand"},
		"a refusal": {kit.Vars{
			"AWS_REGION": "eu-west-1", "AWS_CONTAINER_CREDENTIALS_FULL_URI": reply(t, 403, `{"code": "AccessDenied", "message": "`+secret+`"}`),
		}, "AccessDenied", "trust policy"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := start(t, iam(t, "broker.invalid:9098", c.vars))
			expectError(t, err, c.cause, c.fix)
		})
	}
}

func TestARolesCredentialsAreReplacedAsTheyExpire(t *testing.T) {
	var issued atomic.Int32
	agent := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"AccessKeyId": "KEY%d", "SecretAccessKey": "s", "Token": %q, "Expiration": %q}`,
			issued.Add(1), secret, time.Now().Add(2*time.Second).Format(time.RFC3339))
	})
	m := iam(t, "broker.invalid:9098", kit.Vars{"AWS_REGION": "eu-west-1", "AWS_CONTAINER_CREDENTIALS_FULL_URI": agent})
	kit.Eventually(t, "a login with later credentials", func() bool {
		exchange, message, err := start(t, m)
		if err != nil {
			t.Fatal(err)
		}
		expectError(t, auth.Refusal(exchange, "denied "+secret), "kafka-cluster:Connect")
		return !strings.Contains(message, "KEY1/")
	})
}
