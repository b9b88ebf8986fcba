package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxFileSize is also the most that a ConfigMap holds.
const maxFileSize = 1 << 20

// Load reads a file in YAML or JSON, fills in the defaults and checks the result. An error lists
// every problem, each with its key and its fix.
func Load(path string) (*Config, error) {
	content, err := read(path)
	if err != nil {
		return nil, err
	}
	document, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	config := Default()
	config.APIVersion, config.Kind = "", "" // The file has to say what it is.
	report := &report{lines: map[string]int{}}
	decode(document, reflect.ValueOf(config).Elem(), "", report)
	validate(config, report)
	if err := report.err(path); err != nil {
		return nil, err
	}

	paths := []*string{&config.Manager.Kubeconfig, &config.Google.CredentialsFile}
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
		return nil, fmt.Errorf("cannot read the configuration: %w; check the path", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w; check the path", err)
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is over 1 MiB; check that it is the hub's configuration", path)
	}
	return content, nil
}

// parse returns the file's one document.
func parse(content []byte) (*yaml.Node, error) {
	text, err := toUTF8(content)
	if err != nil {
		return nil, err
	}
	if json.Valid(text) {
		// Valid JSON that the YAML parser refuses: an escaped slash, and a tab outside the braces.
		text = []byte(strings.NewReplacer(`\\`, `\\`, `\/`, "/", "\t", " ").Replace(string(text)))
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML or JSON: %s; %s", strings.TrimPrefix(err.Error(), "yaml: "), syntaxAdvice(text))
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	switch len(documents) {
	case 0:
		return nil, fmt.Errorf("the file is empty; start it with `apiVersion: %s` and `kind: %s`", v1alpha1.APIVersion, Kind)
	case 1:
		return documents[0], nil
	}
	return nil, fmt.Errorf("line %d: a second document begins; merge the two into one", documents[1].Line)
}

// syntaxAdvice looks for what pasting leaves behind, which the parser blames on another line or none.
func syntaxAdvice(text []byte) string {
	for i, line := range strings.Split(string(text), "\n") {
		switch code, _, _ := strings.Cut(line, "#"); {
		case strings.HasPrefix(code, "```"):
			return fmt.Sprintf("remove the code fence on line %d", i+1)
		case strings.Contains(code, "\u00a0"):
			return fmt.Sprintf("replace the no-break space on line %d with a plain one", i+1)
		}
	}
	return "check the quotes and brackets there, and indent with spaces"
}

// toUTF8 accepts what Windows tools write: a byte order mark, and UTF-16 with or without one.
func toUTF8(content []byte) ([]byte, error) {
	assumed := encoding.Nop
	switch slices.Index(content[:min(len(content), 2)], 0) {
	case 0:
		assumed = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		assumed = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(assumed.NewDecoder()), content)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the file is not text in UTF-8 or UTF-16; save it as UTF-8")
	}
	return text, nil
}

// anchor makes a path mean the same from any working directory: it is relative to the file.
func anchor(path *string, file string) (err error) {
	if rest, found := strings.CutPrefix(*path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%s: cannot expand %q: %w; write the full path", file, *path, err)
		}
		*path = filepath.Join(home, rest)
	}
	if *path != "" && !filepath.IsAbs(*path) {
		*path, err = filepath.Abs(filepath.Join(filepath.Dir(file), *path))
	}
	return err
}
