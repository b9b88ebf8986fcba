package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestOfferedCommandsNameTheirCluster reads the help and the pages about installing. A command there
// that changes a cluster has to name it by a placeholder, so that it fails if pasted as it stands.
func TestOfferedCommandsNameTheirCluster(t *testing.T) {
	texts := map[string]string{}
	for _, line := range []string{"install manager --help", "install worker --help", "uninstall --help"} {
		help, _, err := execute(t, nil, line)
		if err != nil {
			t.Fatal(err)
		}
		texts[line] = regexp.MustCompile(`Usage:\n.*`).ReplaceAllString(help, "")
	}
	for _, file := range []string{
		"docs/install.md", "docs/security.md", "docs/spoke.md", "config/charts/runhub-hub/templates/NOTES.txt", "config/fleet/fleetpackage.yaml",
	} {
		content, err := os.ReadFile(filepath.Join("../../../..", file))
		if err != nil {
			t.Fatal(err)
		}
		texts[file] = strings.ReplaceAll(string(content), "\\\n", "")
	}
	var (
		command = regexp.MustCompile("\\b(kubectl|helm|runhub uninstall|runhub install (manager|worker)|gcloud container)\\b[^`\n]*")
		reads   = regexp.MustCompile(`^kubectl (get|explain) [^>]*$`)
		placed  = regexp.MustCompile(`--(context|kube-context|kubeconfig|project) [A-Z]+\b`)
	)
	for source, text := range texts {
		for _, offered := range command.FindAllString(text, -1) {
			if !reads.MatchString(offered) && !placed.MatchString(offered) {
				t.Errorf("%s offers a command that names no cluster in capitals: %s", source, offered)
			}
		}
	}
}
