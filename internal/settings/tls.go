package settings

import (
	"crypto/tls"
	"crypto/x509"
	"sync/atomic"
)

// tlsVariables are the details of TLS, which Kafka and Redis each have a set of.
type tlsVariables struct {
	caFile, certFile, keyFile, serverName variable
}

func (t tlsVariables) firstSet() (v variable, found bool) {
	return firstSet(t.caFile, t.certFile, t.keyFile, t.serverName)
}

// tlsConfig leaves the server name empty by default, so that each node is checked by its own.
func (p *parser) tlsConfig(t tlsVariables) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.serverName.text()}
	if t.caFile.isSet() {
		config.RootCAs = x509.NewCertPool()
		if pem, ok := p.readFile(t.caFile); ok && !config.RootCAs.AppendCertsFromPEM(pem) {
			p.refuse(t.caFile, "the file holds no PEM certificate")
		}
	}
	switch {
	case t.certFile.isSet() && t.keyFile.isSet():
		config.GetClientCertificate = p.clientCertificate(t)
	case t.certFile.isSet():
		p.refuse(t.keyFile, "is needed with %s", t.certFile.name)
	case t.keyFile.isSet():
		p.refuse(t.certFile, "is needed with %s", t.keyFile.name)
	}
	return config
}

// clientCertificate reads the pair for each connection, so that a renewed one needs no restart. While
// only one of its files has been replaced, the last good pair is used.
func (p *parser) clientCertificate(t tlsVariables) func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	cert, certRead := p.readFile(t.certFile)
	key, keyRead := p.readFile(t.keyFile)
	first, err := tls.X509KeyPair(cert, key)
	if certRead && keyRead && err != nil {
		p.refuse(t.certFile, "it and %s are not a PEM certificate and its unencrypted key: %v", t.keyFile.name, err)
	}
	var last atomic.Pointer[tls.Certificate]
	last.Store(&first)
	return func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if pair, err := tls.LoadX509KeyPair(t.certFile.text(), t.keyFile.text()); err == nil {
			last.Store(&pair)
		}
		return last.Load(), nil
	}
}
