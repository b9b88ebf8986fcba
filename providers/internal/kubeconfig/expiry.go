package kubeconfig

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// renewedLifetime is the longest life of a token file that some agent, such as a kubelet, is taken to renew.
const renewedLifetime = 24 * time.Hour

// Expiry is when a credential stops working. It is zero for one that does not say, or renews itself.
type Expiry struct {
	At time.Time
	// File holds the credential. It is empty for a kubeconfig that is no file.
	File string
}

// expiryOf returns the first expiry among the credentials of a minified kubeconfig.
func expiryOf(config *clientcmdapi.Config) (first Expiry) {
	user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
	if user == nil {
		return first
	}
	note := func(at time.Time, file string) {
		if !at.IsZero() && (first.At.IsZero() || at.Before(first.At)) {
			first = Expiry{at, file}
		}
	}
	// client-go reports a file that cannot be read.
	if content, err := os.ReadFile(user.TokenFile); err != nil {
		_, expires := tokenLife(user.Token)
		note(expires, user.LocationOfOrigin)
	} else if issued, expires := tokenLife(string(content)); expires.Sub(issued) > renewedLifetime {
		note(expires, user.TokenFile)
	}
	if certificates, err := cert.ParseCertsPEM(user.ClientCertificateData); err == nil {
		note(certificates[0].NotAfter, user.LocationOfOrigin)
	} else if certificates, err := cert.CertsFromFile(user.ClientCertificate); err == nil {
		note(certificates[0].NotAfter, user.ClientCertificate)
	}
	return first
}

// tokenLife reads a JWT's claims, which only its server can verify. Any other token gives zero times.
func tokenLife(token string) (issued, expires time.Time) {
	parts := strings.Split(strings.TrimSpace(token), ".")
	if len(parts) != 3 {
		return issued, expires
	}
	var claims struct{ Iat, Exp int64 }
	if err := json.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(parts[1]))).Decode(&claims); err != nil || claims.Exp == 0 {
		return issued, expires
	}
	return time.Unix(claims.Iat, 0), time.Unix(claims.Exp, 0)
}
