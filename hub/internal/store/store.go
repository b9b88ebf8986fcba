// Package store reads MLRuns from the manager's cache, and writes them without losing anything that
// another writer put there.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

// ErrStale means that a write was based on an old MLRun. The store now has the current one, so the
// caller should decide again.
var ErrStale = errors.New("the MLRun has changed")

// Store is safe for concurrent use. The MLRuns that it returns are shared, and must not be modified.
type Store struct {
	*observe.Feed[*v1alpha1.MLRun]
	client    client.Client
	live      client.Reader
	bySource  func(string) []*v1alpha1.MLRun
	byCluster func(string) []*v1alpha1.MLRun
	writes    *prometheus.CounterVec

	// ahead has the MLRuns that are newer here than in the cache, by source and name. Without it,
	// an event that follows a write closely would cost a second, conflicting one.
	mu    sync.Mutex
	ahead map[types.NamespacedName]map[string]*v1alpha1.MLRun
}

// New returns the store of a manager's MLRuns.
func New(ctx context.Context, manager cluster.Cluster, metrics prometheus.Registerer) (*Store, error) {
	feed, err := observe.Open[*v1alpha1.MLRun](ctx, manager.GetCache(), &v1alpha1.MLRun{})
	if err != nil {
		return nil, err
	}
	s := &Store{
		Feed: feed, client: manager.GetClient(), live: manager.GetAPIReader(),
		ahead: map[types.NamespacedName]map[string]*v1alpha1.MLRun{},
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_mlrun_writes_total", Help: "Requests that change an MLRun, by verb and result.",
		}, []string{"verb", "result"}),
	}
	if s.bySource, err = feed.Index("source", func(run *v1alpha1.MLRun) []string { return []string{SourceOf(run).String()} }); err != nil {
		return nil, err
	}
	if s.byCluster, err = feed.Index("cluster", awaitedClusters); err != nil {
		return nil, err
	}
	for _, verb := range []string{"create", "patch", "delete"} {
		s.writes.WithLabelValues(verb, "ok") // So that "none" reads as zero, not as absent.
	}
	return s, metrics.Register(s.writes)
}

// SourceOf returns the name of a run's JobSet.
func SourceOf(run *v1alpha1.MLRun) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Spec.Source.Name}
}

func awaitedClusters(run *v1alpha1.MLRun) (clusters []string) {
	for _, attempt := range run.Status.Attempts {
		if attempt.Cluster != "" && (attempt.Open() || !attempt.Identity.Known()) {
			clusters = append(clusters, attempt.Cluster)
		}
	}
	return clusters
}

// Awaiting returns the runs with an attempt on a worker that is open, or lacks the worker's identity.
func (s *Store) Awaiting(cluster string) []*v1alpha1.MLRun { return s.byCluster(cluster) }

// OfSource returns the runs of every incarnation of a JobSet name, with this process's own writes.
func (s *Store) OfSource(ctx context.Context, source types.NamespacedName) ([]*v1alpha1.MLRun, error) {
	runs := s.bySource(source.String())
	for _, known := range s.aheadOf(source) {
		i := slices.IndexFunc(runs, func(run *v1alpha1.MLRun) bool { return run.Name == known.Name })
		switch {
		case i < 0: // Not in the cache yet, or not any more.
			current, err := s.refresh(ctx, known)
			if client.IgnoreNotFound(err) != nil {
				return nil, err
			} else if err == nil {
				runs = append(runs, current)
			}
		case newer(known, runs[i]):
			runs[i] = known
		default:
			s.forget(runs[i])
		}
	}
	return runs, nil
}

// Create stores a new run, which has no status yet, and returns it.
func (s *Store) Create(ctx context.Context, run *v1alpha1.MLRun) (*v1alpha1.MLRun, error) {
	created := run.DeepCopy()
	err := s.count("create", s.client.Create(ctx, created))
	if apierrors.IsAlreadyExists(err) {
		current, readErr := s.refresh(ctx, run)
		if readErr != nil {
			return nil, readErr
		}
		if current.Spec.Source.UID == run.Spec.Source.UID && SourceOf(current) == SourceOf(run) {
			return nil, ErrStale
		}
		s.forget(current)
	}
	if err != nil {
		return nil, fmt.Errorf("creating MLRun %s: %w", run.Name, err)
	}
	s.remember(created)
	return created, nil
}

