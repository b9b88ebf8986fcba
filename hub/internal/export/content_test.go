package export

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

const ourLabels = `"runhub_source_uid": "source-1", "runhub_namespace": "team", "runhub_jobset": "llm"`

func everything() v1alpha1.Diagnostics {
	return v1alpha1.Diagnostics{DisplayName: "My run", RunGroup: "sweep", GCSPath: "gs://bucket/x"}
}

// manyLabels returns the members of a JSON object.
func manyLabels(n int) string {
	var members []string
	for i := range n {
		members = append(members, fmt.Sprintf(`"label-%d": "x"`, i))
	}
	return strings.Join(members, ",")
}

// expectRun compares whole documents. An empty want stands for no run.
func expectRun(t *testing.T, got *mldiag.Run, want string) {
	t.Helper()
	var wanted *mldiag.Run
	if want != "" {
		wanted = cloudRun(t, "id-1", want)
	}
	expect(t, "run", documentOf(t, got), documentOf(t, wanted))
}

func TestNewRun(t *testing.T) {
	const labels = `"labels": {"created_by": "runhub", ` + ourLabels + `}`
	for name, c := range map[string]struct {
		asked v1alpha1.Diagnostics
		want  string
	}{
		"defaults":               {want: `{"displayName": "llm", "runSet": "llm-abc", ` + labels + `}`},
		"without the scan label": {everything(), `{"displayName": "My run", "runSet": "sweep", "artifacts": {"gcsPath": "gs://bucket/x"}, ` + labels + `}`},
		"without a bad GCS path": {v1alpha1.Diagnostics{GCSPath: "/tmp"}, `{"displayName": "llm", "runSet": "llm-abc", ` + labels + `}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(asking(c.asked))
			expectRun(t, s.newRun(s.first()), c.want)
		})
	}
}

func TestLabelsAreValidForAnyName(t *testing.T) {
	valid := regexp.MustCompile(`^[a-z0-9_-]{0,63}$`)
	for _, name := range []string{"", "v1.2.3", "UPPER", "a b/c\n", "İ日本語", "\xff", strings.Repeat("é", 40), strings.Repeat("a.", 126)} {
		s := scenario(func(s *subject) { s.run.Spec.Source.Name = name })
		for key, value := range s.newRun(s.first()).Labels() {
			if !valid.MatchString(value) {
				t.Errorf("JobSet %q gives %s=%q", name, key, value)
			}
		}
	}
}

func TestBucketPath(t *testing.T) {
	for path, want := range map[string]bool{
		"gs://bucket": true, "gs://my.bucket_1/a b/ü/": true,
		"bucket/x": false, "gs://": false, "gs:///x": false, "s3://bucket": false, "gs://Bucket": false, "gs://$(BUCKET)/x": false,
		" gs://bucket": false, "gs://bucket/x\n": false, "gs://bucket/" + strings.Repeat("x", 1024): false,
	} {
		expect(t, fmt.Sprintf("%.30q is used", path), scenario(asking(v1alpha1.Diagnostics{GCSPath: path})).bucketPath() == path, want)
	}
}

func TestAdorned(t *testing.T) {
	const (
		scanned = ourLabels + `, "list_existing_sessions_only": "true"`
		theirs  = `"displayName": "d", "runGroup": "g", "artifacts": {"gcs_path": "gs://theirs", "future": 1}, "future": [1]`
		filled  = `{"displayName": "My run", "runSet": "sweep", "artifacts": {"gcsPath": "gs://bucket/x"}, "labels": {` + scanned + `}}`
	)
	for name, c := range map[string]struct {
		asked     v1alpha1.Diagnostics
		run, want string
	}{
		"fills what is empty":    {everything(), `{"displayName": "id-1"}`, filled},
		"once":                   {everything(), filled, ""},
		"forces no defaults":     {want: `{"labels": {` + ourLabels + `}}`},
		"keeps others' fields":   {everything(), `{` + theirs + `, "labels": {"created_by": "sdk"}}`, `{` + theirs + `, "labels": {"created_by": "sdk", ` + scanned + `}}`},
		"keeps a label's value":  {everything(), `{` + theirs + `, "labels": {"list_existing_sessions_only": "false", ` + ourLabels + `}}`, ""},
		"leaves a closed run":    {everything(), `{"runPhase": "FAILED"}`, ""},
		"stops at 64 labels":     {run: `{"labels": {` + manyLabels(63) + `}}`, want: `{"labels": {"runhub_source_uid": "source-1", ` + manyLabels(63) + `}}`},
		"rests at 64 labels":     {run: `{"labels": {` + manyLabels(64) + `}}`},
		"no scan of a bad path":  {v1alpha1.Diagnostics{GCSPath: "/tmp"}, `{"labels": {` + ourLabels + `}}`, ""},
		"rests if named like ID": {v1alpha1.Diagnostics{DisplayName: "id-1"}, `{"displayName": "id-1", "labels": {` + ourLabels + `}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			run := cloudRun(t, "id-1", c.run)
			expectRun(t, scenario(asking(c.asked)).withOurFields(run), c.want)
			expect(t, "the original", documentOf(t, run), documentOf(t, cloudRun(t, "id-1", c.run)))
		})
	}
}

