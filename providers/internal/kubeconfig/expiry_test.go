package kubeconfig

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

func TestExpiry(t *testing.T) {
	dir, issued := t.TempDir(), time.Unix(1_800_000_000, 0)
	jwt := func(life time.Duration) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"iat": %d, "exp": %d}`, issued.Unix(), issued.Add(life).Unix())) + ".c2ln"
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("hub", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := cert.ParseCertsPEM(certificate)
	if err != nil {
		t.Fatal(err)
	}
	const month = 30 * 24 * time.Hour
	config := write(t, dir, "config", "")
	lasting, renewed := write(t, dir, "lasting", jwt(month)+"\n"), write(t, dir, "renewed", jwt(time.Hour))
	certificateFile, keyFile := write(t, dir, "hub.crt", string(certificate)), write(t, dir, "hub.key", string(key))
	inline := fmt.Sprintf("client-certificate-data: %s, client-key-data: %s", base64.StdEncoding.EncodeToString(certificate), base64.StdEncoding.EncodeToString(key))

	for user, want := range map[string]Expiry{
		"token: " + jwt(time.Hour): {issued.Add(time.Hour), config},
		"token: opaque":            {},
		"token: not.a.jwt":         {},
		"tokenFile: " + lasting:    {issued.Add(month), lasting},
		"tokenFile: " + renewed:    {},
		inline:                     {parsed[0].NotAfter, config},
		"client-certificate: " + certificateFile + ", client-key: " + keyFile: {parsed[0].NotAfter, certificateFile},
		inline + ", token: " + jwt(1000*month):                                {parsed[0].NotAfter, config},
	} {
		access, err := FromFile(write(t, dir, "config", kubeconfig(server, user)), "")
		if got := access.Expiry; err != nil || !got.At.Equal(want.At) || got.File != want.File {
			t.Errorf("%.40s: got %v (%v), want %v", user, got, err, want)
		}
	}
}
