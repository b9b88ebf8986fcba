package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestUserFlagsReachOnlyTheManager(t *testing.T) {
	running := managerOf(v1alpha1.MLRunStatus{CanonicalAttempt: 1, Attempts: []v1alpha1.Attempt{{Number: 1, Cluster: "worker-a", UID: "copy"}}})
	for flags, want := range map[string]string{"--token secret": "Bearer secret  []", "--as ada --as-group a --as-group b": " ada [a b]"} {
		manager := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := fmt.Sprint(r.Header.Get("Authorization"), " ", r.Header.Get("Impersonate-User"), " ", r.Header.Values("Impersonate-Group")); got != want {
				t.Errorf("%s: %s came as %q", flags, r.URL.Path, got)
			}
			running.ServeHTTP(w, r)
		})
		worker := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			t.Errorf("%s: the worker was asked for %s", flags, r.URL.Path)
		})
		_, _, err := execute(t, map[string]http.Handler{"manager": manager, "worker-a": worker}, "logs train-1 "+flags)
		if !strings.Contains(fmt.Sprint(err), "--token and --as are for the manager only") {
			t.Errorf("%s: it said %q", flags, err)
		}
	}
}

func TestFlagsThatAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"runs --as-group a":                "--as-group needs --as",
		"runs --server http://hub":         "write https://HOST",
		"runs --from 7d --watch":           "leave out --from",
		"usage --timezone CEST":            "such as Europe/Berlin",
		"wait train -l a=b":                "either a name, or -l",
		"wait --selector=":                 "either a name, or -l",
		"wait -l =":                        "is not a label selector",
		"uninstall --dry-run --token x":    "unknown flag",
		"runs -o jsonpath={.items":         "unclosed action",
		"runs -o custom-columns=A:.status": "use one of wide, csv, json, yaml, name, jsonpath=",
		"plan -o jsonpath={.items}":        "use one of json, or",
	} {
		if _, _, err := execute(t, map[string]http.Handler{"manager": http.NotFoundHandler()}, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
