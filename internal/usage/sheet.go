package usage

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// Sheet is all that a report needs of one run. The history stores the sheet of each settled run, since a
// sheet is read many times faster than a run. So a change to this type needs a migration.
type Sheet struct {
	Namespace, Name, Job string
	Kind                 schema.GroupKind
	User, Queue, Outcome string
	// Sizeless is true if nothing tells what resources the run held.
	Sizeless bool
	// SubmittedAt is zero if it is unknown, and StartedAt if there was no first start.
	SubmittedAt, StartedAt time.Time
	// Payers divide the run's time at each change of its labels, oldest first.
	Payers   []Payer
	Attempts []Place
	model.Books
}

// Payer is a span in which a run's labels did not change.
type Payer struct {
	model.Span
	Labels labels.Set
}

// Place is where an attempt was.
type Place struct {
	Cluster string
	Copy    types.UID
}

// SheetOf returns a run's sheet, up to now.
func SheetOf(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) *Sheet {
	status := &run.Status
	s := &Sheet{
		Namespace: run.Namespace, Name: run.Name, Job: run.Spec.Source.Name, Kind: kinds.Of(run).GroupKind(), User: status.User, Queue: status.Queue,
		Outcome: outcomeOf(status), Sizeless: run.FromReport() && status.PodSets == nil, Books: model.BooksOf(run, now, seenUntil),
	}
	if s.Kind.Kind = run.Spec.Source.Kind; !run.FromReport() && len(status.Attempts) > 0 {
		s.SubmittedAt, s.StartedAt = run.Spec.Source.CreatedAt.Time, model.TimeOf(status.Attempts[0].StartedAt)
	}
	var changes []time.Time
	for _, change := range status.LabelChanges {
		changes = append(changes, change.At.Time)
	}
	for _, span := range (model.Spans{model.Extent(run)}).SplitAt(changes) {
		s.Payers = append(s.Payers, Payer{Span: span, Labels: labels.Merge(run.Labels, model.LabelsAt(status, span.From))})
	}
	for i := range status.Attempts {
		s.Attempts = append(s.Attempts, placeOf(run, &status.Attempts[i]))
	}
	return s
}

func placeOf(run *v1alpha1.MLRun, a *v1alpha1.Attempt) Place {
	if run.Spec.Local {
		return Place{Cluster: manager, Copy: a.UID}
	}
	return Place{Cluster: cmp.Or(a.Cluster, Unknown), Copy: a.UID}
}

// SettledSheetOf returns a run's final sheet, or nil if its figures can still change with time, or depend on the window.
func SettledSheetOf(run *v1alpha1.MLRun) *Sheet {
	if !run.Status.Settled() {
		return nil
	}
	end := model.Extent(run).To
	if s := SheetOf(run, end, func(string) time.Time { return end }); s.Fixed() {
		return s
	}
	return nil
}

// HadLabels reports whether a selector matches the run's labels at some time in a window, either end of which may be zero.
func (s *Sheet) HadLabels(selector labels.Selector, window model.Span) bool {
	return slices.ContainsFunc(s.Payers, func(p Payer) bool {
		return !p.To.Before(window.From) && (window.To.IsZero() || p.From.Before(window.To)) && selector.Matches(p.Labels)
	})
}

func (s *Sheet) clusterOf(entry *model.Entry) string {
	switch {
	case entry.Activity == model.Waiting:
		return None
	case entry.Attempt >= 0:
		return s.Attempts[entry.Attempt].Cluster
	case len(s.Attempts) > 0 && s.Attempts[0].Cluster == manager:
		return manager
	}
	return Unknown
}

func (s *Sheet) queueOf(payer labels.Set) string {
	return cmp.Or(payer[constants.QueueLabel], s.Queue)
}

// wait returns the seconds from the run's submission to its first start.
func (s *Sheet) wait() float64 { return max(0, s.StartedAt.Sub(s.SubmittedAt).Seconds()) }

func (s *Sheet) valueOf(key Key, payer labels.Set) string {
	switch key {
	case ByNamespace:
		return s.Namespace
	case ByUser:
		return cmp.Or(s.User, Unknown)
	case ByKind:
		return s.Kind.Kind
	case ByOutcome:
		return s.Outcome
	case ByQueue:
		if queue := s.queueOf(payer); queue != "" {
			return s.Namespace + "/" + queue // A LocalQueue is namespaced.
		}
	default:
		if name, isLabel := key.label(); isLabel {
			return payer[name]
		}
	}
	return ""
}

func outcomeOf(status *v1alpha1.MLRunStatus) string {
	switch {
	case !status.Phase.Final():
		return live
	case !status.OutcomeKnown():
		return Unknown
	}
	return string(status.Phase)
}
