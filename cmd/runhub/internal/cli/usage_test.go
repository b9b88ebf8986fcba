package cli

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestUsageNamesWhatItLeavesOut(t *testing.T) {
	const missing = "Runs of kind RayJob are not recorded: the hub's role on the manager does not allow it."
	withLease := func(unwatched string) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/", managerOf(v1alpha1.MLRunStatus{}))
		mux.Handle("/apis/coordination.k8s.io/v1/namespaces/runhub-system/leases/runhub-hub", send(coordinationv1.Lease{
			TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.UnwatchedKindsAnnotation: unwatched}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("hub"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(3600))},
		}))
		return mux
	}
	whole, partial := withLease("[]"), withLease(`[{"kind":"RayJob","reason":"Forbidden"}]`)
	const verdict = "-o jsonpath={.complete}:{.omissions[*].reason}"
	for name, tc := range map[string]struct {
		manager               http.Handler
		flags, stdout, stderr string
	}{
		"only the history": {whole, verdict, "false:NoHistory", "Warning: This is from the MLRuns alone"},
		"in the table":     {partial, "", "Incomplete: " + missing, ""},
		"in JSON":          {partial, "-o json", "\"reason\": \"Forbidden\",\n      \"kind\": \"RayJob\"", "Warning: " + missing},
		"in CSV":           {partial, "-o csv", ",false,NoHistory Forbidden:RayJob,", "Warning: " + missing + "\n"},
		"without a hub":    {managerOf(v1alpha1.MLRunStatus{}), verdict, "false:NoHistory NoHub", "Warning: Runs may be stale: no hub"},
	} {
		stdout, stderr, err := execute(t, map[string]http.Handler{"manager": tc.manager}, "usage "+tc.flags)
		if err != nil || !strings.Contains(stdout, tc.stdout) || !strings.Contains(stderr, tc.stderr) {
			t.Errorf("%s: got %v, %q and %q", name, err, stdout, stderr)
		}
	}
}

func TestUsageIsNarrowUnlessWide(t *testing.T) {
	for flags, want := range map[string]string{
		"":        `(?m)^NAMESPACE +RUNS +ACCELERATOR-HOURS +ACC-LOST +GOODPUT$`,
		"-o wide": `(?m)^NAMESPACE +RUNS +ACCELERATOR-HOURS +ACC-LOST +ACC-UNKNOWN +RUN-HOURS .* GOODPUT +INTERRUPTIONS$`,
	} {
		if stdout, _, err := execute(t, fleetOf(t, runsOf("train"), nil), "usage "+flags); err != nil || !regexp.MustCompile(want).MatchString(stdout) {
			t.Errorf("%q: got %v and\n%s", flags, err, stdout)
		}
	}
}

func TestUsageNamesALabelThatNoRunHas(t *testing.T) {
	labelled := runsOf("train", "score")
	labelled[0].Status.Labels, labelled[0].Status.NamespaceLabels = map[string]string{"team": "vision"}, map[string]string{"site": "east"}
	for name, tc := range map[string]struct {
		runs        []v1alpha1.MLRun
		flags, want string
	}{
		"a mistyped key":     {labelled, "--by label:taem", "taem. Its runs' labels include site, team."},
		"beside other keys":  {labelled, "--by kind,label:team,label:taem -o csv", "taem. Its runs' labels include site, team."},
		"no labels to offer": {runsOf("train"), "--by label:team", "team. `runhub describe NAME` shows a run's labels."},
		"some runs have it":  {labelled, "--by label:team", ""},
		"no runs":            {labelled, "--by label:taem --user nobody", ""},
	} {
		_, stderr, err := execute(t, fleetOf(t, tc.runs, nil), "usage "+tc.flags)
		_, rest, _ := strings.Cut(stderr, "No run in this report has the label ")
		if got, _, _ := strings.Cut(rest, "\n"); err != nil || got != tc.want {
			t.Errorf("%s: got %v and %q", name, err, stderr)
		}
	}
}
