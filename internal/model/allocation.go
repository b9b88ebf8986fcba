package model

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The limits of the schemas.
const (
	maxAllocations = 32
	maxAdmissions  = 256
	// MaxEntries bounds a pod set's requests and node labels, and an interval's pod counts.
	MaxEntries = 32
)

// FlavorLabels has the nodeLabels of a cluster's ResourceFlavors, by name.
type FlavorLabels map[string]map[string]string

// AllocationsOf returns what the Workloads on a copy's cluster gave the copy. Each pod set gets the node labels of
// its flavors. Where those are unknown, as when RBAC forbids reading flavors, the labels come from the copy's own
// pod template, to which Kueue adds them.
func AllocationsOf(copied *Job, life Life, traits Traits, workloads []WorkloadLife, flavors FlavorLabels) (allocations []v1alpha1.Allocation) {
	for _, wl := range workloads {
		if !wl.Serves(copied, life, workloads) {
			continue
		}
		for i, grant := range wl.Grants {
			sets := slices.Clone(grant.PodSets)
			for j := range sets {
				var complete bool
				if sets[j], complete = withFlavorLabels(sets[j], flavors); complete || i < len(wl.Grants)-1 {
					continue
				}
				if k := slices.IndexFunc(copied.PodSets, func(own v1alpha1.PodSet) bool { return own.Name == sets[j].Name }); k >= 0 {
					sets[j] = withNodeLabels(sets[j], copied.PodSets[k].NodeLabels)
				}
			}
			if !traits.Gated {
				// An ungated copy keeps its pods until it is suspended or ends, and the attempt records those times.
				grant.Until = nil
			}
			allocations = MergeAllocations(allocations, []v1alpha1.Allocation{{PodSets: sets, Admissions: []v1alpha1.Admission{grant.Admission}}})
		}
	}
	return allocations
}

func withFlavorLabels(set v1alpha1.PodSet, flavors FlavorLabels) (_ v1alpha1.PodSet, complete bool) {
	complete = len(set.Flavors) > 0
	for _, name := range set.Flavors {
		labels, known := flavors[name]
		set, complete = withNodeLabels(set, labels), complete && known
	}
	return set, complete
}

func withNodeLabels(set v1alpha1.PodSet, labels map[string]string) v1alpha1.PodSet {
	if len(labels) == 0 || !hasDevices(set) {
		return set
	}
	merged := maps.Clone(labels)
	maps.Copy(merged, set.NodeLabels)
	set.NodeLabels = FirstEntries(merged, MaxEntries, modelLabels()...)
	return set
}

// FirstEntries returns a map with at most limit entries: the preferred keys, and then the first by key.
func FirstEntries[M ~map[K]V, K ~string, V any](all M, limit int, preferred ...K) M {
	if len(all) <= limit {
		return all
	}
	first := M{}
	for _, key := range slices.Concat(preferred, slices.Sorted(maps.Keys(all))) {
		if value, found := all[key]; found && len(first) < limit {
			first[key] = value
		}
	}
	return first
}

// Admitted reports whether allocations come from Workloads, and not just from what a job asked for.
func Admitted(allocations []v1alpha1.Allocation) bool {
	return slices.ContainsFunc(allocations, func(a v1alpha1.Allocation) bool { return len(a.Admissions) > 0 })
}

// MergeAllocations adds the admissions that are new, and modifies neither list. A known admission keeps its pod
// sets, even if its flavor is edited later. An admission replaces an allocation that only records what the job
// asked for.
func MergeAllocations(known, more []v1alpha1.Allocation) []v1alpha1.Allocation {
	if !Admitted(more) {
		if len(known) == 0 {
			return more
		}
		return known
	}
	var all []v1alpha1.Allocation
	for _, allocation := range known {
		if len(allocation.Admissions) > 0 {
			all = append(all, v1alpha1.Allocation{PodSets: allocation.PodSets, Admissions: slices.Clone(allocation.Admissions)})
		}
	}
	for _, allocation := range more {
		for _, admission := range allocation.Admissions {
			all = withAdmission(all, allocation.PodSets, admission)
		}
	}
	return all
}

func withAdmission(all []v1alpha1.Allocation, sets []v1alpha1.PodSet, admission v1alpha1.Admission) []v1alpha1.Allocation {
	for _, allocation := range all {
		for i := range allocation.Admissions {
			known := &allocation.Admissions[i]
			if known.Group == admission.Group && known.From.Equal(&admission.From) && (sameSize(allocation.PodSets, sets) || isUnrecorded(allocation.PodSets) || isUnrecorded(sets)) {
				// A watcher can hear of a deletion late but never early.
				if known.Until == nil || admission.Until != nil && admission.Until.Add(ClockSkew).Before(known.Until.Time) {
					known.Until = admission.Until
				}
				return all
			}
		}
	}
	if knownAsResize(all, sets, admission) {
		return all
	}
	if isUnrecorded(sets) {
		return withUnrecorded(all, admission)
	}
	i := slices.IndexFunc(all, func(a v1alpha1.Allocation) bool {
		return len(a.Admissions) < maxAdmissions && samePodSets(a.PodSets, sets)
	})
	switch {
	case i >= 0:
		all[i].Admissions = append(all[i].Admissions, admission)
	case len(all) < maxAllocations-1:
		all = append(all, v1alpha1.Allocation{PodSets: sets, Admissions: []v1alpha1.Admission{admission}})
	default:
		all = withUnrecorded(all, admission)
	}
	return all
}

// knownAsResize reports whether an admission is already on record as a resize: its time is known with another size,
// and its size with a later time. A watcher that started after an in-place resize wrongly dates the new size from
// the admission.
func knownAsResize(all []v1alpha1.Allocation, sets []v1alpha1.PodSet, admission v1alpha1.Admission) bool {
	var admitted, resized bool
	for _, allocation := range all {
		for _, known := range allocation.Admissions {
			if known.Group == admission.Group {
				admitted = admitted || known.From.Equal(&admission.From)
				resized = resized || admission.From.Before(&known.From) && sameSize(allocation.PodSets, sets)
			}
		}
	}
	return admitted && resized
}

func samePodSets(a, b []v1alpha1.PodSet) bool { return equality.Semantic.DeepEqual(a, b) }

// sameSize compares pod counts and flavors. That tells apart two admissions in the same second, as when an elastic
// job grows right after its admission.
func sameSize(a, b []v1alpha1.PodSet) bool {
	return slices.EqualFunc(a, b, func(a, b v1alpha1.PodSet) bool { return a.Pods == b.Pods && slices.Equal(a.Flavors, b.Flavors) })
}
