package release

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"runhub.dev/runhub/tools/cmd/dist/internal/archive"
)

// configFiles returns what an operator needs beside the programs, laid out as in the checkout so
// that the docs' paths and links hold.
func configFiles(source fs.FS, version Version) (archive.Tree, error) {
	files := archive.Tree{}
	for _, name := range []string{"README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "examples", "config/charts", "config/fleet", "config/monitoring", "config/samples", "config/systemd"} {
		if err := files.Add(source, name); err != nil {
			return nil, fmt.Errorf("reading the checkout: %w", err)
		}
	}
	for name, file := range files {
		switch {
		case path.Base(name) == "Chart.yaml":
			files[name] = archive.File(stampChart(file.Data(), version))
		case strings.HasPrefix(name, "config/fleet/"):
			files[name] = archive.File(bytes.ReplaceAll(file.Data(), []byte("/runhub-spoke:VERSION"), []byte("/runhub-spoke:"+version)))
		}
	}
	return files, nil
}

// stampChart works on lines, to keep the file's comments.
func stampChart(chart []byte, version Version) []byte {
	rest := regexp.MustCompile(`(?m)^(version|appVersion):.*\n?`).ReplaceAll(chart, nil)
	return fmt.Appendf(bytes.TrimSpace(rest), "\nversion: %q\nappVersion: %q\n", version.Bare(), version)
}
