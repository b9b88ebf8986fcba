package kinds

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

type appWrapperSpec struct {
	Suspend   bool   `json:"suspend"`
	ManagedBy string `json:"managedBy"`
}

type appWrapperStatus struct {
	Phase      string             `json:"phase"`
	Resets     int32              `json:"resettingCount"`
	Conditions []metav1.Condition `json:"conditions"`
}

func appWrappers() Kind {
	return adapt(Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "workload.codeflare.dev", Version: "v1beta2", Kind: "AppWrapper"},
		Controller:       "workload.codeflare.dev/appwrapper-controller", NoSuspendedCondition: true, PodLabel: "workload.codeflare.dev/appwrapper",
	}, readAppWrapper)
}

func readAppWrapper(wrapper *object[appWrapperSpec, appWrapperStatus]) reading {
	found, conditions := reading{ManagedBy: wrapper.Spec.ManagedBy}, wrapper.Status.Conditions
	found.Suspended, found.Restarts = wrapper.Spec.Suspend, wrapper.Status.Resets
	if meta.IsStatusConditionTrue(conditions, "QuotaReserved") {
		found.Active = 1
	}
	if meta.IsStatusConditionTrue(conditions, "PodsReady") && wrapper.Status.Phase != "Failed" { // A failure leaves the condition as it was.
		found.Ready = 1
	}
	// An AppWrapper's phase has no timestamp, so the end is dated by a condition that turns false at the same time.
	var end model.Condition
	endBy := func(conditionType string) {
		if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil && condition.Status == metav1.ConditionFalse {
			end.At = condition.LastTransitionTime.Time
		}
	}
	switch phase := wrapper.Status.Phase; {
	case phase == "Succeeded":
		endBy("QuotaReserved")
		found.finish(v1alpha1.PhaseSucceeded, end)
	case phase == "Failed" && !meta.IsStatusConditionTrue(conditions, "ResourcesDeployed"):
		// A failed AppWrapper can keep its pods for debugging.
		if unhealthy := trueCondition(conditions, "Unhealthy"); unhealthy != nil {
			end.Reason, end.Message = unhealthy.Reason, unhealthy.Message
		}
		endBy("ResourcesDeployed")
		found.finish(v1alpha1.PhaseFailed, end)
	}
	return found
}
