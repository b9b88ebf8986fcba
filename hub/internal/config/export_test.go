package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/internal/kinds"
)

func TestExportToAnEmulator(t *testing.T) {
	got := mustLoad(t, write(t, t.TempDir(), header+`export:
  mode: Create
  since: 2026-01-01T00:00:00Z
  allowedProjects: [ml]
  createAfter: 2m
  endpoint: http://127.0.0.1:8080/v1alpha
`)).Export
	want := Export{
		Mode: ExportCreate, Since: Moment{time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}, AllowedProjects: []string{"ml"}, Kinds: kinds.Names{"JobSet", "TrainJob"},
		CreateAfter: Duration{2 * time.Minute}, CloseDeadline: Duration{24 * time.Hour}, Endpoint: "http://127.0.0.1:8080/v1alpha",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSelectorsThatLoad(t *testing.T) {
	for _, selector := range []string{"", "!a", "example.com/a in (b,\tC-1 , ),c notin (),example.com/d!=e", "a in(in,notin),b>1"} {
		t.Run(selector, func(t *testing.T) {
			if got := mustLoad(t, write(t, t.TempDir(), header+"export: {jobSetSelector: '"+selector+"'}")).Export.JobSetSelector; got != selector {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestSince(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"a date":     {"2026-01-31", "2026-01-31T00:00:00Z"},
		"quoted":     {`"2026-01-31T09:00:00Z"`, "2026-01-31T09:00:00Z"},
		"an offset":  {"2026-01-31T09:00:00+02:00", "2026-01-31T07:00:00Z"},
		"a space":    {"2026-01-31 09:00:00+00:00", "2026-01-31T09:00:00Z"},
		"lower case": {"2026-01-31t09:00:00.5z", "2026-01-31T09:00:00.5Z"},
	} {
		t.Run(name, func(t *testing.T) {
			since := mustLoad(t, write(t, t.TempDir(), header+"export:\n  since: "+tc.text)).Export.Since
			if got := since.At.Format(time.RFC3339Nano); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestExportRefusals(t *testing.T) {
	const notPlain = "endpoint: is not a plain URL"
	for name, tc := range map[string]struct {
		export string
		want   []string // How each problem starts.
	}{
		"an unknown mode":     {"mode: create", []string{`mode: is "create"; set it to Disabled, Adopt or Create`}},
		"Adopt alone":         {"mode: Adopt", []string{"since: is missing", "allowedProjects: is missing"}},
		"Create alone":        {"mode: Create, allowedProjects: []", []string{"since: is missing", "allowedProjects: is missing"}},
		"a time with no zone": {"mode: Adopt, allowedProjects: [p], since: '2026-01-31T09:00:00'", []string{`since: "2026-01-31T09:00:00" is not a date`}},
		"a wildcard":          {"allowedProjects: [p, '*']", []string{`allowedProjects[1]: is "*"`}},
		"selectors":           {"jobSetSelector: 'a in', namespaceSelector: '=b'", []string{`jobSetSelector: "a in" is not`, `namespaceSelector: "=b" is not`}},
		"nowhere to go":       {"destinations: [{from: {cluster: a}}]", []string{"destinations[0].to: is missing"}},
		"a project not allowed": {
			"allowedProjects: [p], destinations: [{to: {project: p}}, {to: {project: q}}]", []string{`destinations[1].to.project: "q" is not in`},
		},
		"zones": {
			"destinations: [{from: {region: us-east5-a}, to: {region: us-east4-b}}]",
			[]string{`destinations[0].from.region: is "us-east5-a"`, `destinations[0].to.region: is "us-east4-b"`},
		},
		"a person's address": {"impersonateServiceAccount: me@example.com", []string{`impersonateServiceAccount: is "me@example.com"`}},
		"durations":          {"createAfter: -1s, closeDeadline: 0s", []string{"createAfter: is -1s", "closeDeadline: is 0s"}},
		"no scheme":          {"endpoint: api.example/v1", []string{notPlain}},
		"a password":         {"endpoint: 'https://me:hunter2@api.example'", []string{notPlain}},
		"a query":            {"endpoint: 'https://api.example?key=hunter2'", []string{notPlain}},
		"an empty query":     {"endpoint: 'https://api.example/v1?'", []string{notPlain}},
		"an empty fragment":  {"endpoint: 'https://api.example/v1#'", []string{notPlain}},
		"http elsewhere":     {"endpoint: 'http://api.example'", []string{"endpoint: would be sent Google credentials in the clear"}},
		"ftp on loopback":    {"endpoint: 'ftp://127.0.0.1'", []string{"endpoint: "}},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Split(refusal(t, header+"export: {"+tc.export+"}"), "\n")
			if len(got) != len(tc.want) {
				t.Fatalf("got %q, want %q", got, tc.want)
			}
			for i, problem := range got {
				if !strings.HasPrefix(problem, "hub.yaml:3: export."+tc.want[i]) || strings.Contains(problem, "hunter2") {
					t.Errorf("got %q, want %q and no secret", problem, tc.want[i])
				}
			}
		})
	}
}

func TestIsLoopback(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"http://127.0.0.1:80/v1":        true,
		"http://127.8.9.10":             true,
		"http://[::1]:80":               true,
		"http://localhost:80":           true,
		"https://LocalHost":             true,
		"http://localhost.example":      false,
		"http://127.0.0.1.example":      false,
		"http://127.0.0.1@api.example":  false,
		"http://192.0.2.1/127.0.0.1":    false,
		"http://[::1":                   false,
		Default().Export.Endpoint + "/": false,
	} {
		t.Run(endpoint, func(t *testing.T) {
			if got := IsLoopback(endpoint); got != want {
				t.Errorf("got %t, want %t", got, want)
			}
		})
	}
}
