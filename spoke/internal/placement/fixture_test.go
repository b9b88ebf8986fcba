package placement

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

const (
	poolKey = "pool"
	settle  = 30 * time.Second
)

func epoch() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }

// pools maps each node to its pool.
type pools map[string]string

func (p pools) Label(node, key string) (string, bool) {
	value, known := p[node]
	if key != poolKey {
		value = ""
	}
	return value, known
}

func (pools) AnyHas(key string) bool { return key == poolKey }

// world is one Job, which tolerates any repair until a test says otherwise.
type world struct {
	Situation
	rules Rules
	job   *batchv1.Job
	pods  []*corev1.Pod
	nodes pools
}

type podEdit = func(*corev1.Pod)

func newWorld(pods ...*corev1.Pod) *world {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "js-w-0", UID: "job"}}
	job.Spec.CompletionMode, job.Spec.Parallelism, job.Spec.BackoffLimit = new(batchv1.IndexedCompletion), new(int32(1)), new(int32(100))
	job.Spec.Template.Annotations = map[string]string{jobset.ExclusiveKey: poolKey}
	return &world{
		Situation: Situation{Now: epoch()}, rules: Rules{Uncounted: true, SettleTime: settle},
		job: job, pods: pods, nodes: pools{"a1": "a", "a2": "a", "b1": "b", "b2": "b", "bare": ""},
	}
}

func (w *world) decide() Decision {
	var pods []*Pod
	for _, pod := range w.pods {
		pods = append(pods, ReducePod(pod))
	}
	w.Job, w.Nodes = ReduceJob(w.job), w.nodes
	w.SetPods(pods)
	decision := Decide(w.rules, w.Situation)
	w.Noticed = decision.Noticed
	return decision
}

// settled decides twice, so that all that can settle has.
func (w *world) settled() Decision {
	w.decide()
	w.Now = w.Now.Add(settle)
	return w.decide()
}

// pod makes a leader if the name starts with L. An empty node or pin means none.
func pod(name, node, pin string, edits ...podEdit) *corev1.Pod {
	index := 1
	if name[0] == 'L' {
		index = 0
	}
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "team", Name: name, UID: types.UID(name), Finalizers: []string{batchv1.JobTrackingFinalizer},
		Annotations:     map[string]string{jobset.ExclusiveKey: poolKey, batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)},
		OwnerReferences: []metav1.OwnerReference{{UID: "job", Controller: new(true)}},
	}}
	p.Spec.NodeName, p.Status.Phase = node, corev1.PodPending
	if node != "" {
		p.Status.Phase = corev1.PodRunning
	}
	if pin != "" {
		p.Spec.NodeSelector = map[string]string{poolKey: pin}
	}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func pods(list ...*corev1.Pod) []*corev1.Pod { return list }

func failed(p *corev1.Pod)      { p.Status.Phase = corev1.PodFailed }
func succeeded(p *corev1.Pod)   { p.Status.Phase, p.Finalizers = corev1.PodSucceeded, nil }
func terminating(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: epoch()} }
func leftover(p *corev1.Pod)    { p.OwnerReferences[0].UID = "older" }
func untracked(p *corev1.Pod)   { p.Finalizers, p.Annotations[UntrackedAnnotation] = nil, "true" }

func noRoom(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		Message: "0/4 nodes are available.", LastTransitionTime: metav1.NewTime(epoch()),
	}}
}

func annotated(key, value string) podEdit { return func(p *corev1.Pod) { p.Annotations[key] = value } }

func gated(name string) podEdit {
	return func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: name}} }
}

func neighbour(namespace string, earlier bool) *Neighbour {
	return &Neighbour{Job: ReduceJob(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "rival", UID: "rival"}}), Earlier: earlier}
}

// expect compares the deleted pods, in order and with a star on each counted one, and the lasting
// reasons. The reason of a repair that is being made is never lasting.
func expect(t *testing.T, d Decision, deleted, reasons string) {
	t.Helper()
	var names, found []string
	for _, p := range d.Repair.Pods() {
		names = append(names, p.Name+map[bool]string{true: "*"}[slices.Contains(d.Repair.Counted, p)])
	}
	for _, f := range d.Findings {
		if !f.Tentative {
			found = append(found, string(f.Reason))
		}
	}
	if gotNames, gotReasons := strings.Join(names, " "), strings.Join(found, " "); gotNames != deleted || gotReasons != reasons {
		t.Errorf("deleted %q for %q, want %q for %q\n%+v", gotNames, gotReasons, deleted, cmp.Or(reasons, "no reason"), d.Findings)
	}
}
