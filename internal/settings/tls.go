package settings

import (
	"crypto/tls"
	"crypto/x509"
)

// tlsVariables are the details of TLS, which Kafka and Redis each have a set of.
type tlsVariables struct {
	caFile, certFile, keyFile, serverName variable
}

func (t tlsVariables) firstSet() (v variable, found bool) {
	for _, v := range []variable{t.caFile, t.certFile, t.keyFile, t.serverName} {
		if v.isSet() {
			return v, true
		}
	}
	return variable{}, false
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
		p.checkKeyPair(t)
		// Read for each connection, so that a renewed certificate needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(t.certFile.text(), t.keyFile.text())
			return &pair, err
		}
	case t.certFile.isSet():
		p.refuse(t.keyFile, "is needed with %s", t.certFile.name)
	case t.keyFile.isSet():
		p.refuse(t.certFile, "is needed with %s", t.keyFile.name)
	}
	return config
}

func (p *parser) checkKeyPair(t tlsVariables) {
	cert, certRead := p.readFile(t.certFile)
	key, keyRead := p.readFile(t.keyFile)
	if !certRead || !keyRead {
		return
	}
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		p.refuse(t.certFile, "it and %s are not a PEM certificate and its unencrypted key: %v", t.keyFile.name, err)
	}
}
