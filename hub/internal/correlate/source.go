package correlate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
)

// nameHashBytes of the UID's hash tell apart the incarnations of one JobSet name.
const nameHashBytes = 5

// Tracked reports whether an object on the manager bears on an MLRun. One that another controller
// manages does not, and neither does another manager's copy, which has its MLRun there.
func Tracked(js *observe.JobSet) bool {
	return dispatched(js) || (js.ManagedBy == "" || js.ManagedBy == jobset.JobSetControllerName) && js.Origin == ""
}

func dispatched(js *observe.JobSet) bool { return js.ManagedBy == kueue.MultiKueueControllerName }

// NewRun returns the MLRun for a tracked JobSet, with no status. Its name depends on the JobSet
// alone, so the API server refuses a second one.
func NewRun(js *observe.JobSet) *v1alpha1.MLRun {
	kind := cmp.Or(js.ParentKind, jobset.GroupVersion.WithKind(observe.JobSetKind).GroupKind())
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: js.Namespace,
			Name:      runName(js.Name, js.UID),
			Labels: map[string]string{
				v1alpha1.SourceUIDLabel:  string(js.UID),
				v1alpha1.SourceNameLabel: shorten(js.Name, validation.LabelValueMaxLength),
			},
		},
		Spec: v1alpha1.MLRunSpec{
			Source: v1alpha1.Source{
				APIGroup: kind.Group, Kind: kind.Kind,
				Name: js.Name, UID: js.UID, CreatedAt: js.CreationTimestamp,
			},
			Local: !dispatched(js),
		},
	}
}

// runName is short enough to serve as a label value.
func runName(name string, uid types.UID) string {
	digest := sha256.Sum256([]byte(uid))
	suffix := "-" + hex.EncodeToString(digest[:nameHashBytes])
	return shorten(name, validation.LabelValueMaxLength-len(suffix)) + suffix
}

// shorten cuts a DNS name so that it still is one.
func shorten(name string, limit int) string {
	return strings.TrimRight(name[:min(len(name), limit)], "-.")
}

// ClustersToConsult returns the workers whose state bears on a run. If all is true, every worker does.
func ClustersToConsult(run *v1alpha1.MLRun, seen ledger.Entry) (names []string, all bool) {
	for _, attempt := range run.Status.Attempts {
		names = append(names, attempt.Cluster)
	}
	for _, s := range seen.JobSets {
		names = append(names, s.Cluster)
		all = all || s.UID == run.Spec.Source.UID && !s.EndSeenAt.IsZero()
	}
	for _, report := range seen.Reports {
		names = append(names, report.Cluster)
	}
	for _, wl := range seen.Workloads {
		names = append(names, wl.Clusters()...)
		all = all || wl.OwnerUID == run.Spec.Source.UID && wl.Finish != nil
	}
	return names, !run.Spec.Local && (all && !run.Status.Phase.Final() || run.Status.Reason == v1alpha1.ReasonOutcomeUnknown)
}

func (e *evaluation) findSource() {
	uid := e.Run.Spec.Source.UID
	if i := slices.IndexFunc(e.Seen.JobSets, func(s observe.Sighting) bool { return s.Cluster == observe.Manager && s.UID == uid }); i >= 0 {
		e.source = &e.Seen.JobSets[i]
	}
	// By UID: Kueue itself can let a recreated JobSet ride on its predecessor's Workload.
	for i := range e.Seen.Workloads {
		if wl := &e.Seen.Workloads[i]; wl.OwnerUID == uid && (e.workload == nil || supersedes(wl, e.workload)) {
			e.workload = wl
		}
	}
}

// supersedes ranks the Workloads of one JobSet. Kueue replaces one that no longer fits it.
func supersedes(a, b *observe.WorkloadSighting) bool {
	switch {
	case a.Gone != b.Gone:
		return b.Gone
	case (a.Finish == nil) != (b.Finish == nil):
		return a.Finish == nil
	}
	return !a.CreationTimestamp.Before(&b.CreationTimestamp)
}

// placement returns the Workload's last known state, or an empty one.
func (e *evaluation) placement() *observe.Workload {
	if e.workload == nil {
		return &observe.Workload{}
	}
	return e.workload.Workload
}

// describe records what the manager's objects say about the run as a whole.
func (e *evaluation) describe() {
	// A sighting that only confirms an absence has no creation time, and describes nothing.
	if e.source != nil && !e.source.CreationTimestamp.IsZero() {
		e.status.Queue = cmp.Or(e.source.Queue, e.status.Queue)
		if !e.sourceIsParent() {
			e.status.PodSets = slices.Clone(e.source.PodSets)
		}
		e.status.Labels = maps.Clone(e.source.Labels)
		e.status.Diagnostics = e.source.Diagnostics
		if len(e.stored.Attempts) > 0 {
			e.status.Diagnostics.RunGroup = e.stored.Diagnostics.RunGroup // All its cloud runs share one.
		}
	}
	if e.sourceIsParent() {
		e.describeParent()
	}
	switch {
	case e.workload != nil:
		e.status.WorkloadName = e.workload.Name
	case e.status.WorkloadName == "" && !e.Run.Spec.Local && len(e.copies) > 0:
		e.status.WorkloadName = e.delivered(e.copies[0]).PrebuiltWorkload
	}
	e.status.Totals.Evictions = max(e.status.Totals.Evictions, e.placement().Evictions)
}
