package config

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

const bom = "\ufeff"

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func padded(size int) string { return header + "#" + strings.Repeat("x", size-len(header)-1) }

func TestLoadReadsEverySpellingAlike(t *testing.T) {
	clean := strings.Replace(shippedSample(t), "context: manager", "context: gérant-棍", 1)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	compact, err := yaml.YAMLToJSON([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	indented := func(prefix, indent string) string {
		out := bytes.NewBufferString(prefix)
		if err := json.Indent(out, compact, prefix, indent); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for name, content := range map[string]string{
		"UTF-8 with a BOM":               bom + clean,
		"UTF-16LE with a BOM":            inUTF16(binary.LittleEndian, bom+clean),
		"UTF-16BE with a BOM":            inUTF16(binary.BigEndian, bom+clean),
		"CRLF":                           crlf,
		"CR":                             strings.ReplaceAll(clean, "\n", "\r"),
		"as PowerShell redirects it":     inUTF16(binary.LittleEndian, bom+crlf),
		"no final newline":               strings.TrimSpace(clean),
		"a start marker":                 "---\n" + clean,
		"a BOM before a start marker":    bom + "---\n" + clean,
		"start and end markers":          "---\n" + clean + "...\n",
		"empty documents around it":      "---\n# Source: chart\n---\n" + clean + "---\n",
		"compact JSON":                   string(compact),
		"JSON indented with spaces":      indented("", "  "),
		"JSON indented with tabs":        indented("", "\t"),
		"JSON with a tab on every line":  indented("\t", "\t") + "\n\t",
		"JSON with escaped slashes":      strings.ReplaceAll(string(compact), "/", `\/`),
		"JSON with escaped letters":      strings.ReplaceAll(string(compact), "é", `\u00e9`),
		"tab-indented JSON from Windows": inUTF16(binary.LittleEndian, bom+strings.ReplaceAll(indented("", "\t"), "\n", "\r\n")),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			want := mustLoad(t, write(t, dir, clean))
			if diff := cmp.Diff(want, mustLoad(t, write(t, dir, content))); diff != "" {
				t.Errorf("(-clean +got):\n%s", diff)
			}
		})
	}
}

func TestLoadRefusesAFile(t *testing.T) {
	for name, tc := range map[string]struct{ content, want string }{
		"empty":                {"", "the file is empty; start it with `apiVersion: runhub.dev/v1alpha1` and `kind: HubConfig`"},
		"only comments":        {"---\n# nothing\n", "the file is empty"},
		"only a BOM":           {bom, "the file is empty"},
		"two documents":        {header + "---\nretention: 1d", "line 4: a second document begins; merge the two into one"},
		"one byte over 1 MiB":  {padded(1<<20 + 1), "the file is over 1 MiB"},
		"Latin-1":              {header + "# caf\xe9\n", "save the file as UTF-8"},
		"binary":               {"\x7fELF\x02\x01\x00\x00", "save the file as UTF-8"},
		"UTF-16 without a BOM": {inUTF16(binary.LittleEndian, header), "save the file as UTF-8"},
		"a tab in YAML":        {header + "kueue:\n\torigin: a", "at L4.C1: found character that cannot start any token; write YAML or JSON, indent with spaces"},
		"a code fence":         {"```yaml\n" + header + "```\n", "at L1.C1: found character that cannot start any token"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := refusal(t, tc.content); !strings.HasPrefix(got, "hub.yaml: ") || !strings.Contains(got, tc.want) {
				t.Errorf("got %q, want the file's name and %q", got, tc.want)
			}
		})
	}
}

func TestLoadKeepsABackslashBeforeASlashInJSON(t *testing.T) {
	const content = `{"apiVersion": "runhub.dev/v1alpha1", "kind": "HubConfig", "manager": {"context": "a\\/b"}}`
	if got := mustLoad(t, write(t, t.TempDir(), content)).Manager.Context; got != `a\/b` {
		t.Errorf("got %q", got)
	}
}

func TestLoadAcceptsExactlyOneMiB(t *testing.T) {
	mustLoad(t, write(t, t.TempDir(), padded(1<<20)))
}

func TestLoadCountsLinesInEveryEncoding(t *testing.T) {
	for name, tc := range map[string]struct{ content, want string }{
		"UTF-16 with CRLF":  {inUTF16(binary.LittleEndian, bom+strings.ReplaceAll(header+"\nretention: x", "\n", "\r\n")), "hub.yaml:4: retention: "},
		"tab-indented JSON": {"\n\t{\n\t\"apiVersion\": \"runhub.dev\\/v1alpha1\",\n\t\"kind\": \"Hub\"\n\t}", "hub.yaml:4: kind: "},
	} {
		t.Run(name, func(t *testing.T) {
			if got := refusal(t, tc.content); !strings.HasPrefix(got, tc.want) {
				t.Errorf("got %q, want it to start with %q", got, tc.want)
			}
		})
	}
}

func TestLoadNamesAnUnreadablePath(t *testing.T) {
	for name, path := range map[string]string{"missing": filepath.Join(t.TempDir(), "absent.yaml"), "a folder": t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "check the path") {
				t.Errorf("got %v, want the path and the fix", err)
			}
		})
	}
}

func TestLoadAnchorsPathsAtTheFile(t *testing.T) {
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(filepath.Dir(dir))
	for name, tc := range map[string]struct{ written, want string }{
		"relative":          {"keys/a", filepath.Join(dir, "keys/a")},
		"in the parent":     {"../a", filepath.Join(filepath.Dir(dir), "a")},
		"absolute":          {"/keys/a", "/keys/a"},
		"in the home":       {"~/.kube/a", filepath.Join(home, ".kube/a")},
		"empty stays empty": {"", ""},
		"with a backslash":  {`a\/b`, filepath.Join(dir, `a\/b`)},
	} {
		t.Run(name, func(t *testing.T) {
			write(t, dir, header+"manager: {kubeconfig: '"+tc.written+"'}\nworkers: [{name: a}, {name: b, kubeconfig: '"+tc.written+"'}]")
			config := mustLoad(t, filepath.Join(filepath.Base(dir), "hub.yaml"))
			if config.Manager.Kubeconfig != tc.want || config.Workers[1].Kubeconfig != tc.want {
				t.Errorf("got %q and %q, want %q", config.Manager.Kubeconfig, config.Workers[1].Kubeconfig, tc.want)
			}
		})
	}
}
