package present

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"
	podconstants "sigs.k8s.io/kueue/pkg/controller/jobs/pod/constants"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// logMargin allows for pods that start before the hub sees them, and for their grace period.
const logMargin = time.Minute

// Age words a span as kubectl does.
func Age(since, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }

// AcceleratorText describes the devices that an attempt was given or, if attempt is nil, that the run asks
// for, such as "64 x tpu-v6e-slice". It is empty if there are no devices.
func AcceleratorText(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	var parts []string
	devices, peak := model.DevicesOf(model.Given(&run.Status, attempt)), model.DevicesOf(model.Peak(&run.Status, attempt))
	notes := map[v1alpha1.DeviceClass]string{v1alpha1.DeviceSlice: " (slice)", v1alpha1.DeviceUnknown: " (unknown resource)"}
	for _, device := range devices.Sorted() {
		count := func(of model.Devices) string { return strconv.FormatFloat(of[device], 'f', -1, 64) }
		if peak[device] > 0 && peak[device] < devices[device] { // Kueue reserves quota for all stages at once.
			parts = append(parts, fmt.Sprintf("%s x %s%s at a time (%s reserved)", count(peak), device.Name, notes[device.Class], count(devices)))
		} else {
			parts = append(parts, count(devices)+" x "+device.Name+notes[device.Class])
		}
	}
	return strings.Join(parts, ", ")
}

// requestText adds up one resource over all pods. It is empty if none asks for it.
func requestText(podSets []v1alpha1.PodSet, name corev1.ResourceName) string {
	var sum resource.Quantity
	for _, set := range podSets {
		quantity := set.Requests[name].DeepCopy()
		quantity.Mul(set.Pods)
		sum.Add(quantity)
	}
	if sum.IsZero() {
		return ""
	}
	return sum.String()
}

func flavorText(podSets []v1alpha1.PodSet) string {
	flavors := sets.New[string]()
	for _, set := range podSets {
		flavors.Insert(set.Flavors...)
	}
	return strings.Join(sets.List(flavors), ", ")
}

// Where names the cluster of a run's canonical attempt. It is empty before the first attempt.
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
	} {
		terms = append(terms, fmt.Sprintf("%s=%q", term[0], term[1]))
	}
	terms = append(terms, podsTerm(run), fmt.Sprintf("timestamp>=%q", timestamp(from)))
	span := ";startTime=" + timestamp(from)
	if !attempt.Open() {
		to := attempt.EndedAt.Add(logMargin)
		for _, later := range run.Status.Attempts { // A later copy on the same cluster has pods of the same names.
			if later.Number > attempt.Number && later.Identity == id && later.CreatedAt != nil && later.CreatedAt.Time.Before(to) && !later.CreatedAt.Before(attempt.EndedAt) {
				to = later.CreatedAt.Time
			}
		}
		terms, span = append(terms, fmt.Sprintf("timestamp<=%q", timestamp(to))), span+";endTime="+timestamp(to)
	}
	query := strings.ReplaceAll(url.QueryEscape(strings.Join(terms, "\n")), "+", "%20")
	return "https://console.cloud.google.com/logs/query;query=" + query + span + "?project=" + url.QueryEscape(id.Project)
}

// podsTerm selects a run's pods in Cloud Logging, which keeps their labels and not their annotations.
func podsTerm(run *v1alpha1.MLRun) string {
	kind, name := kinds.Of(run).Child(), run.Spec.Source.Name
	label := kind.PodLabel
	if kind.GroupKind() == kinds.WorkloadKind() {
		label = podconstants.GroupNameLabel
	}
	switch {
	case label != "":
		return fmt.Sprintf(`labels."k8s-pod/%s"=%q`, strings.ReplaceAll(label, ".", "_"), name)
	case kind.GroupKind() == schema.GroupKind{Kind: "Pod"}:
		return fmt.Sprintf("resource.labels.pod_name=%q", name)
	}
	return fmt.Sprintf("resource.labels.pod_name=~%q", "^"+regexp.QuoteMeta(name)+"-") // Controllers name pods after their owner.
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
