package config

import (
	"encoding"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	jsonyaml "sigs.k8s.io/yaml"
)

// FuzzLoad checks that a refusal names the file, and that what `runhub config check` prints loads
// to the same configuration.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		header + "workers: [{name: a, kubeconfig: ../a, context: 'no', identity: {project: p, location: l, name: '007'}}]\nretention: 1d12h\n",
		header + "export: {mode: Create, since: 2026-01-31 09:00:00+0100, allowedProjects: &p [p], jobSetSelector: a in (b)}\ngoogle: {projects: *p}\n",
		header + "clusterProfiles: {accessProviders: [{name: g, command: ./c, args: [\"\\t\", ''], env: [{name: A, value: \"1\\n2\"}], allowedHosts: ['*']}]}\n",
		`{"apiVersion": "runhub.dev\/v1alpha1", "kind": "HubConfig", "backfill": {"runsPerSecond": 1}}`,
		inUTF16(binary.LittleEndian, bom+header),
		header + "workers: [{name: &a a, identity: &i {project: p, location: l, name: *a}}, {name: b, identity: *i}]\nkueue: {origin: ~}\n",
		header + "retension: [\n",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		path := write(t, dir, content)
		first, err := Load(path)
		if err != nil {
			if first != nil || !strings.HasPrefix(err.Error(), path) {
				t.Fatalf("got %+v and %q, want only an error that names the file", first, err)
			}
			return
		}
		printed, err := jsonyaml.Marshal(first)
		if err != nil {
			t.Fatalf("what was loaded cannot be printed: %v", err)
		}
		if diff := cmp.Diff(first, mustLoad(t, write(t, dir, string(printed))), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("(-first +second):\n%s\nfrom:\n%s", diff, printed)
		}
	})
}

// FuzzValues reaches the two formats of our own, which FuzzLoad seldom does.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"35d", "1d12h30s", "1h0m10s", "-1.5ms", "36500d1ns", "2026-01-31", "2026-01-31 09:00:00.5+0100", "9999-12-31T23:00:00-02:00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		roundTrip[Duration](t, text)
		roundTrip[Moment](t, text)
	})
}

func roundTrip[T comparable, P interface {
	*T
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}](t *testing.T, text string) {
	t.Helper()
	var first, second T
	if P(&first).UnmarshalText([]byte(text)) != nil {
		return
	}
	printed, err := P(&first).MarshalText()
	if err == nil {
		err = P(&second).UnmarshalText(printed)
	}
	if err != nil || first != second {
		t.Errorf("%q is %v, prints as %q, and comes back as %v, %v", text, first, printed, second, err)
	}
}
