package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/segmentio/kafka-go/sasl"
)

const giveAWSCredentials = "give the process an IAM role, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"

// mskRegion finds the region in a broker's name, such as b-1.orders.a1b2c3.c2.kafka.eu-west-1.amazonaws.com.
var mskRegion = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z]+(?:-[a-z]+)+-\d+)\.`)

// awsIdentity is who signs, and for which region.
type awsIdentity struct {
	aws.Credentials
	region string
}

type iamMechanism struct{ identities *cache[awsIdentity] }

// MSKIAM returns AWS_MSK_IAM, with the credentials that AWS's SDK finds. It looks for none before the first login.
func MSKIAM(brokers []string) sasl.Mechanism {
	var region string
	if match := mskRegion.FindStringSubmatch(strings.ToLower(strings.Join(brokers, ","))); match != nil {
		region = match[1]
	}
	return iamMechanism{&cache[awsIdentity]{
		fetch:   func(ctx context.Context) (awsIdentity, time.Time, error) { return findAWSIdentity(ctx, region) },
		silence: &Error{"the search for AWS credentials gets no answer", giveAWSCredentials},
	}}
}

// findAWSIdentity loads the configuration anew each time, since the SDK reads a credentials file only then.
func findAWSIdentity(ctx context.Context, clusterRegion string) (identity awsIdentity, expiry time.Time, err error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(clusterRegion), config.WithLogger(logging.Nop{}))
	if err != nil {
		return identity, expiry, &Error{fmt.Sprintf("the AWS configuration cannot be loaded: %v", err), "check AWS_PROFILE and the other AWS_* variables"}
	}
	// The cluster may be in another region than this process.
	if identity.region = cmp.Or(clusterRegion, loaded.Region); identity.region == "" {
		return identity, expiry, &Error{"the names in BRIDGE_KAFKA_BROKERS tell no AWS region", "set AWS_REGION to the cluster's"}
	}
	if identity.Credentials, err = loaded.Credentials.Retrieve(ctx); err != nil {
		return identity, expiry, explainAWS(err)
	}
	if identity.CanExpire {
		expiry = identity.Expires
	}
	return identity, expiry, nil
}

// explainAWS quotes neither a program's output nor a server's message.
func explainAWS(err error) *Error {
	if _, failed := errors.AsType[*processcreds.ProviderError](err); failed {
		return &Error{"the AWS profile's credential_process gave no credentials", "run it by hand to see why"}
	}
	if refusal, refused := errors.AsType[smithy.APIError](err); refused {
		return &Error{fmt.Sprintf("AWS refused to give credentials (%.60s)", refusal.ErrorCode()), "check the role's trust policy, and the token or the keys that assume it"}
	}
	return &Error{fmt.Sprintf("no AWS credentials were found: %v", err), giveAWSCredentials}
}

func (iamMechanism) Name() string { return "AWS_MSK_IAM" }

func (m iamMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	identity, err := m.identities.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	fields, err := identity.signConnect(ctx, sasl.MetadataFromContext(ctx).Host)
	if err != nil {
		return nil, nil, fmt.Errorf("sign the login: %w", err)
	}
	message, err := json.Marshal(fields)
	return &login{
		next: func(context.Context, []byte) (bool, []byte, error) { return true, nil, nil },
		// A refusal may quote the request as it was signed.
		secrets: []string{identity.SessionToken, url.QueryEscape(identity.SessionToken), fields["x-amz-signature"]},
		refused: func() (string, string) {
			m.identities.doubt()
			return fmt.Sprintf("the AWS credentials from %s, signed for %s", identity.Source, identity.region),
				"check that they are valid and allowed kafka-cluster:Connect on the cluster, and check the region and this machine's clock"
		},
	}, message, err
}

// signConnect returns the fields of MSK's login, which are those of a presigned URL in lower case.
func (i awsIdentity) signConnect(ctx context.Context, host string) (map[string]string, error) {
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {"900"}}
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}, URL: &url.URL{Scheme: "kafka", Host: host, Path: "/", RawQuery: query.Encode()}}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, i.Credentials, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "kafka-cluster", i.region, time.Now())
	if err != nil {
		return nil, err
	}
	_, signedQuery, _ := strings.Cut(signed, "?")
	query, err = url.ParseQuery(signedQuery)
	fields := map[string]string{"version": "2020_10_22", "host": host, "user-agent": "delaybridge"}
	for name := range query {
		fields[strings.ToLower(name)] = query.Get(name)
	}
	return fields, err
}
