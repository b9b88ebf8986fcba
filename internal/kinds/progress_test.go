package kinds

import (
	"fmt"
	"strings"
	"testing"

	"runhub.dev/runhub/internal/model"
)

// states are versions of a job, each with what stateOf should say of it.
type states map[string]struct{ spec, status, want string }

func (s states) check(t *testing.T, kind Kind) {
	t.Helper()
	for name, tc := range s {
		t.Run(kind.Kind+"/"+name, func(t *testing.T) {
			job := reduce[*model.Job](t, kind.Copies(), fmt.Sprintf("metadata: {%s}\nspec: {%s}\nstatus: {%s}", keptYAML, tc.spec, tc.status))
			if got := stateOf(job); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

// being returns conditions of these types, which turned true at second 5, or false if they begin with a !.
func being(types ...string) string {
	var conditions strings.Builder
	for _, name := range types {
		name, negated := strings.CutPrefix(name, "!")
		fmt.Fprintf(&conditions, "{type: %s, status: '%s', reason: Why, %s}, ", name, map[bool]string{false: "True", true: "False"}[negated], then)
	}
	return "conditions: [" + conditions.String() + "], "
}

func TestJobSetStates(t *testing.T) {
	const (
		first    = "replicatedJobs: [{name: a, replicas: 2}, {name: b, replicas: 1, template: {spec: {parallelism: 4}}"
		together = first + "}]"
		serial   = first + ", dependsOn: [{name: a, status: Complete}]}]"
		onReady  = first + ", dependsOn: [{name: a, status: Ready}]}]"
		inOrder  = together + ", startupPolicy: {startupPolicyOrder: InOrder}"
	)
	jobs := func(a, b string) string { return "replicatedJobsStatus: [{name: b, " + b + "}, {name: a, " + a + "}]" }
	states{
		"suspended":               {together + ", suspend: true", being("Suspended") + jobs("suspended: 2", "suspended: 1"), "suspended idle; a=2 b=4"},
		"starting":                {together, jobs("active: 2", "active: 1"), "starting; a=2 b=4"},
		"partly ready":            {together, jobs("active: 2, ready: 1", "active: 1, ready: 1"), "starting; a=2 b=4"},
		"running":                 {together, jobs("active: 2, ready: 2", "active: 1, ready: 1"), "running; a=2 b=4"},
		"one Job has succeeded":   {together, jobs("active: 1, ready: 1, succeeded: 1", "active: 1, ready: 1"), "running; a=1 b=4"},
		"one Job has failed":      {together, "restarts: 1, " + jobs("active: 2, ready: 2", "failed: 1"), "starting, restart 1; a=2 b=4"},
		"all have stopped":        {together, jobs("succeeded: 2", "failed: 1"), "finishing; a=2 b=4"},
		"succeeded":               {together, being("Completed") + jobs("succeeded: 2", "succeeded: 1"), "Succeeded/Why at 5; a=2 b=4"},
		"a Job with no pods":      {"replicatedJobs: [{name: a, replicas: 1}, {name: b, replicas: 1, template: {spec: {parallelism: 0}}}]", jobs("active: 1, ready: 1", ""), "running; a=1 b=0"},
		"the first stage":         {serial, jobs("active: 2, ready: 2", ""), "running; a=2 b=0"},
		"between the stages":      {serial, jobs("succeeded: 2", ""), "starting; a=0 b=4"},
		"the second stage":        {serial, jobs("succeeded: 2", "active: 1, ready: 1"), "running; a=0 b=4"},
		"both stages succeeded":   {serial, being("Completed") + jobs("succeeded: 2", "succeeded: 1"), "Succeeded/Why at 5; a=0 b=4"},
		"the first stage failed":  {serial, being("Failed") + jobs("failed: 2", ""), "Failed/Why at 5; a=2 b=0"},
		"waiting for readiness":   {onReady, jobs("active: 2, ready: 1", ""), "starting; a=2 b=0"},
		"no longer waiting":       {onReady, jobs("active: 2, ready: 2", ""), "starting; a=2 b=4"},
		"a dependency is unready": {onReady, jobs("active: 2", "active: 1, ready: 1"), "starting; a=2 b=4"},
		"in order, the first":     {inOrder, jobs("active: 2", ""), "starting; a=2 b=0"},
		"in order, the second":    {inOrder, jobs("active: 2, ready: 2", ""), "starting; a=2 b=4"},
	}.check(t, JobSet())
}

func TestTrainJobStates(t *testing.T) {
	states{
		"suspended":    {"suspend: true", being("Suspended") + "jobsStatus: [{name: node, suspended: 1}]", "suspended idle"},
		"starting":     {"", "jobsStatus: [{name: node, active: 1}]", "starting"},
		"partly ready": {"", "jobsStatus: [{name: launcher, active: 1, ready: 1}, {name: node, active: 1}]", "starting"},
		"running":      {"", "jobsStatus: [{name: data, succeeded: 1}, {name: node, active: 1, ready: 1}]", "running"},
		"succeeded":    {"", being("Complete"), "Succeeded/Why at 5"},
		"failed":       {"", being("Failed"), "Failed/Why at 5"},
	}.check(t, trainJobs())
}

func TestBatchJobStates(t *testing.T) {
	const two, many = "parallelism: 2, completions: 2", "parallelism: 2, completions: 10"
	states{
		"suspended":                  {two + ", suspend: true", being("Suspended"), "suspended idle; main=2"},
		"suspended half way":         {many + ", suspend: true", being("Suspended") + "succeeded: 1", "suspended starting; main=2"},
		"resumed":                    {two, being("!Suspended"), "idle; main=2"},
		"starting":                   {two, "active: 2", "starting; main=2"},
		"partly ready":               {two, "active: 2, ready: 1", "starting; main=2"},
		"running":                    {two, "active: 2, ready: 2", "running; main=2"},
		"one pod by default":         {"", "active: 1, ready: 1", "running; main=1"},
		"fewer completions":          {"parallelism: 9, completions: 1", "active: 1, ready: 1", "running; main=1"},
		"one pod has succeeded":      {two, "active: 1, ready: 1, succeeded: 1", "running; main=1"},
		"and is not counted yet":     {two, "active: 1, ready: 1, uncountedTerminatedPods: {succeeded: [p]}", "running; main=1"},
		"between completions":        {many, "active: 2, ready: 1, succeeded: 5", "running; main=2"},
		"at the last completion":     {many, "active: 1, ready: 1, succeeded: 9", "running; main=1"},
		"backing off":                {two, "failed: 2", "starting; main=2"},
		"backing off half way":       {many, "succeeded: 5, failed: 2", "starting; main=2"},
		"all pods have succeeded":    {two, "succeeded: 2", "finishing; main=0"},
		"about to fail, never ready": {two, being("FailureTarget") + "ready: 1, uncountedTerminatedPods: {failed: [p]}", "finishing; main=2"},
		"about to succeed":           {many, being("SuccessCriteriaMet") + "succeeded: 1", "finishing; main=2"},
		"succeeded":                  {two, being("SuccessCriteriaMet", "Complete") + "succeeded: 2", "Succeeded/Why at 5; main=0"},
		"failed":                     {two, being("FailureTarget", "Failed") + "failed: 2", "Failed/Why at 5; main=2"},
	}.check(t, batchJobs())
}

func TestKubeflowStates(t *testing.T) {
	for field, kind := range map[string]Kind{
		"pytorch": kubeflowJobs("PyTorchJob"), "tf": kubeflowJobs("TFJob"), "xgb": kubeflowJobs("XGBoostJob"),
		"paddle": kubeflowJobs("PaddleJob"), "jax": kubeflowJobs("JAXJob"), "mpi": mpiJobs(),
	} {
		spec := field + "ReplicaSpecs: {Worker: {replicas: 2}, Master: {}}"
		pods := func(master, workers string) string {
			return "startTime: '2026-03-01T12:00:01Z', replicaStatuses: {Master: {" + master + "}, Worker: {" + workers + "}}"
		}
		states{
			"new":                    {spec, being("Created"), "idle; master=1 worker=2"},
			"suspended":              {spec + ", runPolicy: {suspend: true}", being("Suspended", "!Running") + pods("", ""), "suspended idle; master=1 worker=2"},
			"not resumed yet":        {spec, being("Suspended") + pods("", ""), "idle; master=1 worker=2"},
			"its pods are pending":   {spec, being("!Suspended") + pods("", ""), "starting; master=1 worker=2"},
			"only the master runs":   {spec, being("Running") + pods("active: 1", ""), "starting; master=1 worker=2"},
			"partly ready":           {spec, being("Running") + pods("active: 1", "active: 1"), "starting; master=1 worker=2"},
			"no master yet":          {spec, "replicaStatuses: {Worker: {active: 2}}", "starting; master=1 worker=2"},
			"running":                {spec, being("Running") + pods("active: 1", "active: 2"), "running; master=1 worker=2"},
			"a worker has succeeded": {spec, being("Running") + pods("active: 1", "active: 1, succeeded: 1"), "running; master=1 worker=1"},
			"restarting":             {spec, being("Restarting") + pods("active: 1", "active: 1, failed: 1"), "starting; master=1 worker=2"},
			"all have succeeded":     {spec, being("Running") + pods("succeeded: 1", "succeeded: 2"), "finishing; master=0 worker=0"},
			"succeeded":              {spec, being("!Running", "Succeeded") + pods("succeeded: 1", "active: 2"), "Succeeded/Why at 5; master=0 worker=2"},
			"failed":                 {spec, being("!Running", "Failed") + pods("failed: 1", "active: 2"), "Failed/Why at 5; master=1 worker=2"},
		}.check(t, kind)
	}
}

func TestRayJobStates(t *testing.T) {
	const (
		is    = "jobDeploymentStatus: "
		ready = ", rayClusterStatus: {state: ready, desiredWorkerReplicas: 2, readyWorkerReplicas: "
		ended = ", endTime: '2026-03-01T12:00:05Z'"
	)
	states{
		"new":                       {"", "", "idle"},
		"created suspended":         {"suspend: true", is + "Initializing", "suspended idle"},
		"suspending":                {"suspend: true", is + "Suspending", "suspended idle"},
		"suspended":                 {"suspend: true", is + "Suspended", "suspended idle"},
		"not resumed yet":           {"", is + "Suspended", "idle"},
		"invalid":                   {"", is + "ValidationFailed", "idle"},
		"starting":                  {"", is + "Initializing", "starting"},
		"running":                   {"", is + "Running" + ready + "2}", "running"},
		"a worker is lost":          {"", is + "Running" + ready + "1}", "starting"},
		"retried":                   {"", is + "Initializing, failed: 1", "starting, restart 1"},
		"succeeded":                 {"", is + "Complete, jobStatus: SUCCEEDED" + ended, "Succeeded/Succeeded at 5"},
		"succeeded on a retry":      {"", is + "Complete, jobStatus: SUCCEEDED, failed: 1" + ended, "Succeeded/Succeeded at 5, restart 1"},
		"only its submitter failed": {"", is + "Failed, jobStatus: SUCCEEDED, failed: 1" + ended, "Succeeded/Succeeded at 5"},
		"stopped":                   {"", is + "Complete, jobStatus: STOPPED" + ended, "Failed/Failed at 5"},
		"failed":                    {"", is + "Failed, jobStatus: FAILED, reason: AppFailed, failed: 1" + ended, "Failed/AppFailed at 5"},
		"failed, with no end time":  {"", is + "Failed", "Failed/Failed at 0"},
	}.check(t, rayJobs())
}

func TestRayClusterStates(t *testing.T) {
	const dispatched, ready = "managedBy: kueue.x-k8s.io/multikueue", "state: ready, desiredWorkerReplicas: 2, readyWorkerReplicas: "
	group := func(fields string) string { return "workerGroupSpecs: [{groupName: GPU, " + fields + "}]" }
	states{
		"suspended":                   {"suspend: true", "state: suspended", "suspended idle"},
		"starting":                    {"", "state: suspended", "starting"},
		"resumed only on the manager": {dispatched, "", "idle"},
		"running on a worker":         {dispatched, ready + "2", "running"},
		"running":                     {group("replicas: 2"), ready + "2", "running; gpu=2"},
		"a worker is lost":            {group("replicas: 2"), ready + "1", "starting; gpu=2"},
		"it never finishes":           {"", "state: failed", "starting"},
		"several hosts to a replica":  {group("replicas: 2, numOfHosts: 4"), "", "starting; gpu=8"},
		"below its minimum":           {group("replicas: 0, minReplicas: 3"), "", "starting; gpu=3"},
		"above its maximum":           {group("replicas: 9, maxReplicas: 5"), "", "starting; gpu=5"},
		"a suspended group":           {group("replicas: 2, suspend: true"), "", "starting; gpu=0"},
	}.check(t, rayClusters())
}

func TestAppWrapperStates(t *testing.T) {
	states{
		"suspended":                  {"suspend: true", being("!QuotaReserved") + "phase: Suspended", "suspended idle"},
		"starting":                   {"", being("QuotaReserved", "ResourcesDeployed", "!PodsReady") + "phase: Running", "starting"},
		"running":                    {"", being("QuotaReserved", "ResourcesDeployed", "PodsReady") + "phase: Running", "running"},
		"reset":                      {"", being("QuotaReserved", "!PodsReady") + "phase: Resetting, resettingCount: 2", "starting, restart 2"},
		"succeeded":                  {"", being("!QuotaReserved", "ResourcesDeployed") + "phase: Succeeded", "Succeeded/Succeeded at 5"},
		"failed, and still deployed": {"", being("QuotaReserved", "ResourcesDeployed", "PodsReady", "Unhealthy") + "phase: Failed", "starting"},
		"failed":                     {"", being("!QuotaReserved", "!ResourcesDeployed", "Unhealthy") + "phase: Failed", "Failed/Why at 5"},
	}.check(t, appWrappers())
}

func TestLeaderWorkerSetStates(t *testing.T) {
	const spec, pods = "replicas: 2, leaderWorkerTemplate: {size: 4}", "; main=8 leader=2 worker=6"
	states{
		"new":              {spec, "", "idle" + pods},
		"starting":         {spec, "replicas: 2", "starting" + pods},
		"partly ready":     {spec, "replicas: 2, readyReplicas: 1", "starting" + pods},
		"running":          {spec, "replicas: 2, readyReplicas: 2", "running" + pods},
		"a rolling update": {spec, "replicas: 3, readyReplicas: 2", "running; main=12 leader=3 worker=9"},
		"the defaults":     {"", "replicas: 1, readyReplicas: 1", "running; main=1 leader=1 worker=0"},
	}.check(t, leaderWorkerSets())
}
