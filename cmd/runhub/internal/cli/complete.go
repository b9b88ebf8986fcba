package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/internal/present"
)

// completionTimeout keeps a slow cluster from freezing a shell. What has arrived by then is offered.
const completionTimeout = 3 * time.Second

func offer(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || present.Plain(name) != name
	}), cobra.ShellCompDirectiveNoFileComp
}

func (f *clusterFlags) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return offer(slices.Collect(maps.Keys(f.rawConfig().Contexts)), prefix)
}

func (r *reader) completeRuns(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var names []string
	if client, filter, err := r.open(); err == nil && len(args) == 0 {
		names = query.Names(client.Runs(ctx, filter), prefix)
	}
	return offer(names, prefix)
}

func (r *reader) completeClusters(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var names []string
	if client, _, err := r.open(); err == nil {
		for _, worker := range client.Health(ctx).Workers {
			names = append(names, worker.Name)
		}
	}
	return offer(names, prefix)
}

func (r *reader) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	config, err := r.restConfig()
	if err != nil {
		return offer(nil, prefix)
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return offer(nil, prefix)
	}
	var names []string
	if namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
		for _, namespace := range namespaces.Items {
			names = append(names, namespace.Name)
		}
	}
	return offer(names, prefix)
}
