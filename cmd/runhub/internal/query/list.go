package query

import (
	"context"
	"errors"
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// pageSize is kubectl's. A page is all that is held in memory.
const pageSize = 500

// Phases returns the phases that this release knows, in the order of a run's life.
func Phases() []v1alpha1.Phase {
	return []v1alpha1.Phase{
		v1alpha1.PhaseQueued, v1alpha1.PhaseDispatching, v1alpha1.PhaseStarting, v1alpha1.PhaseRunning, v1alpha1.PhaseRequeued,
		v1alpha1.PhaseSuspended, v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed, v1alpha1.PhaseCancelled,
	}
}

// Filter selects runs. Its zero value selects all.
type Filter struct {
	// Namespace is empty for all.
	Namespace string
	// Name is an MLRun's.
	Name string
	// Labels are matched against the job's labels and the MLRun's own.
	Labels labels.Selector
	Phases []v1alpha1.Phase
	// Cluster is the canonical attempt's.
	Cluster string

	sourceLabel string
}

// Narrows reports whether the filter leaves out any run of its namespace.
func (f Filter) Narrows() bool {
	return f.Labels != nil && !f.Labels.Empty() || f.Phases != nil || f.Cluster != "" || f.Name != ""
}

func (f Filter) matches(run *v1alpha1.MLRun) bool {
	return (f.Phases == nil || slices.Contains(f.Phases, run.Status.Phase)) &&
		(f.Cluster == "" || run.Status.Cluster == f.Cluster) &&
		(f.Labels == nil || f.Labels.Matches(labels.Merge(run.Status.Labels, run.Labels)))
}

// scope is the part of the filter that no run can enter or leave.
func (f Filter) scope() *client.ListOptions {
	options := &client.ListOptions{Namespace: f.Namespace}
	if f.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", f.Name)
	}
	if f.sourceLabel != "" {
		options.LabelSelector = labels.SelectorFromSet(labels.Set{v1alpha1.SourceNameLabel: f.sourceLabel})
	}
	return options
}

// shortcuts let the server leave out runs that would not match anyway.
func (f Filter) shortcuts() (terms []fields.Selector) {
	if f.Cluster != "" {
		terms = append(terms, fields.OneTermEqualSelector("status.cluster", f.Cluster))
	}
	for _, phase := range Phases() {
		if f.Phases != nil && !slices.Contains(f.Phases, phase) {
			terms = append(terms, fields.OneTermNotEqualSelector("status.phase", string(phase)))
		}
	}
	return terms
}

// Pages yields the matching runs a page at a time, by namespace and name. A page can be empty.
func (c *Client) Pages(ctx context.Context, filter Filter) iter.Seq2[*v1alpha1.MLRunList, error] {
	return func(yield func(*v1alpha1.MLRunList, error) bool) {
		options := filter.scope()
		options.Limit = pageSize
		shortcuts := filter.shortcuts()
		if filter.Name == "" && shortcuts != nil {
			options.FieldSelector = fields.AndSelectors(shortcuts...)
		}
		for {
			page := &v1alpha1.MLRunList{}
			err := c.list(ctx, page, options)
			if apierrors.IsBadRequest(err) && filter.Name == "" && options.FieldSelector != nil {
				options.FieldSelector = nil // Before 1.31, a CRD has no selectable fields.
				continue
			}
			// A reader that pauses, as a pager does, outlasts the list's snapshot. The server offers a way on.
			if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) && expired.Status().Continue != "" {
				options.Continue = expired.Status().Continue
				continue
			}
			if err != nil {
				yield(nil, c.explain(err, filter.Namespace))
				return
			}
			options.Continue = page.Continue
			page.Items = slices.DeleteFunc(page.Items, func(run v1alpha1.MLRun) bool { return !filter.matches(&run) })
			for i := range page.Items {
				tidy(&page.Items[i])
			}
			if !yield(page, nil) || options.Continue == "" {
				return
			}
		}
	}
}

// Runs is like Pages, a run at a time.
func (c *Client) Runs(ctx context.Context, filter Filter) iter.Seq2[*v1alpha1.MLRun, error] {
	return func(yield func(*v1alpha1.MLRun, error) bool) {
		for page, err := range c.Pages(ctx, filter) {
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
		}
	}
}

// tidy makes a run print as kubectl would show it.
func tidy(run *v1alpha1.MLRun) {
	run.APIVersion, run.Kind, run.ManagedFields = v1alpha1.APIVersion, "MLRun", nil
}
