package kinds

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// These are the limits of runhub's CRD schemas. No Workload has more than maxPodSets pod sets.
const (
	maxPodSets = 18
	maxFlavors = 16
)

func podCount(name string, count int64) v1alpha1.PodCount {
	return v1alpha1.PodCount{Name: model.Clip(name, model.MaxLabelValue), Count: max(0, count)}
}

// podSet returns what some pods ask for. It changes the template.
func podSet(name string, pods int64, template *corev1.PodSpec) v1alpha1.PodSet {
	set := v1alpha1.PodSet{Name: model.Clip(name, model.MaxLabelValue), Pods: pods, Requests: requestsOf(template)}
	if slices.ContainsFunc(slices.Collect(maps.Keys(set.Requests)), model.IsExtended) {
		set.NodeLabels = nodeLabelsOf(template)
	}
	return set
}

// requestsOf follows Kubernetes' own rule, by which a sidecar adds to the containers and an init container does not.
func requestsOf(template *corev1.PodSpec) corev1.ResourceList {
	for _, containers := range [][]corev1.Container{template.InitContainers, template.Containers} {
		for i := range containers {
			// A limit implies an equal request, but the API server fills that in only on a pod.
			resources, implied := &containers[i].Resources, corev1.ResourceList{}
			maps.Copy(implied, resources.Limits)
			maps.Copy(implied, resources.Requests)
			resources.Requests = implied
		}
	}
	requests := resourcehelper.PodRequests(&corev1.Pod{Spec: *template}, resourcehelper.PodResourcesOptions{})
	for _, claim := range template.ResourceClaims {
		name := corev1.ResourceName(model.ClaimPrefix + cmp.Or(ptr.Deref(claim.ResourceClaimTemplateName, ""), ptr.Deref(claim.ResourceClaimName, claim.Name)))
		earlier := requests[name]
		requests[name] = *resource.NewQuantity(earlier.Value()+1, resource.DecimalSI)
	}
	return bounded(requests)
}

// podDemands has the fields of a PodSpec that runhub reads. The others, such as arguments and volumes, are most of
// a job or a Workload, and take far less time to skip than to decode.
type podDemands struct {
	InitContainers []containerDemands           `json:"initContainers"`
	Containers     []containerDemands           `json:"containers"`
	Resources      *corev1.ResourceRequirements `json:"resources"`
	Overhead       corev1.ResourceList          `json:"overhead"`
	ResourceClaims []corev1.PodResourceClaim    `json:"resourceClaims"`
	NodeSelector   map[string]string            `json:"nodeSelector"`
	Affinity       *corev1.Affinity             `json:"affinity"`
}

