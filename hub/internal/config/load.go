package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// maxSize bounds the file, both as written and after aliases. It is the most that a ConfigMap holds.
const maxSize = 1 << 20

// Load reads a file in YAML or JSON, fills in the defaults and checks the result. An error names
// each problem's key and its fix.
func Load(path string) (*Config, error) {
	content, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w; check the path", err)
	}
	config := Default()
	config.APIVersion, config.Kind = "", "" // The file has to say what it is.
	report := &report{lines: map[string]int{}}
	if err := decode(content, config, report); err != nil {
		return nil, fmt.Errorf("%s: %s", path, shorten(err.Error()))
	}
	if len(report.problems) == 0 { // Otherwise only a part of the file has been decoded.
		validate(config, report)
	}
	if err := report.err(path); err != nil {
		return nil, err
	}

	paths := []*string{&config.Manager.Kubeconfig, &config.Google.CredentialsFile, &config.History.Postgres.URLFile, &config.Server.CertFile, &config.Server.KeyFile}
	paths = append(paths, &config.Server.OIDC.ClientSecretFile, &config.Server.OIDC.CAFile)
	for i := range config.Notifications {
		paths = append(paths, &config.Notifications[i].URLFile, &config.Notifications[i].SecretFile)
	}
	for i := range config.Workers {
		paths = append(paths, &config.Workers[i].Kubeconfig)
	}
	for i, provider := range config.ClusterProfiles.AccessProviders {
		if strings.Contains(provider.Command, "/") { // A bare name is looked up in PATH.
			paths = append(paths, &config.ClusterProfiles.AccessProviders[i].Command)
		}
	}
	for _, named := range paths {
		if err := anchor(named, path); err != nil {
			return nil, err
		}
	}
	return config, nil
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxSize+1))
}

// parse returns the file's one document. The parser honours a byte order mark.
func parse(content []byte) (*yaml.Node, error) {
	if len(content) > maxSize {
		return nil, errors.New("the file is over 1 MiB; check that it is the hub's configuration")
	}
	const maxDepth = 16 // No valid file is deeper than six levels, and the work on each value grows with its depth.
	var documents []yaml.Node
	if err := yaml.Load(content, &documents, yaml.WithAllDocuments(), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth)))); err != nil {
		return nil, fmt.Errorf("%w; write YAML or JSON, indent with spaces, quote a value that starts with a sign such as *, and save the file as UTF-8", err)
	}
	documents = slices.DeleteFunc(documents, func(document yaml.Node) bool { return isNull(document.Content[0]) })
	switch len(documents) {
	case 0:
		return nil, fmt.Errorf("the file is empty; start it with `apiVersion: %s` and `kind: %s`", Default().APIVersion, Kind)
	case 1:
		return documents[0].Content[0], nil
	}
	return nil, fmt.Errorf("line %d: a second document begins; merge the two into one", documents[1].Content[0].Line)
}

// anchor makes a path mean the same from any working directory: it is relative to the file.
func anchor(path *string, file string) (err error) {
	if rest, found := strings.CutPrefix(*path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%s: cannot expand %q: %w; write the full path", file, shorten(*path), err)
		}
		*path = filepath.Join(home, rest)
	}
	if *path != "" && !filepath.IsAbs(*path) {
		*path, err = filepath.Abs(filepath.Join(filepath.Dir(file), *path))
	}
	return err
}
