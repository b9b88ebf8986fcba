package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/internal/kinds"
)

// ExportMode is what the hub may do in ML Diagnostics.
type ExportMode string

const (
	// ExportDisabled makes no request at all.
	ExportDisabled ExportMode = "Disabled"
	// ExportAdopt links and closes the runs that workloads make.
	ExportAdopt ExportMode = "Adopt"
	// ExportCreate also creates missing cloud runs.
	ExportCreate ExportMode = "Create"
)

// Export configures the export to ML Diagnostics.
type Export struct {
	// Mode is `Disabled`, `Adopt` or `Create`.
	Mode ExportMode `json:"mode"`
	// Since is a date or a time. Runs that ended earlier are not exported. Export needs it.
	Since Moment `json:"since,omitzero"`
	// AllowedProjects are the only projects that get runs. Export needs at least one.
	AllowedProjects []string `json:"allowedProjects,omitempty"`
	// Kinds are the kinds to export. `RayJob` and `LeaderWorkerSet` can be added.
	Kinds kinds.Names `json:"kinds"`
	// JobSetSelector selects the jobs to export by label, whatever their kind.
	JobSetSelector string `json:"jobSetSelector,omitempty"`
	// NamespaceSelector selects the namespaces to export by label.
	NamespaceSelector string `json:"namespaceSelector,omitempty"`
	// Destinations send cloud runs to another project or region. The first match counts.
	Destinations []Redirect `json:"destinations,omitempty"`
	// ImpersonateServiceAccount is a Google service account to act as.
	ImpersonateServiceAccount string `json:"impersonateServiceAccount,omitempty"`
	// CreateAfter is how long the workload gets to make its own cloud run.
	CreateAfter Duration `json:"createAfter"`
	// CloseDeadline is how long an unclosed cloud run can block its MLRun's deletion.
	CloseDeadline Duration `json:"closeDeadline"`
	// Endpoint is the API's base URL. One on loopback is sent no credentials.
	Endpoint string `json:"endpoint"`
}

// Redirect files the runs of some clusters elsewhere than in their own project and region.
type Redirect struct {
	// From matches a worker by `cluster`, `project` and `region`.
	From Origin `json:"from,omitzero"`
	// To is the `project` or `region` to use in place of the worker's.
	To Target `json:"to"`
}

// Origin matches clusters. An empty field matches any.
type Origin struct {
	Cluster string `json:"cluster,omitempty"`
	Project string `json:"project,omitempty"`
	Region  string `json:"region,omitempty"`
}

// Target is where runs go. An empty field leaves that part as it is.
type Target struct {
	Project string `json:"project,omitempty"`
	Region  string `json:"region,omitempty"`
}

// Moment is a time in RFC 3339, or a date, which starts at midnight UTC.
type Moment struct{ At time.Time }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", time.DateOnly} {
		// YAML writers put a space between the date and the time.
		if at, err := time.Parse(layout, strings.Replace(strings.ToUpper(string(text)), " ", "T", 1)); err == nil {
			// A zone's offset can move the year outside RFC 3339's range.
			if year := at.UTC().Year(); year >= 0 && year <= 9999 {
				m.At = at.UTC()
				return nil
			}
		}
	}
	return fmt.Errorf("%q is not a date, or a time with its zone; write 2026-01-31 or 2026-01-31T09:00:00Z", text)
}

// MarshalText implements encoding.TextMarshaler.
func (m Moment) MarshalText() ([]byte, error) { return m.At.MarshalText() }

var (
	regionPattern         = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)
	serviceAccountPattern = regexp.MustCompile(`^[a-z0-9._-]+@[a-z0-9.-]+\.gserviceaccount\.com$`)
	listPattern           = regexp.MustCompile(`\([^)]*`)
	wordPattern           = regexp.MustCompile(`[^(,\s]+`)
)

func validateExport(e *Export, r *report) {
	switch e.Mode {
	case ExportDisabled:
	case ExportAdopt, ExportCreate:
		if e.Since.At.IsZero() {
			r.add("export.since", "is missing; set the time before which finished jobs are not exported, such as 2026-01-31T09:00:00Z")
		}
		if len(e.AllowedProjects) == 0 {
			r.add("export.allowedProjects", "is missing; list the projects in which the hub may touch runs")
		}
	default:
		r.add("export.mode", fmt.Sprintf("is %q; set it to Disabled, Adopt or Create", e.Mode))
	}
	for i, project := range e.AllowedProjects {
		if !projectPattern.MatchString(project) {
			r.add(fmt.Sprintf("export.allowedProjects[%d]", i), fmt.Sprintf("is %q; set it to one project's ID, such as my-project", project))
		}
	}
	for i, name := range e.Kinds {
		exportable := slices.DeleteFunc(kinds.All(), func(kind kinds.Kind) bool { return !kind.HasRunID })
		if !slices.ContainsFunc(exportable, func(kind kinds.Kind) bool { return kinds.IsCalled(kind.GroupKind(), name) }) {
			r.add(fmt.Sprintf("export.kinds[%d]", i), fmt.Sprintf("is %q, for which the SDK derives no run ID; use %s", name, kindNames(exportable)))
		}
	}
	validateSelector(e.JobSetSelector, "export.jobSetSelector", r)
	validateSelector(e.NamespaceSelector, "export.namespaceSelector", r)
	allowed := sets.New(e.AllowedProjects...)
	for i, redirect := range e.Destinations {
		validateRedirect(redirect, allowed, fmt.Sprintf("export.destinations[%d]", i), r)
	}
	if account := e.ImpersonateServiceAccount; account != "" && !serviceAccountPattern.MatchString(account) {
		r.add("export.impersonateServiceAccount", fmt.Sprintf("is %q; set it to an address such as NAME@PROJECT.iam.gserviceaccount.com", account))
	}
	atLeast(e.CreateAfter, 0, "export.createAfter", r)
	atLeast(e.CloseDeadline, time.Second, "export.closeDeadline", r)
	validateEndpoint(e.Endpoint, "export.endpoint", Default().Export.Endpoint, r)
}

func validateSelector(selector, key string, r *report) {
	// The values in brackets are checked first, since labels.Parse takes quadratic time to describe many bad ones.
	values := wordPattern.FindAllString(strings.Join(listPattern.FindAllString(selector, -1), ""), -1)
	parses := func() bool { _, err := labels.Parse(selector); return err == nil }
	if slices.ContainsFunc(values, func(value string) bool { return len(validation.IsValidLabelValue(value)) > 0 }) || !parses() {
		r.add(key, fmt.Sprintf("%q is not a label selector; write it as for kubectl -l, such as team=vision,stage!=test", selector))
	}
}

func validateRedirect(redirect Redirect, allowed sets.Set[string], key string, r *report) {
	if redirect.To == (Target{}) {
		r.add(key+".to", "is missing; give it a project, a region or both")
	}
	if project := redirect.To.Project; project != "" && len(allowed) > 0 && !allowed.Has(project) {
		r.add(key+".to.project", fmt.Sprintf("%q is not in export.allowedProjects; add it there", project))
	}
	for _, region := range [][2]string{{".from.region", redirect.From.Region}, {".to.region", redirect.To.Region}} {
		if region[1] != "" && !regionPattern.MatchString(region[1]) {
			r.add(key+region[0], fmt.Sprintf("is %q; set it to a region, such as us-east4, not a zone", region[1]))
		}
	}
}
