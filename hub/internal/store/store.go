// Package store reads MLRuns from the manager's cache, and writes them without losing anything that
// another writer put there.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// ErrStale means that a write was based on an old MLRun. The store now has the current one, so the
// caller should decide again.
var ErrStale = errors.New("the MLRun has changed")

// Store is safe for concurrent use. The MLRuns that it returns are shared, and must not be modified.
type Store struct {
	*watch.Feed[*Cached]
	client client.Client
	live   client.Reader
	writes *prometheus.CounterVec

	// ahead has the MLRuns that are newer here than in the cache, by source and name. Without it, an event that
	// closely follows a write would cause a second, conflicting write.
	mu    sync.Mutex
	ahead map[model.Key]map[string]*v1alpha1.MLRun
}

// The indexes of the cache.
const (
	bySource  = "source"
	byCluster = "cluster"
	byReason  = "reason"
)

// New returns the store of a manager's MLRuns. The feed must come from the watch that Kind returns.
func New(feed *watch.Feed[*Cached], manager cluster.Cluster, metrics prometheus.Registerer) (*Store, error) {
	s := &Store{
		Feed: feed, client: manager.GetClient(), live: manager.GetAPIReader(),
		ahead: map[model.Key]map[string]*v1alpha1.MLRun{},
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_mlrun_writes_total", Help: "Requests that change an MLRun, by verb and result.",
		}, []string{"verb", "result"}),
	}
	if err := feed.AddIndexers(indexers()); err != nil {
		return nil, err
	}
	for _, verb := range []string{"create", "patch", "delete"} {
		s.writes.WithLabelValues(verb, "ok") // So that "none" reads as zero, not as absent.
	}
	return s, metrics.Register(s.writes)
}

func indexers() toolscache.Indexers {
	return toolscache.Indexers{
		bySource:  watch.Index(func(run *Cached) []string { return []string{bucketOf(run.Key)} }),
		byCluster: watch.Index(func(run *Cached) []string { return run.awaited }),
		byReason:  watch.Index(unknownOutcome),
	}
}

// bucketOf returns a source's value in the index bySource. Sources share values, because client-go spends
// 300 bytes on each one, which is half of what a packed run takes.
func bucketOf(source model.Key) string {
	const buckets = 1 << 14
	return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(source.String())) % buckets))
}

func (s *Store) cachedOf(source model.Key) (runs []*v1alpha1.MLRun) {
	for _, cached := range s.Select(bySource, bucketOf(source)) {
		if cached.Key == source {
			runs = append(runs, cached.Run())
		}
	}
	return runs
}

// Run returns the MLRun of that name.
func (s *Store) Run(namespace, name string) (*v1alpha1.MLRun, bool) {
	if cached, found := s.Get(namespace, name); found {
		return cached.Run(), true
	}
	return nil, false
}

// Since returns the names of the runs that went on at a time, or later.
func (s *Store) Since(t time.Time) (names []types.NamespacedName) {
	for _, cached := range s.List() {
		if cached.LastedUntil(t) {
			names = append(names, client.ObjectKeyFromObject(cached))
		}
	}
	return names
}

// FollowChanges calls handle for all that happens to MLRuns after their first list.
func (s *Store) FollowChanges(handle func(watch.Change[*v1alpha1.MLRun])) error {
	_, err := s.Follow(func(change watch.Change[*Cached]) {
		if !change.Witnessed && !change.Gone {
			return
		}
		whole := watch.Change[*v1alpha1.MLRun]{Object: change.Object.Run(), Gone: change.Gone, Witnessed: change.Witnessed}
		if change.Previous != nil {
			whole.Previous = change.Previous.Run()
		}
		handle(whole)
	})
	return err
}

// Awaiting returns the runs with an attempt on a worker that is open, or lacks the worker's identity.
func (s *Store) Awaiting(cluster string) []*Cached { return s.Select(byCluster, cluster) }

func unknownOutcome(cached *Cached) []string {
	if run := cached.Active(); run == nil || run.Status.Reason != v1alpha1.ReasonOutcomeUnknown {
		return nil
	}
	return []string{string(v1alpha1.ReasonOutcomeUnknown)}
}

// WithUnknownOutcome returns the final runs that later evidence may give another phase.
func (s *Store) WithUnknownOutcome() []*Cached {
	return s.Select(byReason, string(v1alpha1.ReasonOutcomeUnknown))
}

