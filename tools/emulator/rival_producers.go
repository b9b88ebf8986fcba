package emulator

import (
	"cmp"
	"context"
	"maps"
	"strings"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// sdkRun invents what a user's code would pass to the SDK. The values bear the
// producer's mark, so that a test can tell who wrote a field.
func (r Rival) sdkRun(js *jobset.JobSet) object {
	run := r.newRun(js, "sdk-"+js.Name, "xprof")
	run["runSet"] = "sdk-group"
	run["artifacts"] = object{"gcsPath": "gs://sdk-bucket/" + js.Name}
	run["configs"] = object{"userConfigs": object{"batch_size": "256"}}
	run["labels"] = object{
		"created_by": "diagon_sdk", "create-tool-mode": "regular", "diagon_sdk_version": "1-0-0",
		"on_demand_xprof": "enabled", "sdk_report_system_metrics": "false",
		"accelerator_type": "tpu", "framework": "jax", "serving_engine": "",
	}
	if jobs := js.Spec.ReplicatedJobs; len(jobs) > 0 {
		child(run, "workloadDetails", "gke")["parentWorkload"] = js.Name + "-" + jobs[0].Name + "-0"
	}
	return run
}

func (p *Process) startSDK(ctx context.Context, own object) error {
	if p.producer == SDKGetsFirst {
		switch _, err := p.client.get(ctx, p.runID); {
		case err == nil:
			return p.update(ctx, reopenFailed)
		case !hasCode(err, codeNotFound):
			return err
		}
	}
	existing, err := p.client.create(ctx, p.runID, own)
	switch {
	case err != nil:
		return err
	case existing == "":
		return p.requestTargets(ctx)
	case p.producer == SDKLate2025:
		return ErrRunExists
	case p.producer == SDKGetsFirst:
		return nil
	}
	p.runID = existing
	return p.update(ctx, func(run object) {
		run["displayName"], run["runPhase"] = own["displayName"], phaseActive
		ensureChild(run, "artifacts")["gcsPath"] = text(own, "artifacts", "gcsPath")
		addTool(run, "xprof")
		if p.producer == SDKNewest {
			run["labels"], run["configs"] = own["labels"], own["configs"]
		}
	})
}

func reopenFailed(run object) {
	if text(run, "runPhase") == phaseFailed {
		run["runPhase"] = phaseActive
	}
}

// requestTargets makes the backend list the workload's hosts.
func (p *Process) requestTargets(ctx context.Context) error {
	return p.client.update(ctx, p.runID, "workload_details", func(run object) {
		if !hasTargets(run) {
			ensureChild(run, "workloadDetails")["targets"] = []any{}
		}
	})
}

func (r Rival) monitoredRun(js *jobset.JobSet) object {
	run := r.newRun(js, js.Name+"-"+js.CreationTimestamp.UTC().Format("20060102T150405"), "smon")
	run["labels"] = object{"created_by": "workload_monitoring"}
	return run
}

func (p *Process) startMonitoring(ctx context.Context, own object) error {
	existing, err := p.client.create(ctx, p.runID, own)
	if err != nil || existing == "" {
		return err
	}
	p.runID = existing
	return p.update(ctx, func(run object) { addTool(run, "smon") })
}

const xmanagerEnvPrefix = "XMC_MANAGED_XPROF_"

// xmanagerRun has defaults in place of XManager's database, so that it works
// with any JobSet.
func (r Rival) xmanagerRun(js *jobset.JobSet) object {
	env := xmanagerEnv(js)
	run := r.newRun(js, cmp.Or(env["DISPLAY_NAME"], "xmanager-"+js.Name), "xprof")
	run["runSet"] = cmp.Or(env["RUN_GROUP"], "xmanager-group")
	run["artifacts"] = object{"gcs_path": cmp.Or(env["GCS_OBJECT_FOLDER"], "gs://xmanager-bucket/"+js.Name)}
	run["labels"] = object{"created_by": "xmanager", "experiment_id": "1", "workunit_id": "1"}
	return run
}

// xmanagerEnv returns XManager's variables, without their prefix, from the
// first container that has any.
func xmanagerEnv(js *jobset.JobSet) map[string]string {
	env := map[string]string{}
	for _, job := range js.Spec.ReplicatedJobs {
		for _, container := range job.Template.Spec.Template.Spec.Containers {
			for _, variable := range container.Env {
				if name, found := strings.CutPrefix(variable.Name, xmanagerEnvPrefix); found {
					env[name] = variable.Value
				}
			}
			if len(env) > 0 {
				return env
			}
		}
	}
	return env
}

func (p *Process) startXManager(ctx context.Context, own object) error {
	existing, err := p.client.create(ctx, p.runID, own)
	if err != nil {
		return err
	}
	p.runID = cmp.Or(existing, p.runID)
	return p.update(ctx, func(run object) {
		labels := ensureChild(run, "labels")
		if text(labels, "created_by") == "xmanager" && text(labels, listExistingLabel) == "true" {
			return
		}
		run["displayName"], run["runSet"] = own["displayName"], own["runSet"]
		// XManager itself adds gcs_path beside gcsPath, which the emulator would refuse.
		ensureChild(run, "artifacts")["gcsPath"] = text(own, "artifacts", "gcs_path")
		maps.Copy(labels, child(own, "labels"))
		labels[listExistingLabel] = "true"
	})
}
