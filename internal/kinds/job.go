package kinds

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

type batchJobSpec struct {
	Suspend     bool   `json:"suspend"`
	ManagedBy   string `json:"managedBy"`
	Parallelism *int32 `json:"parallelism"`
	Completions *int32 `json:"completions"`
}

type batchJobStatus struct {
	Conditions    []metav1.Condition              `json:"conditions"`
	Active        int32                           `json:"active"`
	Ready         int32                           `json:"ready"`
	Succeeded     int32                           `json:"succeeded"`
	Failed        int32                           `json:"failed"`
	FailedIndexes string                          `json:"failedIndexes"`
	Uncounted     batchv1.UncountedTerminatedPods `json:"uncountedTerminatedPods"`
}

func batchJobs() Kind {
	return adapt(Kind{
		GroupVersionKind: batchv1.SchemeGroupVersion.WithKind("Job"), Controller: batchv1.JobControllerName,
		PodLabel: batchv1.JobNameLabel, PodUIDLabel: batchv1.ControllerUidLabel, DeletedByTTL: true,
		Selector: "!" + jobset.JobSetNameKey, // A JobSet's Jobs are many and busy, and have no runs.
	}, readBatchJob)
}

func readBatchJob(job *object[batchJobSpec, batchJobStatus]) reading {
	spec, status := &job.Spec, &job.Status
	found := reading{ManagedBy: spec.ManagedBy, Conditions: status.Conditions}
	parallelism, settled := ptr.Deref(spec.Parallelism, 1), status.Succeeded+int32(len(status.Uncounted.Succeeded))
	settled += countIndexes(status.FailedIndexes) // An index that has failed for good needs no pod either.
	completions := ptr.Deref(spec.Completions, parallelism)
	atOnce := max(0, min(parallelism, completions))
	needed := max(0, min(atOnce, completions-settled))

	found.Suspended, found.Active, found.Done = spec.Suspend, status.Active, settled+status.Failed
	// As in Kueue, a pod that has succeeded counts as ready, so a Job that works through many completions stays so.
	if found.Unready = max(0, atOnce-status.Ready-settled); needed > 0 && !spec.Suspend {
		found.Ready = min(atOnce, status.Ready+settled)
	}
	if status.Active+status.Ready == 0 && found.Ready > 0 {
		found.Ready, found.Unready = 0, needed // The Job is backing off after a failure.
	}
	found.finishBy(string(batchv1.JobComplete))
	if trueCondition(status.Conditions, string(batchv1.JobFailureTarget)) != nil || trueCondition(status.Conditions, string(batchv1.JobSuccessCriteriaMet)) != nil {
		// The Job is only waiting for its pods to stop.
		found.Active, found.Ready, found.Unready, found.Done = 0, 0, 0, max(1, found.Done)
	}
	found.FirstPods = []v1alpha1.PodCount{podCount(string(kueue.DefaultPodSetName), int64(atOnce))}
	found.Pods = []v1alpha1.PodCount{podCount(string(kueue.DefaultPodSetName), int64(needed))}
	return found
}

// countIndexes counts the indexes in a list such as "1,3-5".
func countIndexes(list string) (count int32) {
	for part := range strings.SplitSeq(list, ",") {
		var first, last int32
		if read, _ := fmt.Sscanf(part, "%d-%d", &first, &last); read > 0 {
			count += 1 + max(0, last-first)
		}
	}
	return count
}