type containerDemands struct {
	Resources     corev1.ResourceRequirements    `json:"resources"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
	// Env is decoded only where its settings are read, which is on the manager.
	Env jsontext.Value `json:"env"`
}

func (d *podDemands) asPodSpec() *corev1.PodSpec {
	convert := func(demands []containerDemands) []corev1.Container {
		containers := make([]corev1.Container, len(demands))
		for i, c := range demands {
			containers[i].Resources, containers[i].RestartPolicy = c.Resources, c.RestartPolicy
		}
		return containers
	}
	return &corev1.PodSpec{
		InitContainers: convert(d.InitContainers), Containers: convert(d.Containers), Resources: d.Resources, Overhead: d.Overhead,
		ResourceClaims: d.ResourceClaims, NodeSelector: d.NodeSelector, Affinity: d.Affinity,
	}
}

// bounded drops zero requests and names too long for any cluster, and caps the number of entries, so that a record stays small.
func bounded(requests corev1.ResourceList) corev1.ResourceList {
	const maxResourceName = 317
	maps.DeleteFunc(requests, func(name corev1.ResourceName, quantity resource.Quantity) bool {
		return quantity.Sign() <= 0 || len(name) > maxResourceName
	})
	if len(requests) == 0 {
		return nil
	}
	return model.FirstEntries(requests, model.MaxEntries)
}

// nodeLabelsOf returns the labels that a node must have for the pods to run on it.
func nodeLabelsOf(template *corev1.PodSpec) map[string]string {
	labels := map[string]string{}
	if affinity := template.Affinity; affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for i, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			demanded := map[string]string{}
			for _, expression := range term.MatchExpressions {
				if expression.Operator == corev1.NodeSelectorOpIn && len(expression.Values) == 1 && (i == 0 || labels[expression.Key] == expression.Values[0]) {
					demanded[expression.Key] = expression.Values[0]
				}
			}
			labels = demanded // A node need match only one term, so only the labels that every term demands are certain.
		}
	}
	maps.Copy(labels, template.NodeSelector)
	maps.DeleteFunc(labels, func(key, value string) bool {
		return len(key) > model.MaxName+model.MaxLabelValue || len(value) > model.MaxLabelValue
	})
	if len(labels) == 0 {
		return nil
	}
	return model.FirstEntries(labels, model.MaxEntries)
}

// folded sums up the later pod sets of a job that has too many, so that its accelerators still add up.
func folded(sets []v1alpha1.PodSet) []v1alpha1.PodSet {
	if len(sets) <= maxPodSets {
		return sets
	}
	var others []v1alpha1.PodSet
	for _, set := range sets[maxPodSets/2:] {
		maps.DeleteFunc(set.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool { return !model.IsExtended(name) })
		i := slices.IndexFunc(others, func(other v1alpha1.PodSet) bool {
			return equality.Semantic.DeepEqual(other.Requests, set.Requests) && maps.Equal(other.NodeLabels, set.NodeLabels)
		})
		if i < 0 {
			i, others = len(others), append(others, v1alpha1.PodSet{Name: "(others)", Requests: set.Requests, NodeLabels: set.NodeLabels})
		}
		others[i].Pods += set.Pods
	}
	return slices.Concat(sets[:maxPodSets/2], others[:min(len(others), maxPodSets/2)])
}

// assigned returns a pod set as an admission gave it.
//
// Kueue's usage has what the template lacks: a LimitRange's defaults, and the devices behind DRA claims.
// But it comes after the administrator's exclusions and transformations, so the template's devices stand.
func assigned(asked v1alpha1.PodSet, assignment *podSetAssignment) v1alpha1.PodSet {
	set := asked
	set.Pods, set.Requests = int64(ptr.Deref(assignment.Count, int32(asked.Pods))), corev1.ResourceList{}
	maps.Copy(set.Requests, asked.Requests)
	names := slices.Collect(maps.Keys(asked.Requests))
	hasClaims, hasDevices := slices.ContainsFunc(names, isClaim), slices.ContainsFunc(names, model.IsExtended)
	for _, name := range slices.Sorted(maps.Keys(assignment.ResourceUsage)) {
		usage := assignment.ResourceUsage[name]
		_, requested := asked.Requests[name]
		native := slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, name)
		switch {
		case set.Pods == 0, name == corev1.ResourcePods, requested && model.IsExtended(name) && !hasClaims:
			continue
		case !requested && !native && hasClaims:
			maps.DeleteFunc(set.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
				return isClaim(name) && !slices.Contains(set.Claimed, name)
			})
			name = asExtended(name)
			set.Claimed = append(set.Claimed, name)
		case !requested && !native && hasDevices:
			continue // Kueue derived this resource from the requested devices, only to count quota.
		}
		set.Requests[name] = perPod(usage, set.Pods)
	}
	set.Pods = min(set.Pods, asked.Pods) // Kueue leaves the admission of an elastic job as it is when the job shrinks.
	set.Requests, set.Claimed = bounded(set.Requests), set.Claimed[:min(len(set.Claimed), model.MaxEntries)]

	for _, devicesFirst := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(assignment.Flavors)) {
			isDevice := model.IsExtended(name) || slices.Contains(set.Claimed, asExtended(name))
			if flavor := assignment.Flavors[name]; isDevice == devicesFirst && !slices.Contains(set.Flavors, flavor) && len(set.Flavors) < maxFlavors {
				set.Flavors = append(set.Flavors, flavor)
			}
		}
	}
	return set
}

// asExtended adds a prefix to the resource name that Kueue maps a device class to, unless it is an extended resource's
// already. The name is arbitrary, and could otherwise be mistaken for one of Kubernetes' own resources.
func asExtended(name corev1.ResourceName) corev1.ResourceName {
	if model.IsExtended(name) {
		return name
	}
	return model.ClaimPrefix + name
}

func isClaim(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), model.ClaimPrefix)
}

func perPod(total resource.Quantity, pods int64) resource.Quantity {
	if whole, exact := total.AsInt64(); exact && whole%pods == 0 {
		return *resource.NewQuantity(whole/pods, total.Format)
	}
	return *resource.NewMilliQuantity(total.MilliValue()/pods, total.Format)
}
