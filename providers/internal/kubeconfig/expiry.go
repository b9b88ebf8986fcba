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

// renewedLifetime tells which token files have an expiry worth reporting. If a file's token lives no
// longer than this, some agent, such as a kubelet, is assumed to renew it.
const renewedLifetime = 24 * time.Hour

// Expiry is when a credential stops working. It is zero if the credential states no expiry, or renews itself.
type Expiry struct {
	At time.Time
	// File is the path of the file that holds the credential. It is empty if the kubeconfig did not come from a file.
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
	// A file that cannot be read is no error here, since client-go reports it.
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

// tokenLife returns when a JWT was issued and when it expires. It does not verify the token, which
// only the server can do. Any other kind of token gives zero times.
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
