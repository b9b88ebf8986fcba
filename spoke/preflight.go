package spoke

import (
	"context"
	"fmt"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/spoke/api/v1alpha1"
)

// preflight returns an error that names the CRD or permission which the spoke lacks. An informer would only retry forever.
func preflight(ctx context.Context, config *rest.Config, options Options) error {
	config = rest.CopyConfig(config)
	config.Timeout = 15 * time.Second
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	// WORKER is a placeholder, since the spoke's own kubeconfig context lacks the rights to install.
	install := fmt.Sprintf("run `runhub install worker --context WORKER --namespace %s --repair=%s`", options.Namespace, options.Repair)
	reports := schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: "jobsetreports"}
	if served, err := discovery.IsResourceEnabled(cluster.Discovery(), reports); err != nil {
		return fmt.Errorf("cannot use the cluster (%w); check the kubeconfig, and that the cluster is up", err)
	} else if !served {
		return fmt.Errorf("the cluster does not serve %s; %s", reports.GroupResource(), install)
	}
	for _, need := range []daemon.Permission{
		{Verb: "watch", Resource: "pods"},
		{Verb: "watch", Resource: "nodes"},
		{Verb: "watch", Group: "batch", Resource: "jobs"},
		{Verb: "watch", Group: jobset.GroupVersion.Group, Resource: "jobsets"},
		{Verb: "create", Group: reports.Group, Resource: reports.Resource},
		{Verb: "create", Group: reports.Group, Resource: "spokestatuses", Namespace: options.Namespace},
	} {
		if err := require(ctx, cluster, need, install+", and use the credentials of its ServiceAccount "+name); err != nil {
			return err
		}
	}
	for _, need := range repairNeeds(options) {
		if err := require(ctx, cluster, need, "start it with --repair=report, or allow repairs: set the chart's spoke.repair=safe, or "+install); err != nil {
			return err
		}
	}
	return nil
}

// repairNeeds returns the rights to change pods that the options call for. A pod is put back wherever
// an earlier spoke left it, but deleted only in the namespaces that are repaired.
func repairNeeds(options Options) []daemon.Permission {
	if options.Repair == RepairReport {
		return nil
	}
	namespaces := options.RepairNamespaces
	if namespaces == nil {
		namespaces = []string{metav1.NamespaceAll}
	}
	needs := []daemon.Permission{{Verb: "patch", Resource: "pods"}, {Verb: "patch", Resource: "pods", Subresource: "status"}}
	for _, namespace := range namespaces {
		needs = append(needs, daemon.Permission{Verb: "delete", Resource: "pods", Namespace: namespace})
	}
	return needs
}

// require fails with the fix if the spoke lacks a right.
func require(ctx context.Context, cluster kubernetes.Interface, need daemon.Permission, fix string) error {
	if allowed, err := daemon.Allowed(ctx, cluster, need); err != nil {
		return fmt.Errorf("checking the spoke's permissions: %w", err)
	} else if !allowed {
		return fmt.Errorf("the spoke may not %s %s; %s", need.Verb, path.Join(need.Resource, need.Subresource), fix)
	}
	return nil
}
