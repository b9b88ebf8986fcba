package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/cmd/runhub/internal/jobs"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// ErrNoRun is wrapped in the error for a name that has no run, or none yet.
var ErrNoRun = errors.New("no run")

// Find returns the MLRun of that name, or else the latest run of the job that NAME or KIND/NAME means.
func (c *Client) Find(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error) {
	run, _, err := c.find(ctx, namespace, name, nil)
	return run, err
}

// Overshadowed returns KIND/NAME for each other kind that has a later run with the same job name as this run.
func (c *Client) Overshadowed(ctx context.Context, run *v1alpha1.MLRun) []string {
	var others []schema.GroupKind
	source := run.Spec.Source
	for other, err := range c.Runs(ctx, Filter{Namespace: run.Namespace, Job: source.Name}) {
		if err != nil {
			break
		} else if kind := kinds.Of(other); kind.RunsAs != kinds.Of(run).RunsAs && byAge(other, run) > 0 {
			others = append(others, kind.GroupKind())
		}
	}
	return qualified(others, source.Name)
}

// find is like Find, and also returns the jobs that the name means. If those jobs are gone, it uses the ones from an
// earlier call, so that a job which never got a run is not mistaken for an older job of the same name.
func (c *Client) find(ctx context.Context, namespace, name string, earlier []*model.Job) (*v1alpha1.MLRun, []*model.Job, error) {
	t, err := parseTarget(name)
	if err != nil {
		return nil, earlier, err
	}
	if t.kind == "" {
		for run, err := range c.Runs(ctx, Filter{Namespace: namespace, Name: t.name}) {
			return run, earlier, err
		}
	}
	var runs []*v1alpha1.MLRun
	for run, err := range c.Runs(ctx, Filter{Namespace: namespace, Job: t.name}) {
		if err != nil {
			return nil, earlier, err
		}
		runs = append(runs, run)
	}
	existing, err := c.existing(ctx, namespace, t, runs)
	if err != nil {
		return nil, earlier, err
	}
	gone := slices.DeleteFunc(slices.Clone(earlier), func(job *model.Job) bool {
		return slices.ContainsFunc(existing, func(successor *model.Job) bool { return successor.RunsAs == job.RunsAs })
	})
	run, submitted, err := t.choose(runs, append(existing, gone...))
	switch {
	case run != nil || err != nil:
		return run, submitted, err
	case submitted != nil && submitted[0].Queue == "" && !kinds.For(submitted[0].Kind).AlwaysRecorded:
		return nil, submitted, notQueued(submitted[0])
	case submitted != nil:
		return nil, submitted, fmt.Errorf("%s %s has %w yet; if that lasts, check that a hub is running, that this is its manager, and that Kueue manages the job",
			submitted[0].Kind.Kind, t.name, ErrNoRun)
	case len(runs) > 0:
		return nil, nil, fmt.Errorf("%w or job is named %s in namespace %s, but there is %s/%s", ErrNoRun, t, namespace, strings.ToLower(runs[0].Spec.Source.Kind), t.name)
	case len(existing) > 0 && t.allows(existing[0].Kind):
		return nil, nil, notQueued(existing[0])
	}
	return nil, nil, &UnknownNameError{namespace, t}
}

func notQueued(job *model.Job) error {
	return fmt.Errorf("%s %s has %w; it gets one only if Kueue manages it, and it has no label kueue.x-k8s.io/queue-name", job.Kind.Kind, job.Name, ErrNoRun)
}

// existing returns the jobs of the target's name that the user may see, of the kinds that it can mean.
func (c *Client) existing(ctx context.Context, namespace string, t target, runs []*v1alpha1.MLRun) (found []*model.Job, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	preferred, others := t.kindsToRead(runs)
	for _, batch := range [][]kinds.Kind{preferred, others} {
		for _, kind := range batch {
			some, err := named(ctx, jobs.Reader{Client: c.sources, Kind: kind, Namespace: namespace}, t.name)
			if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
				return nil, c.explainServer(err)
			}
			// A child, such as a RayJob's Job, may have its owner's name and has no run.
			found = append(found, slices.DeleteFunc(some, func(job *model.Job) bool {
				owner, adapted := kinds.Lookup(job.Controller.Kind)
				return adapted && !owner.Parent
			})...)
		}
		if len(found) > 0 || slices.ContainsFunc(runs, func(run *v1alpha1.MLRun) bool { return t.kind == "" && t.prefers(kinds.Of(run).GroupKind()) }) {
			break
		}
	}
	return found, nil
}

// named returns the jobs of one name. Workloads cannot be selected by their job's name, so it lists them.
func named(ctx context.Context, reader jobs.Reader, name string) ([]*model.Job, error) {
	if reader.Kind.FromWorkloads {
		all, _, err := reader.List(ctx, metav1.ListOptions{})
		return slices.DeleteFunc(all, func(job *model.Job) bool { return job.Name != name || !kinds.For(job.Kind).FromWorkloads }), err
	}
	job, err := reader.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return []*model.Job{job}, nil
}
