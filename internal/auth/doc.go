// Package auth has the secrets that may change while the bridge runs, and the SASL mechanisms that
// both Kafka clients log in with. No error of it holds a secret.
//
// # OAuth
//
//   - All of an instance's connections share one token. The first login after half its life fetches
//     the next, and while the issuer is down the old one is used until it expires. A token that a
//     broker refuses, or that tells no expiry, is replaced once it is 30 s old.
//   - The secret goes by HTTP Basic authentication, or in the form if the issuer refuses that.
//     Redirects are not followed. HTTPS_PROXY applies.
//   - The issuer's certificate is checked against the system's roots. On Linux, name a private
//     authority's in SSL_CERT_FILE.
//   - Of an issuer's refusal, only the status and the standard error code are shown. Its own log
//     has the rest.
//
// # AWS IAM
//
// With BRIDGE_KAFKA_SASL_MECHANISM=aws-msk-iam, AWS's SDK finds the credentials in its usual order:
// the AWS_* variables, a web identity token, the shared files, the container's role, the instance's
// role. To assume a further role, use a profile with role_arn. They are looked up again after half
// their life, or after 30 s if they have no expiry. The region comes from the brokers' names, or
// else from AWS_REGION.
//
// # Sessions
//
// A broker with connections.max.reauth.ms ends each session after that long, or when its token
// expires. Under every mechanism, a connection whose session is nearly over logs in again before
// its next request. If the broker refuses that, as it does when the principal has changed, the
// request goes over a new connection.
//
// # Files
//
// While a file is missing, empty or unreadable, or a certificate does not match its key, the last
// good value is used. The log warns of such an API token, and a refused Kafka login names such a
// password. A Redis URL that differs in more than its credentials is ignored until a restart.
package auth
