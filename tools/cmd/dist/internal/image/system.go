package image

import (
	"encoding/pem"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"runhub.dev/runhub/tools/cmd/dist/internal/archive"
)

// user is numeric, or the kubelet could not enforce runAsNonRoot.
const user = "65532:65532"

// systemFiles are all that a static Go program expects of its system.
func systemFiles() archive.Tree {
	return archive.Tree{
		"etc/passwd":                        archive.File([]byte("nonroot:x:" + user + "::/:/sbin/nologin\n")),
		"etc/group":                         archive.File([]byte("nonroot:x:65532:\n")),
		"etc/ssl/certs/ca-certificates.crt": archive.File(trustedRoots()),
		"tmp":                               archive.TempDir(),
	}
}

// trustedRoots returns Mozilla's roots as PEM. That cannot say "distrusted after a date", so a root
// with such a constraint is left out rather than trusted in full.
func trustedRoots() (roots []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
