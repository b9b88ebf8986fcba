package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// maxValues bounds how often a parameter can be repeated.
const maxValues = 64

// Phases returns the phases that this release knows, in the order of a run's life.
func Phases() []v1alpha1.Phase {
	return []v1alpha1.Phase{
		v1alpha1.PhaseQueued, v1alpha1.PhaseDispatching, v1alpha1.PhaseStarting, v1alpha1.PhaseRunning, v1alpha1.PhaseRequeued,
		v1alpha1.PhaseSuspended, v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed, v1alpha1.PhaseCancelled,
	}
}

// ParsePhases parses the names of phases, in upper or lower case.
func ParsePhases(names []string) (phases []v1alpha1.Phase, err error) {
	for _, name := range names {
		i := slices.IndexFunc(Phases(), func(known v1alpha1.Phase) bool { return strings.EqualFold(string(known), strings.TrimSpace(name)) })
		if i < 0 {
			known := strings.ReplaceAll(strings.Trim(fmt.Sprint(Phases()), "[]"), " ", ", ")
			return nil, fmt.Errorf("there is no phase %.80q; use %s", name, known)
		}
		phases = append(phases, Phases()[i])
	}
	return phases, nil
}

// Filter selects runs, in the history and among MLRuns alike. Its zero value selects all.
type Filter struct {
	// Namespace is empty for all.
	Namespace string
	// Name is a run's name, and Job is its job's name. A * at the end of Job matches any suffix.
	Name, Job string
	Kinds     kinds.Names
	// Users may include usage.Unknown, which selects the runs whose submitter is not known.
	Users []string
	// Labels are matched against the job's labels, the namespace labels that stand in for missing ones, and
	// the MLRun's own labels.
	Labels labels.Selector
	Phases []v1alpha1.Phase
	// Cluster selects the runs whose canonical attempt is on that cluster.
	Cluster string
	// Window selects the runs that it overlaps. Either end may be zero.
	Window model.Span
}

// Matches reports whether the filter selects a run of its namespace.
func (f Filter) Matches(run *v1alpha1.MLRun) bool {
	status, extent := &run.Status, model.Extent(run)
	return (f.Name == "" || run.Name == f.Name) && f.MatchesJob(run.Spec.Source.Name) &&
		(f.Kinds == nil || f.Kinds.Has(kinds.Of(run).GroupKind())) &&
		(f.Users == nil || slices.Contains(f.Users, cmp.Or(status.User, usage.Unknown))) &&
		(f.Phases == nil || slices.Contains(f.Phases, status.Phase)) &&
		(f.Cluster == "" || status.Cluster == f.Cluster) &&
		(f.Labels == nil || slices.ContainsFunc(f.labelsOf(run), func(set labels.Set) bool { return f.Labels.Matches(labels.Merge(set, run.Labels)) })) &&
		!extent.To.Before(f.Window.From) && (f.Window.To.IsZero() || extent.From.Before(f.Window.To))
}

// MatchesJob reports whether the filter's Job selects that name.
func (f Filter) MatchesJob(name string) bool {
	if prefix, isPrefix := JobPrefix(f.Job); isPrefix {
		return strings.HasPrefix(name, prefix)
	}
	return f.Job == "" || name == f.Job
}

// JobPrefix returns the part of a pattern such as vit-* before its final *, and whether there is one. No
// job's name contains a *.
func JobPrefix(pattern string) (prefix string, isPrefix bool) { return strings.CutSuffix(pattern, "*") }

// labelsOf returns each set of labels that the run had in the window, so that a list and a usage report of
// one window select the same runs. Without a window, it returns the present labels.
func (f Filter) labelsOf(run *v1alpha1.MLRun) []labels.Set {
	if f.Window.From.IsZero() && f.Window.To.IsZero() {
		return []labels.Set{model.Labels(&run.Status)}
	}
	return model.LabelsDuring(run, f.Window)
}

// LastLabels returns the labels to show for a run that the filter selects.
func (f Filter) LastLabels(run *v1alpha1.MLRun) labels.Set {
	sets := f.labelsOf(run)
	return sets[len(sets)-1]
}

// Narrows reports whether the filter leaves out any run of its namespace.
func (f Filter) Narrows() bool {
	f.Namespace = ""
	return len(f.Values()) > 0
}

// Values returns the filter as the parameters of a request.
func (f Filter) Values() url.Values {
	values := url.Values{}
	add := func(name string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				values.Add(name, text)
			}
		}
	}
	add("namespace", f.Namespace)
	add("name", f.Name)
	add("job", f.Job)
	add("kind", f.Kinds...)
	add("user", f.Users...)
	add("cluster", f.Cluster)
	for _, phase := range f.Phases {
		add("phase", string(phase))
	}
	if f.Labels != nil {
		add("labelSelector", f.Labels.String())
	}
	for name, t := range map[string]time.Time{"from": f.Window.From, "to": f.Window.To} {
		if !t.IsZero() {
			add(name, t.Format(time.RFC3339Nano))
		}
	}
	return values
}

// ParseFilter is the reverse of Values. It refuses any parameter but a filter's and the others named,
// since one that is misspelt would select more than was meant.
func ParseFilter(values url.Values, others ...string) (f Filter, err error) {
	known := append([]string{"namespace", "name", "job", "kind", "user", "labelSelector", "phase", "cluster", "from", "to"}, others...)
	for name, texts := range values {
		switch repeatable := slices.Contains([]string{"kind", "user", "phase", "by"}, name); {
		case !slices.Contains(known, name):
			return f, fmt.Errorf("there is no parameter %.80q; use %s", name, strings.Join(known, ", "))
		case len(texts) > 1 && !repeatable:
			return f, fmt.Errorf("%s is given twice; give it once", name)
		case len(texts) > maxValues:
			return f, fmt.Errorf("%s is given more than %d times; ask in parts", name, maxValues)
		case slices.ContainsFunc(texts, func(text string) bool {
			return !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl)
		}):
			return f, fmt.Errorf("%s has a control character, or is not UTF-8", name)
		}
	}
	f = Filter{Namespace: values.Get("namespace"), Name: values.Get("name"), Job: values.Get("job"), Kinds: values["kind"], Users: values["user"], Cluster: values.Get("cluster")}
	if f.Namespace != "" && len(validation.IsDNS1123Label(f.Namespace)) > 0 {
		return f, fmt.Errorf("%.80q is not a namespace's name; use lower-case letters, digits and dashes", f.Namespace)
	}
	if f.Labels, err = labels.Parse(values.Get("labelSelector")); err != nil {
		return f, errors.New("labelSelector is not a label selector; write one such as team=vision,stage!=test")
	}
	if f.Phases, err = ParsePhases(values["phase"]); err != nil {
		return f, err
	}
	for name, t := range map[string]*time.Time{"from": &f.Window.From, "to": &f.Window.To} {
		if text := values.Get(name); text != "" && t.UnmarshalText([]byte(text)) != nil {
			return f, fmt.Errorf("%s is not a time in RFC 3339; write one such as 2026-03-01T00:00:00Z, with %%2B for a plus", name)
		}
	}
	if !f.Window.To.IsZero() && !f.Window.From.Before(f.Window.To) {
		return f, errors.New("the window is empty; from has to be before to")
	}
	return f, nil
}
