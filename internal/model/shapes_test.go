package model

import (
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestOnlyEqualShapesAreShared(t *testing.T) {
	set := func(cpu, pool string) v1alpha1.PodSet {
		return v1alpha1.PodSet{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}, NodeLabels: map[string]string{"pool": pool}}
	}
	sets := []v1alpha1.PodSet{set("1", "a"), set("1", "a"), set("2", "a"), set("1", "b"), {}}
	want := slices.Clone(sets)
	sets = NewShapes().PodSets(sets)
	if !samePodSets(sets, want) {
		t.Errorf("got %+v", sets)
	}
	if reflect.ValueOf(sets[0].Requests).Pointer() != reflect.ValueOf(sets[1].Requests).Pointer() {
		t.Error("two equal pod sets have a map each")
	}
}

func TestOnlyEqualListsAndLabelsAreShared(t *testing.T) {
	list := func(pods int64, claimed ...corev1.ResourceName) []v1alpha1.PodSet {
		return []v1alpha1.PodSet{{Name: "workers", Pods: pods, Claimed: claimed}}
	}
	shapes := NewShapes()
	first := shapes.PodSets(list(2))
	if again := shapes.PodSets(list(2)); &again[0] != &first[0] {
		t.Error("two equal lists are held apart")
	}
	for _, other := range [][]v1alpha1.PodSet{list(3), list(2, "example.com/gpu")} {
		if got := shapes.PodSets(slices.Clone(other)); !reflect.DeepEqual(got, other) {
			t.Errorf("got %+v for %+v", got, other)
		}
	}

	labels := shapes.Labels(map[string]string{"team": "vision"})
	if again := shapes.Labels(map[string]string{"team": "vision"}); reflect.ValueOf(again).Pointer() != reflect.ValueOf(labels).Pointer() {
		t.Error("two equal maps are held apart")
	}
	if got := shapes.Labels(map[string]string{"team": "speech"}); got["team"] != "speech" {
		t.Errorf("got %v", got)
	}
}
