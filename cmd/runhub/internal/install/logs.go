package install

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These annotations on the hub's ClusterRole on a worker say that a right was left out on purpose. A role
// that merely lacks the right may come from an earlier release.
const (
	relayAnnotation = "runhub.dev/log-relay"
	tailsAnnotation = "runhub.dev/log-tails"
	turnedOff       = "false"
)

// LogAccess says which rights to logs a worker's roles go without.
type LogAccess struct{ NoRelay, NoTails bool }

func logAccessOf(annotations map[string]string) LogAccess {
	return LogAccess{NoRelay: annotations[relayAnnotation] == turnedOff, NoTails: annotations[tailsAnnotation] == turnedOff}
}

// allowLogs adds the rights to logs that are not turned off, and notes those that are.
func (m Manifests) allowLogs(access LogAccess) error {
	notes := map[string]string{}
	for _, grant := range []struct {
		off                    bool
		annotation, role, file string
	}{
		{access.NoRelay, relayAnnotation, workerRole, "rbac/worker-relay.yaml"},
		{access.NoTails, tailsAnnotation, workerRole, "rbac/worker-tails.yaml"},
		{access.NoTails, tailsAnnotation, spokeRole, "rbac/spoke-tails.yaml"},
	} {
		if grant.off {
			notes[grant.annotation] = turnedOff
		} else if err := m.addRules(grant.role, grant.file); err != nil {
			return err
		}
	}
	if len(notes) > 0 {
		m.clusterRole(workerRole).SetAnnotations(notes)
	}
	return nil
}

// addRules adds the rules in a file to the named ClusterRole, if the manifests include that role.
func (m Manifests) addRules(name, file string) error {
	added, err := readRules[any](file)
	if role := m.clusterRole(name); role != nil {
		rules, _ := role.Object["rules"].([]any)
		role.Object["rules"] = append(rules, added...)
	}
	return err
}

func (m Manifests) clusterRole(name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(m, func(o *unstructured.Unstructured) bool { return o.GetKind() == "ClusterRole" && o.GetName() == name }); i >= 0 {
		return m[i]
	}
	return nil
}
