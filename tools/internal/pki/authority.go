package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
)

// Authority is a CA, and the one certificate for 127.0.0.1 that it has signed. Unlike a Bundle it is
// cheap enough to make by the dozen.
type Authority struct {
	// CACert is in PEM.
	CACert  []byte
	Serving tls.Certificate
}

// NewAuthority generates an authority with the given common name.
func NewAuthority(name string) (Authority, error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Authority{}, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Authority{}, err
	}
	ca := template(name)
	ca.IsCA, ca.BasicConstraintsValid, ca.DNSNames, ca.KeyUsage = true, true, nil, x509.KeyUsageCertSign
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, &caKey.PublicKey, caKey)
	if err != nil {
		return Authority{}, err
	}
	serving := template("loopback")
	serving.DNSNames, serving.IPAddresses = nil, []net.IP{net.IPv4(127, 0, 0, 1)}
	serving.KeyUsage, serving.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	servingDER, err := x509.CreateCertificate(rand.Reader, serving, ca, &key.PublicKey, caKey)
	if err != nil {
		return Authority{}, err
	}
	return Authority{CACert: certPEM(caDER), Serving: tls.Certificate{Certificate: [][]byte{servingDER}, PrivateKey: key}}, nil
}
