package export

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
)

func TestExportedCondition(t *testing.T) {
	track, success, denied := stored(tracked, "id-1"), finished(50, v1alpha1.PhaseSucceeded), failing(mldiag.PermissionDenied)
	for name, c := range map[string]struct {
		edits        []edit
		want, linked string
	}{
		"disabled":                  {[]edit{mode(config.ExportDisabled)}, "", ""},
		"not selected":              {[]edit{unselected}, "", ""},
		"no attempt":                {[]edit{func(s *subject) { s.run.Status.Attempts = nil }}, "", ""},
		"waiting":                   {nil, "False Pending", ""},
		"claimed":                   {[]edit{stored(claimed, "id-1")}, "False Pending", ""},
		"tracked":                   {[]edit{stored(tracked, "legacy")}, "True Tracked", "legacy"},
		"tracked, then unselected":  {[]edit{track, unselected, allowing("proj-b")}, "True Tracked", "id-1"},
		"closed":                    {[]edit{success, closedFor(succeeded)}, "True Closed", "id-1"},
		"frozen":                    {[]edit{success, closedFor(failed), frozen}, "True ClosedByWorkload", "id-1"},
		"shared":                    {[]edit{stored(shared, "id-1")}, "False SharedRunID", "id-1"},
		"deleted":                   {[]edit{stored(deleted, "id-1")}, "False RunDeleted", ""},
		"none found":                {[]edit{success, stored(notFound, "")}, "False NoRunFound", ""},
		"inferred":                  {[]edit{inferred, success, stored(notFound, "")}, "False TimestampUnknown", ""},
		"identity unknown":          {[]edit{unidentified}, "False IdentityUnknown", ""},
		"project not allowed":       {[]edit{allowing("proj-b")}, "False ProjectNotAllowed", ""},
		"bad bucket path":           {[]edit{track, asking(v1alpha1.Diagnostics{GCSPath: "/tmp"})}, "False InvalidGCSPath", "id-1"},
		"refused":                   {[]edit{denied}, "False PermissionDenied", ""},
		"follows the current one":   {[]edit{track, dispatched(30, "id-2"), stored(tracked, "id-2")}, "True Tracked", "id-2"},
		"an earlier one is stuck":   {[]edit{track, denied, dispatched(30, "id-2"), stored(tracked, "id-2")}, "False PermissionDenied", "id-2"},
		"an earlier one has no run": {[]edit{denied, dispatched(30, "id-2"), stored(tracked, "id-2")}, "True Tracked", "id-2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(c.edits...)
			status := s.summarized()
			var got, link string
			if condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionExported); condition != nil {
				got = string(condition.Status) + " " + condition.Reason
			}
			if c.linked != "" {
				link = "https://console.cloud.google.com/kubernetes/aiml/run/us-central1/" + c.linked + "?project=proj-a"
			}
			expect(t, "condition", got, c.want)
			expect(t, "link", status.Links.Diagnostics, link)

			s.run.Status, s.now = *status, at(aDay)
			expect(t, "status a day later", s.summarized(), status)
		})
	}
}

func TestHoldsFinalizer(t *testing.T) {
	track, success := stored(tracked, "id-1"), finished(50, v1alpha1.PhaseSucceeded)
	for name, c := range map[string]struct {
		edits []edit
		holds bool
		until time.Time
	}{
		"nothing taken on":         {},
		"claimed":                  {edits: []edit{stored(claimed, "id-1")}, holds: true},
		"while the copy runs":      {edits: []edit{track, now(9 * aDay)}, holds: true},
		"until the run is closed":  {[]edit{track, success}, true, at(aDay + 50)},
		"from a late claim":        {[]edit{track, evicted(20)}, true, at(aDay + 30)},
		"for an earlier attempt":   {[]edit{track, evicted(40), dispatched(41, "id-2"), success, closedFor(succeeded)}, true, at(aDay + 40)},
		"closed":                   {edits: []edit{success, closedFor(succeeded)}},
		"shared":                   {edits: []edit{stored(shared, "id-1")}},
		"past the deadline":        {edits: []edit{track, success, now(aDay + 50)}},
		"export off":               {edits: []edit{track, mode(config.ExportDisabled)}},
		"deleted":                  {[]edit{track, deletedAt(55)}, true, at(955)},
		"deleted and closed":       {edits: []edit{success, closedFor(succeeded), deletedAt(55)}},
		"deleted, past a deadline": {edits: []edit{track, deletedAt(55), now(955)}},
	} {
		t.Run(name, func(t *testing.T) {
			holds, until := scenario(c.edits...).holdsFinalizer()
			if expect(t, "holds", holds, c.holds); holds {
				expect(t, "until", until, c.until)
			}
		})
	}
}

func TestExplainNamesTheFix(t *testing.T) {
	for cause, fix := range map[mldiag.Cause]string{
		mldiag.APIDisabled:       "gcloud services enable hypercomputecluster.googleapis.com --project proj-a",
		mldiag.PermissionDenied:  "roles/hypercomputecluster.editor",
		mldiag.RegionUnsupported: "export.destinations",
		mldiag.NoCredentials:     "Application Default Credentials or a valid google.credentialsFile",
		mldiag.AlreadyExists:     "runhub plan",
		mldiag.RateLimited:       "keeps trying",
		mldiag.Rejected:          "annotations",
	} {
		why := explain(&mldiag.Error{Cause: cause, Message: strings.Repeat("x", 5000)}, inA("").Destination)
		if why.reason != string(cause) || !strings.Contains(why.message, fix) || len(why.message) > 1024 {
			t.Errorf("%s gives %+v, want at most 1024 bytes with %q", cause, why, fix)
		}
	}
}
