package testbed

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// Certificate is a self-signed certificate for ::1 and for 127.0.0.1 to 127.0.0.16.
type Certificate struct {
	// File and KeyFile are PEM files.
	File, KeyFile string
}

// NewCertificate makes one with an "ec" or an "rsa" key.
func NewCertificate(t testing.TB, key string) Certificate {
	t.Helper()
	dir := TempDir(t)
	c := Certificate{File: filepath.Join(dir, "certificate.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	names := []string{"subjectAltName=IP:::1"}
	for i := range 16 {
		names = append(names, fmt.Sprintf("IP:127.0.0.%d", i+1))
	}
	size := map[string]string{"ec": "ec_paramgen_curve:P-256", "rsa": "rsa_keygen_bits:2048"}[key]
	Run(t, "openssl", "req", "-x509", "-newkey", key, "-pkeyopt", size, "-noenc", "-subj", "/CN=test", "-addext", strings.Join(names, ","),
		"-out", c.File, "-keyout", c.KeyFile)
	return c
}

// Config serves the certificate, and trusts it.
func (c Certificate) Config(t testing.TB) *tls.Config {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(c.File, c.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}
}