func TestClosed(t *testing.T) {
	ended := func(phase string, outcome v1alpha1.Outcome, more string) string {
		return fmt.Sprintf(`{"runPhase": %q, "labels": {"runhub_outcome": %q}%s}`, phase, outcome, more)
	}
	const cause = `, "errorDetails": "Reason: message"`
	failure := []edit{finished(50, v1alpha1.PhaseFailed)}
	for name, c := range map[string]struct {
		edits     []edit
		outcome   v1alpha1.Outcome
		run, want string
	}{
		"success":                   {nil, succeeded, `{"future": 1}`, ended("COMPLETED", succeeded, `, "future": 1`)},
		"success over FAILED":       {nil, succeeded, `{"runPhase": "FAILED"}`, ended("COMPLETED", succeeded, "")},
		"success, as the SDK said":  {nil, succeeded, `{"runPhase": "COMPLETED"}`, ""},
		"failure":                   {failure, failed, "", ended("FAILED", failed, cause)},
		"failure over COMPLETED":    {failure, failed, `{"runPhase": "COMPLETED"}`, ended("FAILED", failed, cause)},
		"failure is told once":      {failure, failed, ended("FAILED", failed, cause), ""},
		"failure keeps the details": {failure, failed, `{"runPhase": "FAILED", "errorDetails": "OOM"}`, ended("FAILED", failed, `, "errorDetails": "OOM\nReason: message"`)},
		"the manager's failure": {
			[]edit{func(s *subject) { s.run.Status.Reason = "OutOfSync" }}, failed, "", ended("FAILED", failed, `, "errorDetails": "OutOfSync"`),
		},
		"cancelled":                  {nil, cancelled, "", ended("COMPLETED", cancelled, "")},
		"superseded":                 {nil, superseded, "", ended("COMPLETED", superseded, "")},
		"superseded, already closed": {nil, superseded, `{"runPhase": "FAILED"}`, ""},
		"late success":               {[]edit{closedFor(cancelled)}, succeeded, ended("COMPLETED", cancelled, ""), ended("COMPLETED", succeeded, "")},
		"late success is tried once": {[]edit{closedFor(succeeded)}, succeeded, ended("COMPLETED", cancelled, ""), ""},
		"no room for the 65th label": {nil, cancelled, `{"labels": {` + manyLabels(64) + `}}`, `{"runPhase": "COMPLETED", "labels": {` + manyLabels(64) + `}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(c.edits...)
			expectRun(t, s.closed(s.first(), cloudRun(t, "id-1", c.run), c.outcome), c.want)
		})
	}
}
