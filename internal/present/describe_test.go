package present

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func TestDescription(t *testing.T) {
	var out strings.Builder
	must(t, (&Description{Run: movedRun(), Warnings: []string{"Stale."}, Contexts: map[int32]string{1: "east"}, Now: minute(30).Time, SeenUntil: inSight}).Print(&out))
	wantEqual(t, out.String(), `Name:             train-1
Namespace:        vision
Source:           JobSet train, submitted 30m ago
Phase:            Running (JobsReady)
Why:              Running on worker-b.
Cluster:          worker-b
Pods:             2 x w
Accelerators:     16 x nvidia.com/gpu
Goodput:          0.0% (Starting 24m0s, Stray 9m0s)
Warning:          Stale.

Stray copy
  Attempt 1 still runs on worker-a and holds 16 x h100, although nobody waits for it. Unless Kueue is about to reconnect and take its result, remove it.
    echo '{"preconditions":{"uid":"copy"}}' | kubectl --context east delete -f - --raw /apis/jobset.x-k8s.io/v1alpha2/namespaces/vision/jobsets/train

Timeline
  TIME (UTC)           AFTER  ATTEMPT  CLUSTER   EVENT
  2026-03-01 12:00:00  0s     -        -         Submitted
  2026-03-01 12:05:00  5m     1        worker-a  Copy created
  2026-03-01 12:06:00  6m     1        worker-a  Starting
  2026-03-01 12:07:00  7m     1        worker-a  Suspended
  2026-03-01 12:08:00  8m     1        worker-a  Resumed
  2026-03-01 12:19:00  19m    2        worker-b  Copy created
  2026-03-01 12:20:00  20m    2        worker-b  Starting
  2026-03-01 12:21:00  21m    1        worker-a  Left running for nobody

Attempt 1 on worker-a: Open
  Cluster:        p/us-east4/gke-a
  Accelerators:   16 x h100
  Logs:           runhub logs train-1 -n vision --attempt 1

Attempt 2 on worker-b: Running (stands for the run)
  Accelerators:   16 x nvidia.com/gpu
  Logs:           runhub logs train-1 -n vision
`)
}

func TestViewsKeepTextPlain(t *testing.T) {
	run := movedRun()
	status, a := &run.Status, &run.Status.Attempts[0]
	status.Reason, status.Message, status.Queue, status.Cluster, status.Links.JobSet = hostile, hostile, hostile, hostile, hostile
	status.Labels, status.PodSets[0].Name = map[string]string{hostile: hostile}, hostile
	status.Conditions = []metav1.Condition{{Type: hostile, Status: metav1.ConditionTrue, Message: hostile}}
	a.Cluster, a.Identity.Name, a.AcceleratorType, a.Result.Message, a.FirstFailure.Pod, a.Export.Message = hostile, hostile, hostile, hostile, hostile, hostile
	a.Interruptions = []v1alpha1.Interruption{{
		At: *minute(7), Cause: hostile, Reason: hostile, Message: hostile, Pod: hostile, Container: hostile, Node: hostile, NodeProblem: hostile, Hint: hostile,
		Preemptor: v1alpha1.Preemptor{Kind: hostile, Name: hostile},
	}}
	status.CheckpointInterval = hostile

	var out strings.Builder
	must(t, (&Description{Run: run, Warnings: []string{hostile}, SeenUntil: inSight}).Print(&out))
	table := NewRunTable(&out, RunColumns{Wide: true, Namespace: true})
	table.Add(run, nil, minute(30).Time)
	must(t, table.Flush())
	must(t, Clusters(&out, []v1alpha1.WorkerCluster{{Status: v1alpha1.WorkerClusterStatus{
		Identity: a.Identity, Conditions: []metav1.Condition{{Type: v1alpha1.ConditionConnected, Message: hostile}},
	}}}, nil, true, minute(30).Time))
	wantHarmless(t, out.String())
}

func inSight(string) time.Time { return model.Never() }
