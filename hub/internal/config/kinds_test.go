package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

func TestKindsAndAcceleratorsThatLoad(t *testing.T) {
	for name, tc := range map[string]struct {
		content string
		want    func(*Config)
	}{
		"kinds as kubectl names them": {"excludeKinds: [RayJob, jobs, job.batch, pod, StatefulSet]", func(c *Config) {
			c.ExcludeKinds = kinds.Names{"RayJob", "jobs", "job.batch", "pod", "StatefulSet"}
		}},
		"an unknown kind with its group": {"excludeKinds: [RayService.ray.io]", func(c *Config) { c.ExcludeKinds = kinds.Names{"RayService.ray.io"} }},
		"a built-in kind with its group": {"excludeKinds: [StatefulSet.apps]", func(c *Config) { c.ExcludeKinds = kinds.Names{"StatefulSet.apps"} }},
		"accelerators": {"accelerators:\n- {resource: example.com/npu, modelLabel: example.com/model}\n- {resource: example.com/npu-*, slice: true}", func(c *Config) {
			c.Accelerators = []model.AcceleratorRule{{Resource: "example.com/npu", ModelLabel: "example.com/model"}, {Resource: "example.com/npu-*", Slice: true}}
		}},
		"kinds to export replace the default": {"export: {kinds: [LeaderWorkerSet]}", func(c *Config) { c.Export.Kinds = kinds.Names{"LeaderWorkerSet"} }},
		"a key with no value keeps it":        {"export:\n  kinds:", func(*Config) {}},
	} {
		t.Run(name, func(t *testing.T) {
			want := Default()
			tc.want(want)
			if diff := cmp.Diff(want, mustLoad(t, write(t, t.TempDir(), header+tc.content))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestBadKindsAndAcceleratorsNameTheCauseAndTheFix(t *testing.T) {
	const (
		useAKind = "; use TrainJob, JobSet, Job, PyTorchJob, TFJob, XGBoostJob, PaddleJob, JAXJob, MPIJob, RayJob, RayCluster, AppWrapper, LeaderWorkerSet, " +
			"Pod, StatefulSet, Workload, or another kind with its group, such as RayService.ray.io"
		useAResource = "; set it to an extended resource, such as example.com/npu or example.com/npu-*"
		noRunID      = ", for which the SDK derives no run ID; use TrainJob, JobSet, RayJob, LeaderWorkerSet"
	)
	for name, tc := range map[string]struct{ content, want string }{
		"a misspelt kind":                 {"excludeKinds:\n- Job\n- RayJobb", `5: excludeKinds[1]: is "RayJobb"` + useAKind},
		"an empty kind":                   {"excludeKinds: ['']", `3: excludeKinds[0]: is ""` + useAKind},
		"a kind in the wrong group":       {"excludeKinds: [Job.apps]", `3: excludeKinds[0]: is "Job.apps"` + useAKind},
		"a known kind in another group":   {"excludeKinds: [RayJob.ray.com]", `3: excludeKinds[0]: is "RayJob.ray.com"` + useAKind},
		"a Deployment":                    {"excludeKinds: [Deployment.apps]", `3: excludeKinds[0]: is "Deployment.apps", but each pod of a Deployment has a run of its own; use Pod`},
		"a kind with a version":           {"excludeKinds: [ray.io/v1.RayJob]", `3: excludeKinds[0]: is "ray.io/v1.RayJob"` + useAKind},
		"one kind, and no list":           {"excludeKinds: RayJob", "3: excludeKinds: must be a list; start each item with a dash"},
		"a kind with no run ID":           {"export: {kinds: [JobSet, Job]}", `3: export.kinds[1]: is "Job"` + noRunID},
		"a misspelt kind to export":       {"export: {kinds: [JobSett]}", `3: export.kinds[0]: is "JobSett"` + noRunID},
		"no resource":                     {"accelerators: [{modelLabel: a}]", `3: accelerators[0].resource: is ""` + useAResource},
		"a resource with no domain":       {"accelerators: [{resource: cpu}]", `3: accelerators[0].resource: is "cpu"` + useAResource},
		"one of Kubernetes' own":          {"accelerators: [{resource: kubernetes.io/npu}]", `3: accelerators[0].resource: is "kubernetes.io/npu"` + useAResource},
		"a bad pattern":                   {"accelerators: [{resource: 'example.com/npu['}]", `3: accelerators[0].resource: is "example.com/npu["` + useAResource},
		"a resource, and no rule":         {"accelerators: [example.com/npu]", "3: accelerators[0]: must be a mapping; write its keys as key: value"},
		"a label with its value":          {"accelerators: [{resource: a.io/npu, modelLabel: a=b}]", `3: accelerators[0].modelLabel: "a=b" is not a label's key; write one such as example.com/npu-model`},
		"a size, and no boolean":          {"accelerators: [{resource: a.io/npu, slice: half}]", "3: accelerators[0].slice: is not a boolean; set it to true or false"},
		"a key that a rule does not have": {"accelerators: [{resource: a.io/npu, model: x}]", "3: accelerators[0].model: unknown key; check its spelling and its indentation"},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff("hub.yaml:"+tc.want, refusal(t, header+tc.content)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