// OfSource returns the MLRuns of every job that has had a key, including this process's writes that the cache lacks so far.
func (s *Store) OfSource(ctx context.Context, source model.Key) ([]*v1alpha1.MLRun, error) {
	runs := s.cachedOf(source)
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

// CatchUp asks the API server for a key's runs, and reports whether OfSource has more of them now.
func (s *Store) CatchUp(ctx context.Context, source model.Key) (more bool) {
	var current v1alpha1.MLRunList
	// If this fails, so will the write that follows.
	_ = s.live.List(ctx, &current, client.InNamespace(source.Namespace), client.MatchingLabels{v1alpha1.SourceNameLabel: model.ShortName(source.Name, model.MaxLabelValue)})
	known := slices.Concat(s.cachedOf(source), s.aheadOf(source))
	for i := range current.Items {
		if run := &current.Items[i]; kinds.KeyOf(run) == source && !slices.ContainsFunc(known, func(k *v1alpha1.MLRun) bool { return k.Name == run.Name }) {
			s.remember(run)
			more = true
		}
	}
	return more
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
		if (current.Spec.Source.UID == run.Spec.Source.UID || current.FromReport() || run.FromReport()) && kinds.KeyOf(current) == kinds.KeyOf(run) {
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
	// The status is known, so the answer need not have it. Decoding it took as long as all else that a write needs.
	answer := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "MLRun"}}
	answer.Namespace, answer.Name = run.Namespace, run.Name
	err = s.client.Status().Patch(ctx, answer, client.RawPatch(types.JSONPatchType, patch))
	answer.ManagedFields = nil
	return s.patched(ctx, run, &v1alpha1.MLRun{ObjectMeta: answer.ObjectMeta, Spec: run.Spec, Status: *status}, err)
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

// SetAnnotation sets an annotation even if the run has changed since it was read. Nobody else may write that annotation.
func (s *Store) SetAnnotation(ctx context.Context, run *v1alpha1.MLRun, key, value string) error {
	patched := run.DeepCopy()
	metav1.SetMetaDataAnnotation(&patched.ObjectMeta, key, value)
	_, err := s.patched(ctx, run, patched, s.client.Patch(ctx, patched, client.MergeFrom(run)))
	return err
}

// SetLocal notes that a run is on the manager, if it is unchanged since it was read, and returns the result.
func (s *Store) SetLocal(ctx context.Context, run *v1alpha1.MLRun) (*v1alpha1.MLRun, error) {
	patched := run.DeepCopy()
	patched.Spec.Local = true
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
	err := s.client.Delete(ctx, run.DeepCopy(), client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion})
	if apierrors.IsNotFound(err) { // The cache has yet to hear of an earlier deletion.
		s.writes.WithLabelValues("delete", "conflict").Inc()
		return nil
	} else if err != nil {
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
	source := kinds.KeyOf(run)
	if s.ahead[source] == nil {
		s.ahead[source] = map[string]*v1alpha1.MLRun{}
	}
	// Two controllers write MLRuns, so their results can arrive here out of order.
	if known := s.ahead[source][run.Name]; known == nil || !newer(known, run) {
		s.ahead[source][run.Name] = run
	}
}

func (s *Store) forget(run *v1alpha1.MLRun) { s.NoteCached(kinds.KeyOf(run), run) }

// NoteCached drops this process's own copy of a run, unless that is newer than the given version. OfSource does so
// too, when it finds that the cache has caught up.
func (s *Store) NoteCached(source model.Key, run metav1.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.ahead[source][run.GetName()]; known == nil || newer(known, run) {
		return
	}
	if delete(s.ahead[source], run.GetName()); len(s.ahead[source]) == 0 {
		delete(s.ahead, source)
	}
}

func (s *Store) aheadOf(source model.Key) (runs []*v1alpha1.MLRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range s.ahead[source] {
		runs = append(runs, run)
	}
	// A fixed order keeps the hub's behavior reproducible.
	slices.SortFunc(runs, func(a, b *v1alpha1.MLRun) int { return cmp.Compare(a.Name, b.Name) })
	return runs
}

func newer(a, b metav1.Object) bool {
	return model.OlderVersion(b.GetResourceVersion(), a.GetResourceVersion())
}
