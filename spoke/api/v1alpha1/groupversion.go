// Package v1alpha1 holds the kinds that the spoke writes on a worker cluster.
//
// Enums are open: a later release may add values, so treat an unknown one as "other".
//
// +kubebuilder:object:generate=true
// +groupName=runhub.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group and version of this package.
const (
	Group      = "runhub.dev"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version
)

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	groupVersion := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(groupVersion, &JobSetReport{}, &JobSetReportList{}, &SpokeStatus{}, &SpokeStatusList{}, &LogTail{}, &LogTailList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	return nil
}
