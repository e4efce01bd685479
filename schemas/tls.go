package schemas

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLS says whom a connection trusts, and who it is. Every field may be empty.
type TLS struct {
	// CAFile holds the authorities to trust instead of the system's.
	CAFile            string
	CertFile, KeyFile string
	ServerName        string
}

// Config reads the files.
func (t TLS) Config() (*tls.Config, error) {
	config := &tls.Config{ServerName: t.ServerName}
	if t.CAFile != "" {
		certificates, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, &Error{Message: "ca_file: " + err.Error()}
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, &Error{Message: fmt.Sprintf("ca_file: %s holds no PEM certificate", t.CAFile)}
		}
	}
	if t.CertFile == "" {
		return config, nil
	}
	// Read for each connection, so that a renewed certificate is taken up.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		return &certificate, err
	}
	if _, err := config.GetClientCertificate(nil); err != nil {
		return nil, &Error{Message: "cert_file and key_file: " + err.Error()}
	}
	return config, nil
}
