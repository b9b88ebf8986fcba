package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// listTries is how often a plan tries a destination that may recover.
const listTries = 4

const sharedDetail = "SharedRunID: a later attempt owns this run"

// Action is what export would do about a cloud run.
type Action string

// The actions of a plan.
const (
	ActionCreate Action = "Create"
	ActionAdopt  Action = "Adopt"
	ActionClose  Action = "Close"
	// ActionWait means that the workload may yet make the run.
	ActionWait Action = "Wait"
	// ActionSkip means that the attempt gets no run, for the reason given.
	ActionSkip Action = "Skip"
	// ActionOther marks a run of the same job that belongs to no attempt, and is left alone.
	ActionOther Action = "Other"
)

// PlanItem is one line of a plan.
type PlanItem struct {
	Namespace string `json:"namespace"`
	JobSet    string `json:"jobSet"`
	// Kind is the job's kind. The field JobSet has the job's name, whatever its kind.
	Kind  string `json:"kind"`
	MLRun string `json:"mlRun"`
	// Attempt is zero for ActionOther.
	Attempt int32  `json:"attempt,omitempty"`
	Action  Action `json:"action"`
	Project string `json:"project,omitempty"`
	Region  string `json:"region,omitempty"`
	ID      string `json:"id,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Planner lists what export would do. It only reads.
type Planner struct {
	Policy *Policy
	Cloud  *mldiag.Client
	Clock  clock.Clock
	Runs   []*v1alpha1.MLRun
	// NamespaceLabels has each namespace's labels. It is needed only if Policy.NeedsNamespaces is true.
	NamespaceLabels map[string]labels.Set
	// The destination of Manager is searched for other runs too, if its project is allowed. AlsoSearch is always searched.
	Manager    v1alpha1.ClusterIdentity
	AlsoSearch []mldiag.Destination
}

// cloudRuns are the runs of one destination, by the job that they are about.
type cloudRuns map[model.Key][]*mldiag.Run

// Plan returns the items for the destinations that could be read, and an error for each of the rest.
func (p *Planner) Plan(ctx context.Context) ([]PlanItem, error) {
	sources := bySource(p.Runs)
	var subjects []subject
	for _, run := range p.Runs {
		s := subject{policy: p.Policy, run: run, siblings: sources[kinds.KeyOf(run)], namespaceLabels: p.NamespaceLabels[run.Namespace], now: p.Clock.Now()}
		s.confirmedAt = s.now // A plan takes the MLRuns as they stand.
		if p.Policy.selects(run, s.namespaceLabels) || slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Export.Unclosed() }) {
			subjects = append(subjects, s)
		}
	}
	found, err := p.listAll(ctx, subjects, sources)

	var items []PlanItem
	taken := map[mldiag.Name]bool{}
	for _, s := range subjects {
		for i := range s.run.Status.Attempts {
			a := &s.run.Status.Attempts[i]
			taken[storedName(&a.Export)], taken[s.goalFor(a).name] = true, true
			for _, item := range s.planAttempt(a, found) {
				items, taken[mldiag.Name{Destination: mldiag.Destination{Project: item.Project, Region: item.Region}, ID: item.ID}] = append(items, item), true
			}
		}
	}
	for _, s := range subjects {
		items = append(items, s.otherRuns(found, taken)...)
	}
	slices.SortStableFunc(items, func(a, b PlanItem) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.JobSet, b.JobSet), cmp.Compare(a.MLRun, b.MLRun))
	})
	return items, err
}

// listAll lists each destination once, and keeps only the runs of known jobs.
func (p *Planner) listAll(ctx context.Context, subjects []subject, sources map[model.Key][]*v1alpha1.MLRun) (map[mldiag.Destination]cloudRuns, error) {
	if len(subjects) == 0 {
		return nil, nil //nolint:nilnil // No destination has to be read.
	}
	destinations, from := slices.Clone(p.AlsoSearch), p.Clock.Now()
	if home := (mldiag.Destination{Project: p.Manager.Project, Region: mldiag.RegionOf(p.Manager.Location)}); p.Policy.Allows(home) {
		destinations = append(destinations, home)
	}
	for _, s := range subjects {
		if created := s.run.Spec.Source.CreatedAt.Time; created.Before(from) {
			from = created
		}
		for i := range s.run.Status.Attempts {
			if g := s.goalFor(&s.run.Status.Attempts[i]); g.intent != blocked && g.name.Project != "" {
				destinations = append(destinations, g.name.Destination)
			}
		}
	}
	slices.SortFunc(destinations, func(a, b mldiag.Destination) int { return cmp.Compare(a.String(), b.String()) })
	destinations = slices.Compact(destinations)

	var group errgroup.Group
	group.SetLimit(visitsPerDestination)
	listed, errs := make([]cloudRuns, len(destinations)), make([]error, len(destinations))
	for i, in := range destinations {
		group.Go(func() error {
			var failure *mldiag.Error
			if listed[i], failure = p.list(ctx, in, from.Add(-searchOverlap), sources); failure != nil {
				errs[i] = fmt.Errorf("cannot list the runs in %s: %s", in, explain(failure, in).message)
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	found := map[mldiag.Destination]cloudRuns{}
	for i, in := range destinations {
		if errs[i] == nil {
			found[in] = listed[i]
		}
	}
	return found, errors.Join(errs...)
}

func (p *Planner) list(ctx context.Context, in mldiag.Destination, from time.Time, sources map[model.Key][]*v1alpha1.MLRun) (cloudRuns, *mldiag.Error) {
	for try := 1; ; try++ {
		var failure *mldiag.Error
		runs := cloudRuns{}
		for run, err := range p.Cloud.List(ctx, in, from, time.Time{}) {
			if errors.As(err, &failure) {
				break
			}
			w := run.Workload()
			if name := keyOf(w); sources[name] != nil {
				runs[name] = append(runs[name], run)
			}
		}
		if failure == nil || try == listTries || !failure.Cause.Transient() {
			return runs, failure
		}
		select {
		case <-p.Clock.After(max(backoff(try), failure.RetryAfter)):
		case <-ctx.Done():
			return nil, failure
		}
	}
}

func keyOf(w mldiag.Workload) model.Key {
	for _, kind := range kinds.All() {
		if kind.HasRunID && kind.RunsAs.Kind == w.Kind {
			return kind.Key(w.Namespace, w.Name)
		}
	}
	return model.Key{}
}

func (s subject) item(a *v1alpha1.Attempt, action Action, name mldiag.Name, detail string) PlanItem {
	return PlanItem{
		Namespace: s.run.Namespace, JobSet: s.run.Spec.Source.Name, Kind: s.run.Spec.Source.Kind, MLRun: s.run.Name, Attempt: a.Number,
		Action: action, Project: name.Project, Region: name.Region, ID: name.ID, Detail: detail,
	}
}

// planAttempt returns what would be done for an attempt.
func (s subject) planAttempt(a *v1alpha1.Attempt, found map[mldiag.Destination]cloudRuns) (items []PlanItem) {
	g := s.goalFor(a)
	listed, readable := found[g.name.Destination]
	switch {
	case g.intent == blocked:
		return []PlanItem{s.item(a, ActionSkip, g.name, g.problem.reason+": "+g.problem.message)}
	case g.intent == yield:
		return []PlanItem{s.item(a, ActionSkip, g.name, sharedDetail)}
	case g.intent == visit && !readable:
		return []PlanItem{s.item(a, ActionSkip, g.name, "its destination could not be read")}
	case g.intent != visit && !a.Export.Unclosed():
		return nil
	}

	runs := listed[kinds.KeyOf(s.run)]
	candidates := s.lineUp(a, g.name.Destination, runs)
	if g.intent == visit {
		items, g.name = s.planVisit(a, g, runs, candidates)
	}
	for _, id := range candidates.activeBesides(g.name.ID) {
		when := "when the attempt ends"
		if g.outcome != "" {
			when = fmt.Sprintf("as %s (%s)", s.closed(a, withID(runs, id), g.outcome).Phase(), g.outcome)
		}
		items = append(items, s.item(a, ActionClose, mldiag.Name{Destination: g.name.Destination, ID: id}, when+", without linking it"))
	}
	return items
}

func withID(runs []*mldiag.Run, id string) *mldiag.Run {
	if i := slices.IndexFunc(runs, func(run *mldiag.Run) bool { return run.ID() == id }); i >= 0 {
		return runs[i]
	}
	return nil
}

// planVisit returns what would be done about the run that the attempt links, and that run's name.
func (s subject) planVisit(a *v1alpha1.Attempt, g goal, runs []*mldiag.Run, candidates lineup) (items []PlanItem, name mldiag.Name) {
	add := func(action Action, detail string) { items = append(items, s.item(a, action, g.name, detail)) }
	run, taken := withID(runs, g.name.ID), seenToExist(&a.Export)
	if run == nil && !taken || g.outcome != "" && outranked(a, run, candidates) {
		run, taken = withID(runs, candidates.chosen), false
	}
	switch {
	case run != nil && g.outcome != "" && s.passedOn(a, g.name.Destination, run):
		g.name.ID, run = run.ID(), nil
		add(ActionSkip, sharedDetail)
	case run != nil && !taken:
		g.name.ID = run.ID()
		add(ActionAdopt, describe(run))
	case run != nil:
	case taken:
		add(ActionSkip, "the run has been deleted")
	case candidates.unconfirmed:
		add(ActionWait, "a run fits, but a later copy may have made it")
	case candidates.undecided(a):
		g.name.ID = ""
		add(ActionSkip, reasonAmbiguous+": "+candidates.ambiguity().message)
	case g.create:
		run = s.newRun(a)
		add(ActionCreate, fmt.Sprintf("named %q, in group %q", run.DisplayName(), run.RunGroup()))
	case a.CreatedAt == nil:
		add(ActionSkip, "TimestampUnknown: the hub did not see the copy, and no single run fits")
	case g.giveUp:
		add(ActionSkip, "the workload made no run")
	default:
		if at, creatable := s.createAt(a, g.name); creatable {
			add(ActionCreate, fmt.Sprintf("at %s, unless the workload has by then", at.UTC().Format(time.RFC3339)))
		} else {
			add(ActionWait, "the workload has made no run yet")
		}
	}
	if run != nil && g.outcome != "" && !a.Export.Frozen {
		if closed := s.closed(a, run, g.outcome); closed != nil {
			add(ActionClose, fmt.Sprintf("as %s (%s)", closed.Phase(), g.outcome))
		}
	}
	return items, g.name
}

// otherRuns returns the runs about this incarnation of the job that no attempt takes. They are
// dated by the service's clock, since a launch script's time precedes the job.
func (s subject) otherRuns(found map[mldiag.Destination]cloudRuns, taken map[mldiag.Name]bool) (items []PlanItem) {
	created := s.run.Spec.Source.CreatedAt.Time
	for in, listed := range found {
		for _, run := range listed[kinds.KeyOf(s.run)] {
			name, began := mldiag.Name{Destination: in, ID: run.ID()}, run.CreatedAt()
			ofLater := slices.ContainsFunc(s.siblings, func(later *v1alpha1.MLRun) bool {
				return later.Spec.Source.CreatedAt.After(created) && !began.Before(later.Spec.Source.CreatedAt.Time)
			})
			if !taken[name] && !began.Before(created) && !ofLater {
				items = append(items, s.item(&v1alpha1.Attempt{}, ActionOther, name, fmt.Sprintf("%s, for cluster %q", describe(run), run.Workload().Cluster.Name)))
			}
		}
	}
	slices.SortFunc(items, func(a, b PlanItem) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Region, b.Region), cmp.Compare(a.ID, b.ID))
	})
	return items
}

func describe(run *mldiag.Run) string {
	return fmt.Sprintf("%s, made by %s", run.Phase(), cmp.Or(run.Labels()[creatorLabel], "an unknown producer"))
}
