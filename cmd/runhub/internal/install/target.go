package install

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"strings"

	"runhub.dev/runhub/internal/kubectl"
)

// Target says how a cluster was reached, so that a question or an offered command can name it.
type Target struct {
	// Context is empty, and so are Kubeconfigs, where a pod's own credentials are used.
	Context string
	// Kubeconfigs are absolute paths, in the order in which they are merged.
	Kubeconfigs []string
	Server      string
}

// String names the cluster for a person.
func (t Target) String() string {
	server := t.Server
	if address, err := url.Parse(server); err == nil {
		server = address.Redacted()
	}
	if t.Context == "" {
		return "the cluster at " + server
	}
	return fmt.Sprintf("context %q (%s)", t.Context, server)
}

// helm returns a command line that reaches this cluster from any shell and folder. Without a context
// it has a placeholder, and so fails if it is pasted as it stands.
func (t Target) helm(args ...string) string {
	args = append(args, "--kube-context", cmp.Or(t.Context, "CONTEXT"))
	command := "helm"
	if len(t.Kubeconfigs) == 1 {
		args = append(args, "--kubeconfig", t.Kubeconfigs[0])
	} else if len(t.Kubeconfigs) > 1 { // The flag takes only one file.
		command = "KUBECONFIG=" + kubectl.ShellWord(strings.Join(t.Kubeconfigs, string(os.PathListSeparator))) + " helm"
	}
	for _, arg := range args {
		command += " " + kubectl.ShellWord(arg)
	}
	return command
}
