package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"
)

// PKI names the files of a private CA, and of a certificate that it has issued for 127.0.0.1.
type PKI struct{ CA, Cert, Key string }

// NewPKI makes one. The certificate serves both servers and clients.
func NewPKI(t testing.TB) PKI {
	t.Helper()
	caKey := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	ca := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Test CA"},
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "loopback"},
		NotAfter:    ca.NotAfter,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	dir := t.TempDir()
	Write(t, dir, Files{
		"ca.pem":   encode("CERTIFICATE", Must(x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey))),
		"cert.pem": encode("CERTIFICATE", Must(x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey))),
		"key.pem":  encode("PRIVATE KEY", Must(x509.MarshalPKCS8PrivateKey(key))),
	})
	return PKI{
		CA:   filepath.Join(dir, "ca.pem"),
		Cert: filepath.Join(dir, "cert.pem"),
		Key:  filepath.Join(dir, "key.pem"),
	}
}
