package kit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// Authority is a certificate authority that lives for one test.
type Authority struct {
	CAFile string

	t    testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Identity is a certificate for a client or for a server on loopback, as PEM files.
type Identity struct {
	CertFile, KeyFile string
	BundleFile        string // the key and the certificate, as a Kafka key store
}

// NewAuthority makes a new key, so no two authorities trust each other's certificates.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	a := &Authority{t: t, key: newKey(t), cert: newTemplate("test authority")}
	a.cert.IsCA, a.cert.BasicConstraintsValid, a.cert.KeyUsage = true, true, x509.KeyUsageCertSign
	a.CAFile = WriteFile(t, a.sign(a.cert, a.key))
	return a
}

// Issue returns a certificate whose subject is CN=name.
func (a *Authority) Issue(name string) Identity {
	a.t.Helper()
	key, template := newKey(a.t), newTemplate(name)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	template.DNSNames, template.IPAddresses = []string{"localhost"}, []net.IP{net.IPv4(127, 0, 0, 1)}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(a.t, err, "encode a key")
	certPEM, keyPEM := a.sign(template, key), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return Identity{
		CertFile:   WriteFile(a.t, certPEM),
		KeyFile:    WriteFile(a.t, keyPEM),
		BundleFile: WriteFile(a.t, slices.Concat(keyPEM, certPEM)),
	}
}

// ClientConfig trusts this authority and presents the identity.
func (a *Authority) ClientConfig(identity Identity) *tls.Config {
	a.t.Helper()
	caPEM, err := os.ReadFile(a.CAFile)
	must(a.t, err, "read the authority's certificate")
	pair, err := tls.LoadX509KeyPair(identity.CertFile, identity.KeyFile)
	must(a.t, err, "read a certificate")
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(caPEM)
	return config
}

func (a *Authority) sign(template *x509.Certificate, key *ecdsa.PrivateKey) []byte {
	a.t.Helper()
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, &key.PublicKey, a.key)
	must(a.t, err, "sign a certificate")
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err, "make a key")
	return key
}

func newTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(24 * time.Hour),
	}
}

// WriteFile returns the path of a new temporary file with the given content.
func WriteFile(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600), "write a temporary file")
	return path
}
