package model

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// ClaimPrefix begins the name under which a pod set's requests hold a DRA claim that Kueue has not counted,
// or has counted under a name with no domain.
const ClaimPrefix = "resourceclaim/"

// AcceleratorRule says that some extended resources are accelerators.
type AcceleratorRule struct {
	// Resource is an extended resource to count as an accelerator. `*` stands for any text but a slash.
	Resource string `json:"resource"`
	// ModelLabel is the node label that names its model.
	ModelLabel string `json:"modelLabel,omitempty"`
	// Slice is true if it is only a part of a device.
	Slice bool `json:"slice,omitempty"`
}

func (r AcceleratorRule) matches(name corev1.ResourceName) bool {
	matched, _ := path.Match(r.Resource, string(name)) // The configuration refuses a bad pattern.
	return matched
}

func builtInRules() []AcceleratorRule {
	return []AcceleratorRule{
		{Resource: "google.com/tpu", ModelLabel: "cloud.google.com/gke-tpu-accelerator"},
		{Resource: "nvidia.com/gpu"}, {Resource: "nvidia.com/gpu.shared", Slice: true}, {Resource: "nvidia.com/mig-*", Slice: true},
		{Resource: "amd.com/gpu"}, {Resource: "habana.ai/gaudi"}, {Resource: "gpu.intel.com/i915"}, {Resource: "gpu.intel.com/xe"},
		{Resource: "aws.amazon.com/neuron"}, {Resource: "aws.amazon.com/neurondevice"}, {Resource: "aws.amazon.com/neuroncore", Slice: true},
	}
}

// modelLabels name an accelerator's model: on GKE, by the vendors' feature discovery, on EKS and AKS,
// on CoreWeave, and by the convention of Kubernetes' own docs.
func modelLabels() []string {
	return []string{
		"cloud.google.com/gke-accelerator", "cloud.google.com/gke-tpu-accelerator",
		"nvidia.com/gpu.product", "amd.com/gpu.product-name", "gpu.intel.com/product", "habana.ai/product.name",
		"eks.amazonaws.com/instance-gpu-name", "karpenter.k8s.aws/instance-gpu-name", "karpenter.k8s.aws/instance-accelerator-name",
		"k8s.amazonaws.com/accelerator", "karpenter.azure.com/sku-gpu-name", "gpu.nvidia.com/model", "gpu.nvidia.com/class", "accelerator",
	}
}

// Classify returns pod sets with their accelerators named, and without the node labels and claims that identified
// them. The given rules come before the built-in ones.
func Classify(sets []v1alpha1.PodSet, rules []AcceleratorRule) []v1alpha1.PodSet {
	sets, rules = slices.Clone(sets), slices.Concat(rules, builtInRules())
	for i := range sets {
		set := &sets[i]
		if found := acceleratorsOf(set, rules); found != nil {
			if set.Accelerator, set.MoreAccelerators = found[0], nil; len(found) > 1 {
				set.MoreAccelerators = found[1:]
			}
		}
		set.NodeLabels, set.Claimed = nil, nil
	}
	return sets
}

func acceleratorsOf(set *v1alpha1.PodSet, rules []AcceleratorRule) (found []v1alpha1.Accelerator) {
	for _, name := range slices.Sorted(maps.Keys(set.Requests)) {
		var rule AcceleratorRule
		if i := slices.IndexFunc(rules, func(r AcceleratorRule) bool { return r.matches(name) }); i >= 0 {
			rule = rules[i]
		} else if !slices.Contains(set.Claimed, name) || !namesAccelerator(name) {
			continue
		} else {
			rule.Slice = hasWord(name, "mig", "shared", "slice")
		}
		if quantity := set.Requests[name]; quantity.Value() > 0 {
			found = append(found, accelerator(name, quantity.Value(), rule, set.NodeLabels))
		}
	}
	return found
}

// namesAccelerator goes by the name that an administrator gave to a class of DRA devices. A claim can
// also be for a network's channel, or for some of a device's memory.
func namesAccelerator(name corev1.ResourceName) bool {
	return hasWord(name, "gpu", "tpu", "npu", "mig", "accelerator", "neuron", "gaudi") && !hasWord(name, "mem", "memory", "compute", "core") && !isNetwork(name)
}

func hasWord(name corev1.ResourceName, words ...string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(string(name)), func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool {
		return slices.Contains(words, strings.TrimSuffix(word, "s"))
	})
}

