package simulation

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/store"
)

// runServer is the manager's API server, as far as MLRuns go.
type runServer struct {
	h      *history
	stream *stream
	byName map[string]*v1alpha1.MLRun
	// last and bySource are for the checks. They keep what a deleted MLRun said until it has been made again.
	last     map[string]*v1alpha1.MLRun
	bySource map[types.UID]*v1alpha1.MLRun
	created  int
}

func newRunServer(h *history) *runServer {
	return &runServer{h: h, stream: h.manager.streams[mlRuns().Resource], byName: map[string]*v1alpha1.MLRun{}, last: map[string]*v1alpha1.MLRun{}, bySource: map[types.UID]*v1alpha1.MLRun{}}
}

func mlRuns() schema.GroupResource {
	return schema.GroupResource{Group: "runhub.dev", Resource: "mlruns"}
}

func (s *runServer) get(name string, into *v1alpha1.MLRun) error {
	stored, found := s.byName[name]
	if !found {
		return apierrors.NewNotFound(mlRuns(), name)
	}
	stored.DeepCopyInto(into)
	return nil
}

func (s *runServer) create(p *process, run *v1alpha1.MLRun) error {
	if _, exists := s.byName[run.Name]; exists {
		return apierrors.NewAlreadyExists(mlRuns(), run.Name)
	}
	s.created++
	created := &v1alpha1.MLRun{ObjectMeta: *run.ObjectMeta.DeepCopy(), Spec: run.Spec}
	created.UID, created.CreationTimestamp.Time = types.UID(fmt.Sprint("mlrun", s.created)), s.h.second()
	s.commit(p, created)
	return s.get(run.Name, run)
}

// patch takes a JSON patch for the status, or a merge patch for the rest. A patch that leaves the
// resourceVersion alone is not guarded, as on a real server.
func (s *runServer) patch(p *process, run *v1alpha1.MLRun, patch []byte) error {
	stored, found := s.byName[run.Name]
	if !found {
		return apierrors.NewNotFound(mlRuns(), run.Name)
	}
	next := stored.DeepCopy()
	if applyPatch(next, patch) != nil {
		s.h.require(!bytes.Contains(patch, []byte(strconv.Quote(stored.ResourceVersion))), "I6", "a patch does not fit its own version: %s", patch)
		return apierrors.NewInvalid(schema.GroupKind{Group: "runhub.dev", Kind: "MLRun"}, run.Name, nil)
	}
	if next.ResourceVersion != stored.ResourceVersion {
		s.h.counts["MLRun conflicts"]++
		return apierrors.NewConflict(mlRuns(), run.Name, errors.New("the object has been modified"))
	}
	s.commit(p, next)
	return s.get(run.Name, run)
}

func (s *runServer) commit(p *process, after *v1alpha1.MLRun) {
	after.ResourceVersion = s.h.manager.meta(after.Name, after.UID, s.h.now()).ResourceVersion
	s.byName[after.Name] = after
	s.h.counts["MLRun writes"]++
	s.h.note(p.name, "writes %s", summary{after})
	s.h.require(!s.h.atRest, "I6", "an MLRun is written at rest: %s", summary{after})
	if before := s.last[after.Name]; after.Status.Phase != "" || before == nil && !after.FromReport() {
		s.last[after.Name] = after
		s.h.checkWrite(cmp.Or(before, &v1alpha1.MLRun{}), after)
	}
	s.publish(after, false)
}

// remove deletes an MLRun at once, as a person does who also takes off its finalizer.
func (s *runServer) remove(run *v1alpha1.MLRun) {
	gone := run.DeepCopy()
	gone.ResourceVersion = s.h.manager.meta(run.Name, run.UID, s.h.now()).ResourceVersion
	delete(s.byName, run.Name)
	s.publish(gone, true)
}

// publish has the hub's own reduction pack a run that is over. It spares the others the way through JSON.
func (s *runServer) publish(run *v1alpha1.MLRun, gone bool) {
	if run.Status.Settled() {
		s.h.manager.publish(mlRuns().Resource, run, event{gone: gone})
	} else {
		s.stream.publish(event{object: store.Hold(run), gone: gone})
	}
}

// summary is an MLRun in one line of a trace.
type summary struct{ *v1alpha1.MLRun }

func (s summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s/%s", cmp.Or(string(s.Spec.Source.UID), s.Name), s.Status.Phase, s.Status.Reason)
	for _, a := range s.Status.Attempts {
		mark := ""
		if a.Number == s.Status.CanonicalAttempt {
			mark = "*"
		}
		fmt.Fprintf(&text, " [%s%s %s %s %s%s", mark, a.UID, a.Cluster, a.Evidence, a.State, a.EndReason)
		if a.EndUnseen {
			text.WriteString(" unseen")
		}
		if a.Export.State != "" {
			fmt.Fprintf(&text, ", cloud %s %.6s %s%s", a.Export.State, a.Export.ID, a.Export.Outcome, a.Export.Reason)
		}
		text.WriteString("]")
	}
	if len(s.Finalizers) > 0 {
		text.WriteString(" +finalizer")
	}
	return text.String()
}
