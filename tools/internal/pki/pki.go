// Package pki makes the throwaway certificates of a sandbox.
package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Bundle is a CA and one serving certificate for 127.0.0.1, in PEM.
//
// Kueue cannot run outside a pod with its certificate management off, and with it on it replaces
// any certificate that it would not have made itself. Hence RSA in PKCS#1, Kueue's DNS names, and
// years of validity.
type Bundle struct {
	CACert, CAKey, Cert, Key []byte
}

// New generates a bundle.
func New() (Bundle, error) {
	caKey, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return Bundle{}, err
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return Bundle{}, err
	}
	ca := template("kueue-ca")
	ca.IsCA, ca.BasicConstraintsValid = true, true
	ca.KeyUsage |= x509.KeyUsageCertSign
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, &caKey.PublicKey, caKey)
	if err != nil {
		return Bundle{}, err
	}
	serving := template("kueue-webhook-service.kueue-system.svc")
	serving.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	serving.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	servingDER, err := x509.CreateCertificate(rand.Reader, serving, ca, &key.PublicKey, caKey)
	if err != nil {
		return Bundle{}, err
	}
	return Bundle{CACert: certPEM(caDER), CAKey: keyPEM(caKey), Cert: certPEM(servingDER), Key: keyPEM(key)}, nil
}

// ClientCertificate returns one that the CA has signed for a user and its groups, and its key.
func (b Bundle) ClientCertificate(user string, groups ...string) (cert, key []byte, err error) {
	ca, err := tls.X509KeyPair(b.CACert, b.CAKey)
	if err != nil {
		return nil, nil, err
	}
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	client := template(user)
	client.Subject.Organization, client.DNSNames, client.ExtKeyUsage = groups, nil, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	der, err := x509.CreateCertificate(rand.Reader, client, ca.Leaf, &private.PublicKey, ca.PrivateKey)
	return certPEM(der), keyPEM(private), err
}

// Files returns the bundle under the names that a TLS Secret uses.
func (b Bundle) Files() map[string][]byte {
	return map[string][]byte{"ca.crt": b.CACert, "ca.key": b.CAKey, "tls.crt": b.Cert, "tls.key": b.Key}
}

// Write stores Files in dir.
func (b Bundle) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range b.Files() {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		DNSNames:  []string{name},
		NotBefore: now.Add(-time.Hour),
		NotAfter:  now.AddDate(10, 0, 0),
		KeyUsage:  x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
	}
}

func certPEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func keyPEM(key *rsa.PrivateKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}