func accelerator(name corev1.ResourceName, count int64, rule AcceleratorRule, labels map[string]string) v1alpha1.Accelerator {
	a := v1alpha1.Accelerator{Resource: string(name), PerPod: count, Type: labels[rule.ModelLabel], Slice: rule.Slice}
	for _, key := range modelLabels() {
		a.Type = cmp.Or(a.Type, labels[key])
	}
	switch share := shareOf(labels); {
	case rule.Slice && a.Type != "":
		a.Type += "/" + path.Base(a.Resource)
	case !rule.Slice && share != "":
		a.Type, a.Slice = a.Model()+"/"+share, true
	case strings.HasSuffix(a.Type, "-SHARED"), strings.Contains(a.Type, "-MIG-"): // As NVIDIA's feature discovery names them.
		a.Slice = true
	}
	a.Type = Clip(a.Type, MaxName)
	return a
}

// shareOf names the part of a GPU that a pod gets on a node with these labels. On a partitioned or shared node, the
// pod asks for what looks like a whole GPU.
func shareOf(labels map[string]string) string {
	var parts []string
	if size := labels["cloud.google.com/gke-gpu-partition-size"]; size != "" {
		parts = append(parts, "mig-"+size)
	}
	strategy := cmp.Or(labels["cloud.google.com/gke-gpu-sharing-strategy"], labels["nvidia.com/gpu.sharing-strategy"])
	if clients := labels["cloud.google.com/gke-max-shared-clients-per-gpu"]; clients != "" {
		parts = append(parts, "shared-"+clients)
	} else if strategy != "" && strategy != "none" {
		parts = append(parts, "shared")
	}
	return strings.Join(parts, "/")
}

// IsExtended reports whether a resource is a device's, and not one that Kubernetes itself counts.
func IsExtended(name corev1.ResourceName) bool {
	domain, _, qualified := strings.Cut(string(name), "/")
	return qualified && domain != "kubernetes.io" && !strings.HasSuffix(domain, ".kubernetes.io")
}

// isNetwork reports whether an extended resource is known to be a network's, and so no accelerator.
func isNetwork(name corev1.ResourceName) bool {
	domain, _, _ := strings.Cut(string(name), "/")
	return slices.Contains([]string{"vpc.amazonaws.com", "rdma", "networking.gke.io.networks", "mellanox.com"}, domain)
}

func hasDevices(set v1alpha1.PodSet) bool {
	return len(set.Claimed) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(set.Requests)), IsExtended)
}

// Device is what hours are counted of: an accelerator's model, or a resource that runhub does not know.
type Device struct {
	Name  string
	Class v1alpha1.DeviceClass
}

// Devices is a number of each device, or of hours of each.
type Devices map[Device]float64

// DevicesOf counts the devices of classified pod sets.
func DevicesOf(sets []v1alpha1.PodSet) Devices {
	devices := Devices{}
	for _, set := range sets {
		if set.Pods <= 0 {
			continue
		}
		accelerators := set.Accelerators()
		for _, a := range accelerators {
			class := v1alpha1.DeviceAccelerator
			if a.Slice {
				class = v1alpha1.DeviceSlice
			}
			devices[Device{a.Model(), class}] += float64(set.Pods) * float64(a.PerPod)
		}
		for name, quantity := range set.Requests {
			known := slices.ContainsFunc(accelerators, func(a v1alpha1.Accelerator) bool { return a.Resource == string(name) })
			if IsExtended(name) && !isNetwork(name) && !known && quantity.Sign() > 0 {
				devices[Device{string(name), v1alpha1.DeviceUnknown}] += float64(set.Pods) * quantity.AsApproximateFloat64()
			}
		}
	}
	return devices
}

// Add adds a multiple of other devices.
func (d Devices) Add(others Devices, factor float64) {
	for device, count := range others {
		if count*factor > 0 {
			d[device] += count * factor
		}
	}
}

// Sum adds up the devices of one class.
func (d Devices) Sum(class v1alpha1.DeviceClass) (sum float64) {
	for _, device := range d.Sorted() {
		if device.Class == class {
			sum += d[device]
		}
	}
	return sum
}

// Sorted returns the devices by class and name.
func (d Devices) Sorted() []Device {
	return slices.SortedFunc(maps.Keys(d), func(a, b Device) int { return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Name, b.Name)) })
}
