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
	NewShapes().Share(sets)
	if !samePodSets(sets, want) {
		t.Errorf("got %+v", sets)
	}
	if reflect.ValueOf(sets[0].Requests).Pointer() != reflect.ValueOf(sets[1].Requests).Pointer() {
		t.Error("two equal pod sets have a map each")
	}
}
