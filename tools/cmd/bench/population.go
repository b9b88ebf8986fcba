package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/tools/sandbox"
)

// The texts in a mould that each run replaces.
const (
	mouldName, mouldNamespace, mouldWorker = "run-mould", "team-mould", "worker-mould"
	mouldRestarts                          = 424242
)

func runName(run int) string       { return fmt.Sprintf("run-%05d", run) }
func workerName(worker int) string { return fmt.Sprintf("worker-%03d", worker) }
func gkeName(worker int) string    { return "gke-" + workerName(worker) }

// namespaceOf is the one namespace that a worker sees, and whose runs all go to it.
func namespaceOf(worker int) string { return fmt.Sprintf("team-%03d", worker) }

func uidOf(role string, run int) string {
	d := sha256.Sum256([]byte(role + runName(run)))
	return fmt.Sprintf("%x-%x-%x-%x-%x", d[:4], d[4:6], d[6:8], d[8:10], d[10:16])
}

// recordName is the name that the hub gives a run's MLRun.
func recordName(run int) string {
	digest := sha256.Sum256([]byte(uidOf("source", run)))
	return fmt.Sprintf("%s-%x", runName(run), digest[:5])
}

// mould is an object that an API server has validated, defaulted and stored.
type mould struct {
	onWorker             bool
	role, resource, name string
	uid, text            string
}

// population makes running runs: a JobSet and a Workload on a manager, and the same on a worker.
type population struct {
	*stage
	manager *sandbox.Cluster
	// Its workers have the numbers from first on.
	first, workers int
}

// workersApart is more than any population has.
const workersApart = 10_000

func (s *stage) newPopulation(manager *sandbox.Cluster, workers int) population {
	s.populations++
	return population{s, manager, (s.populations - 1) * workersApart, workers}
}

// newMoulds returns those of one run. The copy is the last.
func newMoulds(ctx context.Context, manager, worker *sandbox.Cluster) (moulds []mould, err error) {
	const workloadName = "jobset-" + mouldName + "-3f2a1"
	for _, on := range []*sandbox.Cluster{manager, worker} {
		js, role := trainingJobSet(mouldNamespace, mouldName, "fleet"), "source"
		js.Spec.ManagedBy, js.Spec.Suspend = new(kueue.MultiKueueControllerName), new(false)
		labels := map[string]string{}
		if on == worker {
			js.Spec.ManagedBy, role, labels[kueue.MultiKueueOriginLabel] = nil, "copy", "multikueue"
			js.Labels[kueue.MultiKueueOriginLabel], js.Labels["kueue.x-k8s.io/prebuilt-workload-name"] = "multikueue", workloadName
		}
		if err := errors.Join(on.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: mouldNamespace}}), on.Client.Create(ctx, js)); err != nil {
			return nil, err
		}
		resumed := holds(string(jobset.JobSetSuspended), "ResumeJobs", "jobset is resumed")
		resumed.Status = metav1.ConditionFalse
		js.Status = jobset.JobSetStatus{
			Restarts: mouldRestarts, Conditions: []metav1.Condition{resumed}, ReplicatedJobsStatus: []jobset.ReplicatedJobStatus{{Name: "w", Active: 2, Ready: 2}},
		}
		workload := &kueue.Workload{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: mouldNamespace, Name: workloadName, Labels: labels,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(js, jobset.GroupVersion.WithKind("JobSet"))},
			},
			Spec: kueue.WorkloadSpec{QueueName: "fleet", PodSets: []kueue.PodSet{{Name: "w", Count: 32, Template: js.Spec.ReplicatedJobs[0].Template.Spec.Template}}},
		}
		if err := errors.Join(on.Client.Status().Update(ctx, js), on.Client.Create(ctx, workload)); err != nil {
			return nil, err
		}
		workload.Status.Conditions = []metav1.Condition{
			holds(kueue.WorkloadQuotaReserved, "QuotaReserved", "Quota reserved in ClusterQueue fleet"), holds(kueue.WorkloadAdmitted, "Admitted", "The workload is admitted"),
		}
		if on == manager {
			workload.Status.ClusterName = new(mouldWorker)
		}
		if err := on.Client.Status().Update(ctx, workload); err != nil {
			return nil, err
		}
		moulds = append(moulds, mould{onWorker: on == worker, role: role + "-workload", resource: "workloads"}, mould{onWorker: on == worker, role: role, resource: "jobsets"})
		if err := errors.Join(moulds[len(moulds)-2].cast(ctx, on, workload), moulds[len(moulds)-1].cast(ctx, on, js)); err != nil {
			return nil, err
		}
	}
	return moulds, nil
}

// cast keeps an object as its server has it, and deletes it there.
func (m *mould) cast(ctx context.Context, on *sandbox.Cluster, object client.Object) error {
	stored, err := asInEtcd(ctx, on, object)
	if err != nil {
		return err
	}
	text, err := json.Marshal(stored)
	m.resource, m.name, m.uid, m.text = stored.GroupVersionKind().Group+"/"+m.resource, object.GetName(), string(object.GetUID()), string(text)
	return errors.Join(err, on.Client.Delete(ctx, object))
}

// asInEtcd reads an object with all its fields but the resourceVersion, which etcd keeps beside the object.
func asInEtcd(ctx context.Context, on *sandbox.Cluster, object client.Object) (*unstructured.Unstructured, error) {
	kind, err := on.Client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(kind)
	err = on.Client.Get(ctx, client.ObjectKeyFromObject(object), stored)
	stored.SetResourceVersion("")
	return stored, err
}

func (p population) workerOf(run int) int { return p.first + run%p.workers }

func (p population) fill(m mould, run, restarts int) record {
	worker := p.workerOf(run)
	pairs := []string{mouldName, runName(run), mouldNamespace, namespaceOf(worker), mouldWorker, workerName(worker), strconv.Itoa(mouldRestarts), strconv.Itoa(restarts)}
	text, on := m.text, p.manager
	if m.onWorker {
		on = p.stage.workers
	}
	for _, other := range p.moulds {
		text = strings.ReplaceAll(text, other.uid, uidOf(other.role, run))
	}
	for i := 0; i < len(pairs); i += 2 {
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	return recordOn(on, []byte(text), m.resource, namespaceOf(worker), strings.Replace(m.name, mouldName, runName(run), 1))
}

// runs returns the objects of the runs from one number up to another.
func (p population) runs(from, to int) iter.Seq[record] { return p.objects(p.moulds, from, to) }

// copies returns only the JobSets on the workers, of so many runs.
func (p population) copies(count int) iter.Seq[record] {
	return p.objects(p.moulds[len(p.moulds)-1:], 0, count)
}

func (p population) objects(moulds []mould, from, to int) iter.Seq[record] {
	return func(yield func(record) bool) {
		for run := from; run < to; run++ {
			for _, m := range moulds {
				if !yield(p.fill(m, run, firstRestart)) {
					return
				}
			}
		}
	}
}

// restarted returns a run's copy with that count of restarts. That is the worker event of every load:
// it calls for exactly one MLRun write, which can be told from all others.
func (p population) restarted(run, restarts int, at time.Time) record {
	changed := p.fill(p.moulds[len(p.moulds)-1], run, restarts)
	const stamp = `"time":"` // The last of these is in the managed fields of the status.
	copy(changed.Value[bytes.LastIndex(changed.Value, []byte(stamp))+len(stamp):], at.UTC().Format(time.RFC3339))
	return changed
}
