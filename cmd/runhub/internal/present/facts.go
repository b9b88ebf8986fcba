package present

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// logMargin allows for pods that start before the hub sees them, and for their grace period.
const logMargin = time.Minute

// Age words a span as kubectl does.
func Age(since, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }

// Accelerators counts what a run's pods ask for, by model, or by resource where no model is named.
// The attempt may be nil.
func Accelerators(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) map[string]int64 {
	counts, chosen := map[string]int64{}, ""
	if attempt != nil {
		chosen = attempt.AcceleratorType
	}
	for _, set := range run.Status.PodSets {
		if count := set.Pods * set.Accelerator.PerPod; count > 0 {
			counts[cmp.Or(set.Accelerator.Type, chosen, set.Accelerator.Resource)] += count
		}
	}
	return counts
}

// AcceleratorText is Accelerators in words, such as "64 x tpu-v6e-slice". It is empty without any.
func AcceleratorText(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	var parts []string
	counts := Accelerators(run, attempt)
	for _, model := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d x %s", counts[model], model))
	}
	return strings.Join(parts, ", ")
}

// Where names the cluster of a run's canonical attempt. It is empty before the first.
func Where(run *v1alpha1.MLRun) string {
	if run.Spec.Local {
		return "(manager)"
	}
	return run.Status.Cluster
}

// IdentityText is PROJECT/LOCATION/NAME, or empty.
func IdentityText(identity v1alpha1.ClusterIdentity) string {
	if !identity.Known() {
		return ""
	}
	return identity.Project + "/" + identity.Location + "/" + identity.Name
}

// GcloudContext is the name that gcloud gives a cluster in a kubeconfig, or empty.
func GcloudContext(identity v1alpha1.ClusterIdentity) string {
	if !identity.Known() {
		return ""
	}
	return "gke_" + identity.Project + "_" + identity.Location + "_" + identity.Name
}

// RemovalCommand deletes an attempt's copy. Without a context that is known to reach its worker, it
// names gcloud's. It never leaves the context out, as that would delete the original.
func RemovalCommand(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, context string) string {
	return fmt.Sprintf("kubectl --context %s delete %s %s -n %s",
		ShellWord(cmp.Or(context, GcloudContext(attempt.Identity), attempt.Cluster, "MANAGER")),
		ShellWord(strings.ToLower(run.Spec.Source.Kind)), ShellWord(run.Spec.Source.Name), ShellWord(run.Namespace))
}

// LogsLink opens Cloud Logging on one attempt's cluster and time. It is empty without the cluster's identity.
func LogsLink(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	id := attempt.Identity
	if !id.Known() {
		return ""
	}
	from := cmp.Or(attempt.CreatedAt, attempt.AdmittedAt, &run.Spec.Source.CreatedAt).Time
	if attempt.CreatedAt == nil {
		from = from.Add(-logMargin)
	}
	var terms []string
	for _, term := range [][2]string{
		{"resource.type", "k8s_container"}, {"resource.labels.project_id", id.Project}, {"resource.labels.location", id.Location},
		{"resource.labels.cluster_name", id.Name}, {"resource.labels.namespace_name", run.Namespace},
		{`labels."k8s-pod/jobset_sigs_k8s_io/jobset-name"`, run.Spec.Source.Name},
	} {
		terms = append(terms, fmt.Sprintf("%s=%q", term[0], term[1]))
	}
	terms = append(terms, fmt.Sprintf("timestamp>=%q", timestamp(from)))
	span := ";startTime=" + timestamp(from)
	if !attempt.Open() {
		to := attempt.EndedAt.Add(logMargin)
		for _, later := range run.Status.Attempts { // The next copy there has pods of the same names.
			if later.Number > attempt.Number && later.Identity == id && later.CreatedAt != nil && later.CreatedAt.Time.Before(to) && !later.CreatedAt.Before(attempt.EndedAt) {
				to = later.CreatedAt.Time
			}
		}
		terms, span = append(terms, fmt.Sprintf("timestamp<=%q", timestamp(to))), span+";endTime="+timestamp(to)
	}
	query := strings.ReplaceAll(url.QueryEscape(strings.Join(terms, "\n")), "+", "%20")
	return "https://console.cloud.google.com/logs/query;query=" + query + span + "?project=" + url.QueryEscape(id.Project)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
