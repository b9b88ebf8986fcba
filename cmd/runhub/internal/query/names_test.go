package query

import (
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// runOf returns a run of the job train, which is named after the job's UID.
func runOf(kind, uid string, submitted int64) *v1alpha1.MLRun {
	groupKind := schema.ParseGroupKind(kind)
	return &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Name: uid}, Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{
		APIGroup: groupKind.Group, Kind: groupKind.Kind, Name: "train", UID: types.UID(uid), CreatedAt: metav1.Unix(submitted, 0),
	}}}
}

func TestChoose(t *testing.T) {
	type runs = []*v1alpha1.MLRun
	type existing = []*model.Job
	const jobSetKind, trainJobKind = "JobSet.jobset.x-k8s.io", "TrainJob.trainer.kubeflow.org"
	jobSet, trainJob, job, laterJob := runOf(jobSetKind, "jobset", 1), runOf(trainJobKind, "trainjob", 2), runOf("Job.batch", "job", 3), runOf("Job.batch", "later", 4)
	rayJob, pod, volcanoJob := runOf("RayJob.ray.io", "rayjob", 5), runOf("Pod", "pod", 6), runOf("Job.batch.volcano.sh", "volcano", 7)
	live := func(kind string, uid, parent types.UID, queue string) *model.Job {
		return &model.Job{ObjectMeta: metav1.ObjectMeta{UID: uid}, Kind: schema.ParseGroupKind(kind), ParentUID: parent, Queue: queue}
	}
	parentAndChild := existing{live(trainJobKind, "trainjob", "", "main"), live(jobSetKind, "jobset", "trainjob", "")}
	for name, tc := range map[string]struct {
		target   string
		runs     runs
		existing existing
		// want is a run's name, the UID of a job that has none yet, or the end of the error.
		want string
	}{
		"nothing":                          {"train", nil, nil, ""},
		"the only kind, and its latest":    {"train", runs{laterJob, job}, nil, "later"},
		"a JobSet before a later Job":      {"train", runs{jobSet, job, rayJob}, nil, "jobset"},
		"the later of JobSet and TrainJob": {"train", runs{jobSet, trainJob, job}, nil, "trainjob"},
		"a JobSet that has no run yet":     {"train", runs{job}, existing{live(jobSetKind, "new", "", "")}, "awaits new"},
		"several kinds":                    {"train", runs{job, laterJob, rayJob, pod}, nil, "one of job/train, pod/train, rayjob/train"},
		"another kind that has no run yet": {"train", runs{rayJob}, existing{live("Job.batch", "new", "", "main")}, "one of job/train, rayjob/train"},
		"a Job that is not Kueue's":        {"train", runs{rayJob}, existing{live("Job.batch", "new", "", "")}, "rayjob"},
		"a Job that is submitted again":    {"train", runs{job}, existing{live("Job.batch", "new", "", "")}, "awaits new"},
		"the run of the Job that exists":   {"job/train", runs{job, laterJob}, existing{live("Job.batch", "job", "", "")}, "job"},
		"a kind beside a JobSet":           {"job/train", runs{jobSet, job, rayJob}, existing{live(jobSetKind, "jobset", "", "")}, "job"},
		"as kubectl prints it":             {"RayJobs.ray.io/train", runs{job, rayJob}, nil, "rayjob"},
		"a kind without an adapter":        {"pod/train", runs{job, pod}, nil, "pod"},
		"a kind that has no such job":      {"statefulset/train", runs{job, pod}, nil, ""},
		"one kind in two groups":           {"job/train", runs{job, volcanoJob}, nil, "one of job.batch.volcano.sh/train, job.batch/train"},
		"a kind with its group":            {"job.batch/train", runs{job, volcanoJob}, nil, "job"},
		"an MLRun's prefix":                {"mlrun.runhub.dev/train", runs{job}, nil, "job"},
		"a JobSet, not a later TrainJob":   {"jobset/train", runs{jobSet, trainJob}, nil, "jobset"},
		"a TrainJob's JobSet":              {"jobset/train", runs{trainJob}, parentAndChild, "trainjob"},
		"the same, once both are gone":     {"jobset/train", runs{trainJob}, nil, "trainjob"},
		"a TrainJob whose JobSet has it":   {"trainjob/train", runs{jobSet}, parentAndChild, "jobset"},
		"a TrainJob, not a new JobSet":     {"trainjob/train", runs{trainJob}, existing{live(jobSetKind, "new", "", "main")}, "trainjob"},
	} {
		t.Run(name, func(t *testing.T) {
			target, err := parseTarget(tc.target)
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			switch run, submitted, err := target.choose(tc.runs, tc.existing); {
			case err != nil:
				got = strings.TrimPrefix(err.Error(), tc.target+" is ambiguous; name ")
			case run != nil:
				got = run.Name
			case submitted != nil:
				got = "awaits " + string(submitted[0].UID)
			}
			wantEqual(t, got, tc.want)
		})
	}
}

