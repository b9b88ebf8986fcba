package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/cmd/runhub/internal/jobs"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// Member is one job of a sweep.
type Member struct {
	// Name identifies the job or its run, in a form that Find takes.
	Name string
	// Run is nil if the job has none yet.
	Run *v1alpha1.MLRun
}

// Sweep returns the jobs that the filter's labels select, sorted by name. If several jobs have had the same name, only the
// latest counts. filed has runs from the history, which stand in for runs that no longer have an MLRun.
func (c *Client) Sweep(ctx context.Context, filter Filter, filed []*v1alpha1.MLRun) ([]Member, error) {
	// The jobs are read first, so that none can get its run, and be deleted, between the two lists.
	submitted, err := c.submitted(ctx, filter)
	if err != nil {
		return nil, err
	}
	runs := slices.Clone(filed)
	for run, err := range c.Runs(ctx, filter) {
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	members := map[model.Key]Member{}
	for _, run := range runs {
		if key := kinds.KeyOf(run); members[key].Run == nil || members[key].Name == run.Name || byAge(run, members[key].Run) > 0 {
			members[key] = Member{run.Name, run}
		}
	}
	for _, job := range submitted {
		if run := members[job.Key()].Run; run == nil || run.Spec.Source.UID != job.UID {
			members[job.Key()] = Member{Name: strings.ToLower(job.Kind.String()) + "/" + job.Name}
		}
	}
	return slices.SortedFunc(maps.Values(members), func(a, b Member) int { return cmp.Compare(a.Name, b.Name) }), nil
}

// submitted returns the selected jobs that get a run, of the kinds that the user may list.
func (c *Client) submitted(ctx context.Context, filter Filter) (found []*model.Job, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, kind := range kinds.All() {
		some, _, err := jobs.Reader{Client: c.sources, Kind: kind, Namespace: filter.Namespace}.List(ctx, metav1.ListOptions{LabelSelector: filter.Labels.String()})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return nil, c.explainServer(err)
		}
		found = append(found, slices.DeleteFunc(some, func(job *model.Job) bool {
			_, isChild := kinds.Lookup(job.Controller.Kind)
			return isChild || job.Origin != "" || job.ManagedBy == model.ManagedByOther || job.Queue == "" && !kind.AlwaysRecorded
		})...)
	}
	return found, nil
}
