package cli

import (
	"net/http"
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
