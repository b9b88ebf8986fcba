package main

import (
	"fmt"
	"os"
	"path"
)

const (
	hubChart    = "charts/runhub-hub"
	workerChart = "charts/runhub-worker"
	// sharedTemplates is edited in the hub's chart, and copied to the worker's.
	sharedTemplates = "/templates/_shared.tpl"
)

// destinations says which folders get each source. A chart's templates render a folder whole, so
// the copies need no editing. The folder rules holds no objects, but parts of one.
func destinations() map[string][]string {
	const manager, worker, spoke = hubChart + "/generated/manager", workerChart + "/generated/worker", workerChart + "/generated/spoke"
	return map[string][]string{
		"crd/runhub.dev_mlruns.yaml":         {manager},
		"crd/runhub.dev_workerclusters.yaml": {manager},
		"crd/runhub.dev_jobsetreports.yaml":  {spoke},
		"crd/runhub.dev_spokestatuses.yaml":  {spoke},
		"crd/runhub.dev_logtails.yaml":       {spoke},
		"rbac/spoke-tails.yaml":              {workerChart + "/generated/rules"},
		"rbac/worker-tails.yaml":             {workerChart + "/generated/rules"},
		"rbac/worker-relay.yaml":             {workerChart + "/generated/rules"},
		"admission/submitter.yaml":           {hubChart + "/generated/admission"},
		"rbac/account.yaml":                  {manager, worker},
		"rbac/manager.yaml":                  {manager},
		"rbac/tenant.yaml":                   {manager},
		"rbac/worker.yaml":                   {worker},
		"rbac/spoke.yaml":                    {spoke},
		"rbac/spoke-repair.yaml":             {workerChart + "/generated/rules"},
	}
}

func syncCharts(config tree) error {
	const notice = "Copied from config/%s by make generate. DO NOT EDIT."
	shared, err := os.ReadFile(config.path(hubChart + sharedTemplates))
	if err != nil {
		return err
	}
	wanted := map[string][]byte{workerChart + sharedTemplates: fmt.Appendf(nil, "{{/* "+notice+" */}}\n%s", hubChart+sharedTemplates, shared)}
	for _, pattern := range []string{"admission/*", "crd/*", "rbac/*"} {
		sources, err := config.glob(pattern)
		if err != nil {
			return err
		}
		for _, source := range sources {
			folders := destinations()[source]
			if folders == nil {
				return fmt.Errorf("%s is in no chart; add it to destinations in tools/cmd/charts", config.path(source))
			}
			content, err := os.ReadFile(config.path(source))
			if err != nil {
				return err
			}
			for _, folder := range folders {
				wanted[path.Join(folder, path.Base(source))] = fmt.Appendf(nil, "# "+notice+"\n%s", source, content)
			}
		}
	}
	return config.sync(wanted, "charts/*/generated/*/*")
}
