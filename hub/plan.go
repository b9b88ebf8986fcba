package hub

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/hub/internal/mldiag"
)

const planPageSize = 500

// PlanItem is one thing that export would do, or a cloud run that belongs to no attempt and would be left alone.
type PlanItem = export.PlanItem

// PlanOptions configure Plan.
type PlanOptions struct {
	// ConfigFile, Kubeconfig, Context and GoogleCredentials are as for Run.
	ConfigFile, Kubeconfig, Context string
	GoogleCredentials               CredentialSource
	// Namespace, if set, limits the plan to the MLRuns in it.
	Namespace string
	// AlsoSearch lists further places to look for other runs, each as PROJECT/REGION.
	AlsoSearch []string
}

var destinationPattern = regexp.MustCompile(`^([a-z0-9][a-z0-9.:-]*)/([a-z][a-z0-9-]*)$`)

// Plan lists what a hub with this configuration would create, adopt and close in ML Diagnostics for
// the MLRuns on the manager. It changes nothing. If some destinations cannot be read, it returns
// both the items and an error.
func Plan(ctx context.Context, options PlanOptions) ([]PlanItem, error) {
	cfg, err := LoadConfig(options.ConfigFile)
	if err != nil {
		return nil, err
	}
	planner := &export.Planner{Clock: clock.RealClock{}}
	if planner.Policy, err = export.NewPolicy(cfg.Export); err != nil {
		return nil, err
	}
	if !planner.Policy.Enabled() {
		return nil, errors.New("export is disabled in this configuration, so it would do nothing; plan with a copy in which export.mode is Adopt or Create")
	}
	for _, place := range options.AlsoSearch {
		parts := destinationPattern.FindStringSubmatch(place)
		if parts == nil {
			return nil, fmt.Errorf("cannot search %q; write PROJECT/REGION, such as my-project/us-central1", place)
		}
		planner.AlsoSearch = append(planner.AlsoSearch, mldiag.Destination{Project: parts[1], Region: mldiag.RegionOf(parts[2])})
	}
	planner.Cloud = newCloud(cfg, options.GoogleCredentials, planner.Clock)

	access, err := findManager(ctx, cfg, options.Kubeconfig, options.Context, options.GoogleCredentials)
	if err != nil {
		return nil, err
	}
	target, err := connectManager(cfg, access, planner.Clock)
	if err != nil {
		return nil, err
	}
	planner.Manager = target.identity
	if err := readForPlan(ctx, target, options.Namespace, planner); meta.IsNoMatchError(err) {
		return nil, errors.New("the manager has no MLRuns to plan for; run `runhub install manager --context MANAGER`, and let a hub record them with export disabled")
	} else if err != nil {
		return nil, fmt.Errorf("reading from the manager at %s: %w", target.server, err)
	}
	return planner.Plan(ctx)
}

func readForPlan(ctx context.Context, target *managerCluster, namespace string, planner *export.Planner) error {
	reader, err := target.reader()
	if err != nil {
		return err
	}
	for next := ""; ; {
		var page v1alpha1.MLRunList
		if err := reader.List(ctx, &page, client.InNamespace(namespace), client.Limit(planPageSize), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			page.Items[i].ManagedFields = nil
			planner.Runs = append(planner.Runs, &page.Items[i])
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	planner.NamespaceLabels = map[string]labels.Set{}
	for _, run := range planner.Runs {
		if planner.Policy.NeedsNamespaces() && planner.NamespaceLabels[run.Namespace] == nil {
			var found corev1.Namespace
			if err := reader.Get(ctx, client.ObjectKey{Name: run.Namespace}, &found); err != nil {
				return err
			}
			planner.NamespaceLabels[run.Namespace] = found.Labels
		}
	}
	return nil
}
