package query

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// target is a run as a user names it: NAME, or KIND/NAME.
type target struct{ kind, name string }

func parseTarget(text string) (target, error) {
	t := target{name: text}
	if kind, name, found := strings.Cut(text, "/"); found {
		if t.name = name; !kinds.IsCalled(schema.GroupKind{Group: v1alpha1.Group, Kind: "MLRun"}, kind) {
			t.kind = kind
		}
	}
	if len(validation.IsDNS1123Subdomain(t.name)) > 0 {
		return t, fmt.Errorf("%q cannot name an MLRun or a job; write NAME or KIND/NAME, as `runhub runs -o wide` lists them", text)
	}
	return t, nil
}

func (t target) String() string { return path.Join(t.kind, t.name) }

// prefers reports whether the target means that kind whenever a job of it has the name.
func (t target) prefers(kind schema.GroupKind) bool {
	if t.kind == "" {
		return kinds.For(kind).RunsAs == kinds.JobSet().RunsAs
	}
	return kinds.IsCalled(kind, t.kind)
}

// allows reports whether the target can mean that kind. jobset/NAME can mean the TrainJob that made the JobSet.
func (t target) allows(kind schema.GroupKind) bool {
	return t.kind == "" || t.prefers(kind) || t.prefers(kinds.For(kind).RunsAs)
}

// kindsToRead returns the kinds in which to look for the target's job: the preferred ones, where a match settles the question,
// and the others that it can mean. Workloads are many, so they are read only if the target or a run points to them.
func (t target) kindsToRead(runs []*v1alpha1.MLRun) (preferred, others []kinds.Kind) {
	all := kinds.All()
	for _, kind := range all {
		if slices.ContainsFunc(all, func(k kinds.Kind) bool { return k.RunsAs == kind.RunsAs && t.prefers(k.GroupKind()) }) {
			preferred = append(preferred, kind)
		} else if t.kind == "" {
			others = append(others, kind)
		}
	}
	if preferred == nil || slices.ContainsFunc(runs, func(run *v1alpha1.MLRun) bool {
		return kinds.Of(run).FromWorkloads && t.allows(kinds.Of(run).GroupKind())
	}) {
		others = append(others, kinds.For(kinds.WorkloadKind()))
	}
	return preferred, others
}

// choose picks the latest of the runs with the target's name. If the job that the target means exists now, only
// that job's own run qualifies, and choose also returns the job, whether or not it has a run.
func (t target) choose(runs []*v1alpha1.MLRun, existing []*model.Job) (run *v1alpha1.MLRun, submitted []*model.Job, err error) {
	var present []schema.GroupKind
	for _, run := range runs {
		present = append(present, kinds.Of(run).GroupKind())
	}
	for _, job := range existing {
		// A Job that names no queue is probably not Kueue's, and will never get a run.
		if t.prefers(job.Kind) || job.Queue != "" {
			present = append(present, job.Kind)
		}
	}
	meant := t.allows
	if slices.ContainsFunc(present, t.prefers) {
		meant = t.prefers
	}
	present = slices.DeleteFunc(present, func(kind schema.GroupKind) bool { return !meant(kind) })
	if slices.ContainsFunc(present, func(kind schema.GroupKind) bool { return kinds.For(kind).RunsAs != kinds.For(present[0]).RunsAs }) {
		return nil, nil, fmt.Errorf("%s is ambiguous; name one of %s", t, strings.Join(qualified(present, t.name), ", "))
	}
	// A parent and its child share a name, and either can have the run.
	for _, job := range existing {
		if slices.ContainsFunc(existing, func(other *model.Job) bool {
			return slices.Contains(present, other.Kind) && (other == job || other.ParentUID == job.UID || job.ParentUID == other.UID)
		}) {
			submitted = append(submitted, job)
		}
	}
	for _, candidate := range runs {
		own := slices.ContainsFunc(submitted, func(job *model.Job) bool { return job.JobUID() == candidate.Spec.Source.UID })
		if (own || submitted == nil && meant(kinds.Of(candidate).GroupKind())) && (run == nil || byAge(candidate, run) > 0) {
			run = candidate
		}
	}
	return run, submitted, nil
}

// byAge orders runs from oldest to newest. Times are in whole seconds, so in a tie a live run is newer
// than a finished one, and then the MLRun that was created later is newer.
func byAge(a, b *v1alpha1.MLRun) int {
	live := func(run *v1alpha1.MLRun) int {
		if run.Status.Phase.Final() {
			return 0
		}
		return 1
	}
	return cmp.Or(a.Spec.Source.CreatedAt.Compare(b.Spec.Source.CreatedAt.Time), live(a)-live(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
}

// qualified returns KIND/NAME once for each kind. It adds the API group where two kinds have the same name.
func qualified(all []schema.GroupKind, name string) []string {
	names := sets.New[string]()
	for _, kind := range all {
		word := kind.Kind
		if slices.ContainsFunc(all, func(other schema.GroupKind) bool { return other.Kind == kind.Kind && other != kind }) {
			word += "." + kind.Group
		}
		names.Insert(strings.ToLower(word) + "/" + name)
	}
	return sets.List(names)
}

// Names returns the shell completions for a run's name. They include KIND/NAME for a name that several kinds
// share, and for every job of a kind once the user has typed KIND/. It stops at the first error.
func Names(runs iter.Seq2[*v1alpha1.MLRun, error], typed string) []string {
	word, _, hasKind := strings.Cut(typed, "/")
	names, kindsByName := sets.New[string](), map[string][]schema.GroupKind{}
	for run, err := range runs {
		if err != nil {
			break
		}
		name, kind := run.Spec.Source.Name, schema.GroupKind{Group: run.Spec.Source.APIGroup, Kind: run.Spec.Source.Kind}
		if names.Insert(run.Name, name); hasKind && kinds.IsCalled(kind, word) {
			names.Insert(word + "/" + name)
		}
		if !slices.Contains(kindsByName[name], kind) {
			kindsByName[name] = append(kindsByName[name], kind)
		}
	}
	for name, all := range kindsByName {
		if len(all) > 1 {
			names.Insert(qualified(all, name)...)
		}
	}
	return sets.List(names)
}
