package verdict

import (
	"slices"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

func (j *judge) checkCloud() {
	filed := map[emulator.Workload]bool{}
	for _, cloudRun := range j.CloudRuns {
		j.Counts["Cloud runs"]++
		j.Counts["Cloud runs "+cloudRun.Phase]++
		copies := filter(j.Copies, func(c Copy) bool { return c.Started() && c.workload() == cloudRun.Workload })
		switch {
		case len(copies) == 0:
			j.violate("cloud run %s is of no copy that started: %+v", cloudRun.ID, cloudRun.Workload)
		case filed[cloudRun.Workload]:
			j.violate("%s has a second cloud run, %s", copies[0], cloudRun.ID)
		default:
			j.checkCloudRun(cloudRun, copies)
		}
		filed[cloudRun.Workload] = true
	}
	for i := range j.Runs {
		j.checkExport(&j.Runs[i])
	}
}

// checkCloudRun takes the copies that share the run, which is nearly always one.
func (j *judge) checkCloudRun(cloudRun emulator.Run, copies []Copy) {
	c := copies[0]
	rivals := slices.ContainsFunc(copies, func(c Copy) bool { return c.RivalRunID == cloudRun.ID })
	if rivals {
		j.Counts["Cloud runs shared with a rival"]++
	}
	if cloudRun.ID != c.runID() && !rivals || cloudRun.Project != c.Identity.Project || cloudRun.Region != strings.TrimSuffix(c.Identity.Location, "-b") {
		j.violate("%s is filed as %s/%s/%s", c, cloudRun.Project, cloudRun.Region, cloudRun.ID)
	}
	if cloudRun.Phase == "ACTIVE" {
		j.violate("%s has a cloud run that is still ACTIVE", c)
	}
}

func (j *judge) checkExport(run *v1alpha1.MLRun) {
	name := run.Spec.Source.Name
	if slices.Contains(run.Finalizers, v1alpha1.ExportFinalizer) {
		j.violate("%s still has the finalizer", name)
	}
	for _, a := range run.Status.Attempts {
		// An attempt on an unknown worker has nowhere to be looked for.
		if a.Export.Unclosed() || a.Export.State == "" && a.Cluster != "" {
			j.violate("%s: the export of attempt %d is not over, but %q (%s)", name, a.Number, a.Export.State, a.Export.Reason)
		}
	}
	a := run.Status.Canonical()
	if a == nil || a.RunID == "" || a.Export.State == v1alpha1.CloudRunShared {
		return
	}
	i := slices.IndexFunc(j.CloudRuns, func(r emulator.Run) bool {
		return r.ID == a.Export.ID && r.Workload.Name == name && a.CreatedAt != nil && r.Workload.CreatedAt.Equal(a.CreatedAt.Time)
	})
	want := map[v1alpha1.Phase]string{v1alpha1.PhaseSucceeded: "COMPLETED", v1alpha1.PhaseFailed: "FAILED"}[a.Result.Phase]
	switch {
	case i < 0:
		j.violate("%s: the canonical attempt has no cloud run", name)
	case want == "" || j.CloudRuns[i].Phase == want:
	case a.Export.Frozen && j.CloudRuns[i].Phase == "COMPLETED":
		j.Counts["Cloud runs of a failure, frozen as COMPLETED"]++
	default:
		j.violate("%s %s, but its cloud run is %s", name, a.Result.Phase, j.CloudRuns[i].Phase)
	}
}
