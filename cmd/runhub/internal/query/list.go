package query

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
)

// pageSize is the same as kubectl's. Only one page is held in memory at a time.
const pageSize = 500

// Filter selects runs.
type Filter = api.Filter

// scopeOf returns list options for the parts of the filter that never change for a run: its namespace, its name and its job.
func scopeOf(f Filter) *client.ListOptions {
	options := &client.ListOptions{Namespace: f.Namespace}
	if f.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", f.Name)
	}
	if _, isPrefix := api.JobPrefix(f.Job); f.Job != "" && !isPrefix { // A label selector cannot match a prefix.
		options.LabelSelector = labels.SelectorFromSet(labels.Set{v1alpha1.SourceNameLabel: model.ShortName(f.Job, model.MaxLabelValue)})
	}
	return options
}

// shortcutsOf returns field selectors that let the server leave out runs which would not match anyway.
func shortcutsOf(f Filter) (terms []fields.Selector) {
	if f.Cluster != "" {
		terms = append(terms, fields.OneTermEqualSelector("status.cluster", f.Cluster))
	}
	for _, phase := range api.Phases() {
		if f.Phases != nil && !slices.Contains(f.Phases, phase) {
			terms = append(terms, fields.OneTermNotEqualSelector("status.phase", string(phase)))
		}
	}
	return terms
}

// Pages yields the matching runs a page at a time, by namespace and name. A page can be empty.
func (c *Client) Pages(ctx context.Context, filter Filter) iter.Seq2[*v1alpha1.MLRunList, error] {
	return func(yield func(*v1alpha1.MLRunList, error) bool) {
		options := scopeOf(filter)
		options.Limit = pageSize
		shortcuts := shortcutsOf(filter)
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
			// A slow reader, such as a pager, can outlast the list's snapshot. The error then has a token with which
			// to continue.
			if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) && expired.Status().Continue != "" {
				options.Continue = expired.Status().Continue
				continue
			}
			if err != nil {
				yield(nil, c.explain(err, filter.Namespace))
				return
			}
			options.Continue = page.Continue
			page.Items = slices.DeleteFunc(page.Items, func(run v1alpha1.MLRun) bool { return !filter.Matches(&run) })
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

// LabelKeys returns the keys of the labels on the first page of MLRuns that has any, sorted. It serves as a hint, so
// it reads no further, and returns none if it fails.
func (c *Client) LabelKeys(ctx context.Context, filter Filter) []string {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	keys := sets.New[string]()
	for page, err := range c.Pages(ctx, filter) {
		for i := 0; err == nil && i < len(page.Items); i++ {
			keys.Insert(slices.Collect(maps.Keys(filter.LastLabels(&page.Items[i])))...)
		}
		if len(keys) > 0 {
			break
		}
	}
	return sets.List(keys)
}

// tidy makes a run print as kubectl would show it.
func tidy(run *v1alpha1.MLRun) {
	run.APIVersion, run.Kind, run.ManagedFields = v1alpha1.APIVersion, "MLRun", nil
}
