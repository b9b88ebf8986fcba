package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"text/tabwriter"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

// startSDK waits for an attempt to run, and does what the SDK in its pods would. No container runs
// in the sandbox. It returns the attempt's worker.
func (d *demo) startSDK(ctx context.Context, name string, attempt int32) (worker string, err error) {
	run, err := d.await(ctx, name, func(s v1alpha1.MLRunStatus) bool {
		return s.Phase == v1alpha1.PhaseRunning && s.CanonicalAttempt >= attempt
	})
	if err != nil {
		return "", err
	}
	manifest, err := d.run(ctx, run.Status.Cluster, nil, "get", "jobset", name, "--output=json")
	if err != nil {
		return "", err
	}
	var copied jobset.JobSet
	if err := json.Unmarshal(manifest, &copied); err != nil {
		return "", err
	}
	id := run.Status.Canonical().Identity
	_, err = emulator.Rival{Endpoint: d.cloud, Producer: emulator.SDKNewest, Project: id.Project, Location: id.Location, Cluster: id.Name}.Start(ctx, &copied)
	return run.Status.Cluster, err
}

// exportSettled reports whether the canonical attempt has a cloud run, and no ended one's is open.
func exportSettled(s v1alpha1.MLRunStatus) bool {
	return s.Links.Diagnostics != "" && !slices.ContainsFunc(s.Attempts, func(a v1alpha1.Attempt) bool { return !a.Open() && a.Export.State != v1alpha1.CloudRunClosed })
}

func (d *demo) showCloud(ctx context.Context, runs []*v1alpha1.MLRun) error {
	answer, err := d.ask(ctx, "cloud", nil)
	if err != nil {
		return err
	}
	var filed []emulator.Run
	if err := json.Unmarshal(answer, &filed); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\nThe emulated ML Diagnostics has one run for each attempt, in its worker's project and region, whether or not the job uses its SDK:")
	table := tabwriter.NewWriter(d.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "JOBSET\tATTEMPT\tPROJECT\tREGION\tPHASE\tCREATED BY\tCANONICAL\tRUN ID")
	for _, run := range runs {
		for _, cloudRun := range filed {
			if cloudRun.Workload.Name != run.Spec.Source.Name {
				continue
			}
			attempt, canonical := "none", "no"
			if i := slices.IndexFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Export.ID == cloudRun.ID }); i >= 0 {
				attempt = fmt.Sprint(run.Status.Attempts[i].Number)
			}
			if cloudRun.ID == run.Status.Canonical().Export.ID {
				canonical = "yes"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", cloudRun.Workload.Name, attempt, cloudRun.Project, cloudRun.Region,
				cloudRun.Phase, cloudRun.Labels["created_by"], canonical, cloudRun.ID)
		}
	}
	return table.Flush()
}
