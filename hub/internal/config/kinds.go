package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// validateExcludedKinds requires an unknown kind to include its group, so that a misspelt kind is noticed.
func validateExcludedKinds(names kinds.Names, r *report) {
	known := kinds.All()
	for _, kind := range []schema.GroupKind{{Kind: "Pod"}, {Group: "apps", Kind: "StatefulSet"}, kinds.WorkloadKind()} {
		known = append(known, kinds.For(kind))
	}
	for i, name := range names {
		word, _, _ := strings.Cut(name, ".")
		if strings.HasPrefix(strings.ToLower(word), "deployment") {
			r.add(fmt.Sprintf("excludeKinds[%d]", i), fmt.Sprintf("is %q, but each pod of a Deployment has a run of its own; use Pod", name))
			continue
		}
		// Job is a kind of several groups, such as Volcano's.
		misplaced := slices.ContainsFunc(known, func(kind kinds.Kind) bool {
			return kinds.IsCalled(kind.GroupKind(), word) && (kind.Kind != "Job" || strings.HasSuffix(name, "."+kind.Group))
		})
		qualified := !misplaced && strings.Count(name, ".") >= 2 && len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0
		if !qualified && !slices.ContainsFunc(known, func(kind kinds.Kind) bool { return kinds.IsCalled(kind.GroupKind(), name) }) {
			r.add(fmt.Sprintf("excludeKinds[%d]", i), fmt.Sprintf("is %q; use %s, or another kind with its group, such as RayService.ray.io", name, kindNames(known)))
		}
	}
}

func kindNames(all []kinds.Kind) string {
	var names []string
	for _, kind := range all {
		names = append(names, kind.Kind)
	}
	return strings.Join(names, ", ")
}

func validateAccelerators(rules []model.AcceleratorRule, r *report) {
	for i, rule := range rules {
		key := fmt.Sprintf("accelerators[%d]", i)
		if _, err := path.Match(rule.Resource, ""); err != nil || len(validation.IsQualifiedName(strings.ReplaceAll(rule.Resource, "*", "x"))) > 0 ||
			!model.IsExtended(corev1.ResourceName(rule.Resource)) {
			r.add(key+".resource", fmt.Sprintf("is %q; set it to an extended resource, such as example.com/npu or example.com/npu-*", rule.Resource))
		}
		if rule.ModelLabel != "" && len(validation.IsQualifiedName(rule.ModelLabel)) > 0 {
			r.add(key+".modelLabel", fmt.Sprintf("%q is not a label's key; write one such as example.com/npu-model", rule.ModelLabel))
		}
	}
}