func TestFindReadsOnlyTheKindsThatANameCanMean(t *testing.T) {
	absent, sourceRuns := refuse(http.StatusNotFound), func(kind string) exchange { return exchange{"source-name", page("1", "", *runOf(kind, "run", 0))} }
	child := object{"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": object{"name": "train", "uid": "child", "ownerReferences": []object{
		{"apiVersion": "workload.codeflare.dev/v1beta2", "kind": "AppWrapper", "name": "train", "uid": "run", "controller": true},
	}}}
	pastAChild := []exchange{{"metadata.name", page("1", "")}, sourceRuns("AppWrapper.workload.codeflare.dev"), {"/trainjobs/", absent}, {"/jobsets/", send(http.StatusOK, child)}}
	for _, kind := range kinds.All()[2:] {
		pastAChild = append(pastAChild, exchange{"/" + kind.Resource().Resource + "/train", refuse(http.StatusForbidden)})
	}
	for name, tc := range map[string]struct {
		target string
		script []exchange
	}{
		"a JobSet":                     {"train", []exchange{{"metadata.name", page("1", "")}, sourceRuns("JobSet.jobset.x-k8s.io"), {"/trainjobs/", absent}, {"/jobsets/", absent}}},
		"a Job":                        {"job/train", []exchange{sourceRuns("Job.batch"), {"/batch/v1/namespaces/team/jobs/train", absent}}},
		"a pod, under an older Kueue":  {"pod/train", []exchange{sourceRuns("Pod"), {"/v1beta2/namespaces/team/workloads", absent}, {"/v1beta1/namespaces/team/workloads", page("1", "")}}},
		"an AppWrapper, not its child": {"train", pastAChild},
	} {
		t.Run(name, func(t *testing.T) {
			if run, err := scripted(t, tc.script...).Find(t.Context(), "team", tc.target); err != nil || run.Name != "run" {
				t.Errorf("got %v, %v", run, err)
			}
		})
	}
}

func TestNames(t *testing.T) {
	job, pod := runOf("Job.batch", "a", 0), runOf("Pod", "b", 0)
	for name, tc := range map[string]struct {
		runs  []*v1alpha1.MLRun
		typed string
		want  []string
	}{
		"one kind":      {[]*v1alpha1.MLRun{job, job}, "", []string{"a", "train"}},
		"a shared name": {[]*v1alpha1.MLRun{job, pod}, "", []string{"a", "b", "job/train", "pod/train", "train"}},
		"a typed kind":  {[]*v1alpha1.MLRun{job}, "jobs/t", []string{"a", "jobs/train", "train"}},
		"another kind":  {[]*v1alpha1.MLRun{job}, "pod/", []string{"a", "train"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, Names(func(yield func(*v1alpha1.MLRun, error) bool) {
				for _, run := range tc.runs {
					yield(run, nil)
				}
			}, tc.typed), tc.want)
		})
	}
}