// SetStatus changes the fields of a run's status that differ from status, if the run is unchanged
// since it was read, and returns the result.
func (s *Store) SetStatus(ctx context.Context, run *v1alpha1.MLRun, status *v1alpha1.MLRunStatus) (*v1alpha1.MLRun, error) {
	patch, err := statusPatch(run, status)
	if err != nil {
		return nil, err
	}
	patched := &v1alpha1.MLRun{}
	patched.Namespace, patched.Name = run.Namespace, run.Name
	return s.patched(ctx, run, patched, s.client.Status().Patch(ctx, patched, client.RawPatch(types.JSONPatchType, patch)))
}

// SetFinalizer adds or removes a finalizer, if the run is unchanged since it was read, and returns
// the result.
func (s *Store) SetFinalizer(ctx context.Context, run *v1alpha1.MLRun, finalizer string, present bool) (*v1alpha1.MLRun, error) {
	change, patched := controllerutil.RemoveFinalizer, run.DeepCopy()
	if present {
		change = controllerutil.AddFinalizer
	}
	if !change(patched, finalizer) {
		return run, nil
	}
	return s.patched(ctx, run, patched, s.client.Patch(ctx, patched, client.MergeFromWithOptions(run, client.MergeFromWithOptimisticLock{})))
}

func (s *Store) patched(ctx context.Context, run, patched *v1alpha1.MLRun, err error) (*v1alpha1.MLRun, error) {
	if err != nil {
		err = s.explain(ctx, run, err)
	}
	if s.count("patch", err) != nil {
		return nil, fmt.Errorf("updating MLRun %s: %w", run.Name, err)
	}
	s.remember(patched)
	return patched, nil
}

// Delete removes a run, if it is unchanged since it was read.
func (s *Store) Delete(ctx context.Context, run *v1alpha1.MLRun) error {
	err := client.IgnoreNotFound(s.client.Delete(ctx, run.DeepCopy(), client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion}))
	if err != nil {
		err = s.explain(ctx, run, err)
	}
	if s.count("delete", err) != nil {
		return fmt.Errorf("deleting MLRun %s: %w", run.Name, err)
	}
	return nil
}

// explain turns a refusal into ErrStale if the run has changed. A JSON patch that no longer fits is
// refused as invalid, before its resourceVersion is looked at.
func (s *Store) explain(ctx context.Context, run *v1alpha1.MLRun, refusal error) error {
	if apierrors.IsConflict(refusal) || apierrors.IsInvalid(refusal) {
		if current, err := s.refresh(ctx, run); err == nil && current.ResourceVersion != run.ResourceVersion {
			return ErrStale
		}
	}
	return refusal
}

func (s *Store) count(verb string, err error) error {
	result := "ok"
	if errors.Is(err, ErrStale) || apierrors.IsAlreadyExists(err) {
		result = "conflict"
	} else if err != nil {
		result = "error"
	}
	s.writes.WithLabelValues(verb, result).Inc()
	return err
}

func (s *Store) refresh(ctx context.Context, run *v1alpha1.MLRun) (*v1alpha1.MLRun, error) {
	current := &v1alpha1.MLRun{}
	if err := s.live.Get(ctx, client.ObjectKeyFromObject(run), current); err != nil {
		if apierrors.IsNotFound(err) {
			s.forget(run)
		}
		return nil, fmt.Errorf("reading MLRun %s: %w", run.Name, err)
	}
	s.remember(current)
	return current, nil
}

func (s *Store) remember(run *v1alpha1.MLRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	source := SourceOf(run)
	if s.ahead[source] == nil {
		s.ahead[source] = map[string]*v1alpha1.MLRun{}
	}
	if known := s.ahead[source][run.Name]; known == nil || !newer(known, run) { // Two controllers write.
		s.ahead[source][run.Name] = run
	}
}

// forget drops what is known of a run, unless that is newer than run.
func (s *Store) forget(run *v1alpha1.MLRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	source := SourceOf(run)
	if known := s.ahead[source][run.Name]; known == nil || newer(known, run) {
		return
	}
	if delete(s.ahead[source], run.Name); len(s.ahead[source]) == 0 {
		delete(s.ahead, source)
	}
}

func (s *Store) aheadOf(source types.NamespacedName) (runs []*v1alpha1.MLRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range s.ahead[source] {
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b *v1alpha1.MLRun) int { return cmp.Compare(a.Name, b.Name) }) // So that a history replays alike.
	return runs
}

func newer(a, b *v1alpha1.MLRun) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order > 0
}
