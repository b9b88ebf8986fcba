package query

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// retryInterval is the pause after a broken watch, and between two looks for a run that is awaited.
const retryInterval = time.Second

// EventKind is what an Event tells.
type EventKind int

const (
	// Changed means that Run exists, and is new to the follower or differs from what it was told.
	Changed EventKind = iota
	// Left means that Run has changed, and no longer matches the filter.
	Left
	// Deleted means that Run is gone. If the watch missed the deletion, Run has only its namespace, name and UID.
	Deleted
	// Synced means that the follower has been told all that exists. It comes again after an interruption.
	Synced
	// Interrupted means that the manager cannot be read just now, because of Err. Follow keeps trying.
	Interrupted
)

// Event is one step of Follow.
type Event struct {
	Kind EventKind
	Run  *v1alpha1.MLRun
	Err  error
}

// Follow tells handle of the matching runs, and then of each change, until handle returns false,
// ctx ends, or the manager refuses for good. It remembers a name and a version for each run.
func (c *Client) Follow(ctx context.Context, filter Filter, handle func(Event) bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f := &follower{Client: c, filter: filter, told: map[types.UID]told{}}
	done := false
	f.tell = func(event Event) {
		if done = done || !handle(event); done {
			stop()
		}
	}
	for {
		err := f.listAndWatch(ctx)
		switch {
		case done:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && !IsPassing(err):
			return err
		case err != nil && !f.interrupted:
			f.interrupted = true
			f.tell(Event{Kind: Interrupted, Err: err})
		}
		c.Pause(ctx)
	}
}

// Pause waits until it is worth asking the manager again, or ctx ends.
func (c *Client) Pause(ctx context.Context) {
	timer := c.Clock.NewTimer(retryInterval)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-ctx.Done():
	}
}

type told struct{ namespace, name, version string }

type follower struct {
	*Client
	filter Filter
	tell   func(Event)
	told   map[types.UID]told
	// version is the resource version from which the watch resumes. It is empty when a list is due.
	version     string
	interrupted bool
}

func (f *follower) listAndWatch(ctx context.Context) error {
	if f.version == "" {
		if err := f.relist(ctx); err != nil {
			return err
		}
	} else if err := f.probe(ctx); err != nil {
		return err
	}
	options := scopeOf(f.filter)
	options.Raw = &metav1.ListOptions{ResourceVersion: f.version, AllowWatchBookmarks: true}
	watcher, err := f.manager.Watch(ctx, &v1alpha1.MLRunList{}, options)
	if err != nil {
		return f.broken(err)
	}
	defer watcher.Stop()
	if f.interrupted {
		f.synced()
	}
	for event := range watcher.ResultChan() {
		run, ok := event.Object.(*v1alpha1.MLRun)
		if !ok {
			return f.broken(apierrors.FromObject(event.Object))
		}
		f.version = run.ResourceVersion
		tidy(run)
		switch {
		case event.Type == watch.Bookmark:
		case event.Type == watch.Deleted:
			f.drop(Deleted, run)
		case f.filter.Matches(run):
			f.note(run)
		default:
			f.drop(Left, run)
		}
	}
	return nil
}

// probe checks that the manager answers, since client-go reports a dropped connection as a watch that simply ends.
func (f *follower) probe(ctx context.Context) error {
	options := scopeOf(f.filter)
	options.Limit = 1
	if err := f.list(ctx, &v1alpha1.MLRunList{}, options); err != nil {
		return f.explain(err, f.filter.Namespace)
	}
	return nil
}

// outdated reports whether a watch cannot go on from its version.
func outdated(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

func (f *follower) broken(err error) error {
	if outdated(err) {
		f.version = ""
		return nil
	}
	return f.explain(err, f.filter.Namespace)
}

func (f *follower) relist(ctx context.Context) error {
	listed, version := map[types.UID]bool{}, ""
	for page, err := range f.Pages(ctx, f.filter) {
		if err != nil {
			return err
		}
		if version == "" {
			version = page.ResourceVersion
		}
		for i := range page.Items {
			listed[page.Items[i].UID] = true
			f.note(&page.Items[i])
		}
	}
	for uid, was := range f.told {
		if !listed[uid] {
			if err := f.dropUnlisted(ctx, &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Namespace: was.namespace, Name: was.name, UID: uid}}); err != nil {
				return err
			}
		}
	}
	f.version = version
	f.synced()
	return nil
}

// dropUnlisted reports a known run that a new list lacks: as Left if it only stopped matching the filter, or else as Deleted.
func (f *follower) dropUnlisted(ctx context.Context, known *v1alpha1.MLRun) error {
	current := &v1alpha1.MLRun{}
	if f.filter.Narrows() {
		if err := f.get(ctx, client.ObjectKeyFromObject(known), current); client.IgnoreNotFound(err) != nil {
			return f.explain(err, f.filter.Namespace)
		}
	}
	if tidy(current); current.UID == known.UID {
		f.drop(Left, current)
	} else {
		f.drop(Deleted, known)
	}
	return nil
}

func (f *follower) synced() {
	f.interrupted = false
	f.tell(Event{Kind: Synced})
}

func (f *follower) note(run *v1alpha1.MLRun) {
	if f.told[run.UID].version != run.ResourceVersion {
		f.told[run.UID] = told{run.Namespace, run.Name, run.ResourceVersion}
		f.tell(Event{Kind: Changed, Run: run})
	}
}

func (f *follower) drop(kind EventKind, run *v1alpha1.MLRun) {
	if _, known := f.told[run.UID]; known {
		delete(f.told, run.UID)
		f.tell(Event{Kind: kind, Run: run})
	}
}
