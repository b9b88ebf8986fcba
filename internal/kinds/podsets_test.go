package kinds

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func podSetsOf(t *testing.T, jobs ...jobset.ReplicatedJob) []v1alpha1.PodSet {
	t.Helper()
	return copyOf(t, &jobset.JobSet{Spec: jobset.JobSetSpec{ReplicatedJobs: jobs}}).PodSets
}

func TestPodSetsCountPodsThatRunAtOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		replicas                 int32
		parallelism, completions *int32
		want                     int64
	}{
		"one pod for each Job by default": {3, nil, nil, 3},
		"parallel":                        {3, new(int32(4)), nil, 12},
		"fewer completions":               {3, new(int32(4)), new(int32(2)), 6},
		"more completions":                {3, new(int32(4)), new(int32(100)), 12},
		"no replicas":                     {0, new(int32(4)), nil, 0},
		"beyond 32 bits":                  {1 << 20, new(int32(1 << 20)), nil, 1 << 40},
		"a template that no Job accepts":  {3, new(int32(-4)), nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			job := jobset.ReplicatedJob{Name: "w", Replicas: tc.replicas}
			job.Template.Spec.Parallelism, job.Template.Spec.Completions = tc.parallelism, tc.completions
			if diff := cmp.Diff([]v1alpha1.PodSet{{Name: "w", Pods: tc.want}}, podSetsOf(t, job)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestManyPodSetsFitTheSchemaAndStillAddUp(t *testing.T) {
	jobs := slices.Repeat([]jobset.ReplicatedJob{{Name: "w", Replicas: 2}}, 19)
	want := append(slices.Repeat([]v1alpha1.PodSet{{Name: "w", Pods: 2}}, 9), v1alpha1.PodSet{Name: "(others)", Pods: 20})
	if diff := cmp.Diff(want, podSetsOf(t, jobs...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFoldedPodSetsKeepTheirAccelerators(t *testing.T) {
	jobs := slices.Repeat([]jobset.ReplicatedJob{{Name: "w", Replicas: 2}}, 30)
	for i := range jobs {
		limits := corev1.ResourceList{"nvidia.com/gpu": *resource.NewQuantity(int64(1+i%2), resource.DecimalSI), "cpu": *resource.NewQuantity(int64(1+i), resource.DecimalSI)}
		jobs[i].Template.Spec.Template.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Limits: limits}}}
	}
	if sets := podSetsOf(t, jobs...); len(sets) != 11 || devicesOf(sets) != "90 nvidia.com/gpu" {
		t.Errorf("got %s in %d pod sets", devicesOf(sets), len(sets))
	}
}

func asking(limits string) string { return "containers: [{resources: {limits: {" + limits + "}}}]" }

func TestAcceleratorsOfATemplate(t *testing.T) {
	const models = "nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}, "
	gpu := asking("nvidia.com/gpu: 1")
	on := func(labels string) string { return "nodeSelector: {" + labels + "}, " }
	anyOf := func(values ...string) string {
		var terms []string
		for _, in := range values {
			terms = append(terms, "{matchExpressions: [{key: nvidia.com/gpu.product, operator: In, values: ["+in+"]}]}")
		}
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + strings.Join(terms, ", ") + "]}}}, "
	}
	rules := []model.AcceleratorRule{
		{Resource: "acme.io/npu*", ModelLabel: "acme.io/model"}, {Resource: "acme.io/share", Slice: true}, {Resource: "habana.ai/gaudi", Slice: true}, {Resource: "resourceclaim/h100"},
	}
	for name, tc := range map[string]struct{ pod, want string }{
		"CPUs only":              {models + asking("cpu: 4, hugepages-2Mi: 1Gi, nvidia.com/gpu: 0"), ""},
		"TPUs as a limit":        {models + asking("google.com/tpu: 4"), "4 tpu-v6e-slice"},
		"GPUs in two containers": {models + "containers: [{resources: {limits: {nvidia.com/gpu: 2}, requests: {nvidia.com/gpu: 2}}}, {resources: {requests: {nvidia.com/gpu: 1}}}]", "3 nvidia-l4"},
		"no model named":         {asking("amd.com/gpu: 8"), "8 amd.com/gpu"},
		"two kinds in one pod":   {asking("amd.com/gpu: 1, nvidia.com/gpu: 2"), "1 amd.com/gpu, 2 nvidia.com/gpu"},
		"Intel's":                {asking("gpu.intel.com/xe: 1"), "1 gpu.intel.com/xe"},
		"Neuron devices":         {on("karpenter.k8s.aws/instance-accelerator-name: trainium") + asking("aws.amazon.com/neuron: 16"), "16 trainium"},
		"Neuron cores":           {asking("aws.amazon.com/neuroncore: 2"), "2 aws.amazon.com/neuroncore (Slice)"},

		"MIG by resource":         {on("nvidia.com/gpu.product: A100") + asking("nvidia.com/mig-1g.10gb: 2"), "2 A100/mig-1g.10gb (Slice)"},
		"MIG on GKE":              {on("cloud.google.com/gke-accelerator: a100, cloud.google.com/gke-gpu-partition-size: 1g.5gb") + gpu, "1 a100/mig-1g.5gb (Slice)"},
		"MIG by product":          {on("nvidia.com/gpu.product: A100-MIG-1g.5gb") + gpu, "1 A100-MIG-1g.5gb (Slice)"},
		"time-shared by resource": {asking("nvidia.com/gpu.shared: 1"), "1 nvidia.com/gpu.shared (Slice)"},
		"time-shared on GKE":      {on("cloud.google.com/gke-max-shared-clients-per-gpu: '48'") + gpu, "1 nvidia.com/gpu/shared-48 (Slice)"},
		"time-shared by product":  {on("nvidia.com/gpu.product: T4-SHARED") + gpu, "1 T4-SHARED (Slice)"},
		"time-shared by strategy": {on("nvidia.com/gpu.sharing-strategy: mps") + gpu, "1 nvidia.com/gpu/shared (Slice)"},
		"expressly not shared":    {on("nvidia.com/gpu.sharing-strategy: none") + gpu, "1 nvidia.com/gpu"},

		"a sidecar's add up":               {"initContainers: [{restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 8}}}], " + gpu, "9 nvidia.com/gpu"},
		"an init container's do not":       {"initContainers: [{resources: {limits: {nvidia.com/gpu: 1}}}], " + gpu, "1 nvidia.com/gpu"},
		"but they are held if it has more": {"initContainers: [{resources: {limits: {nvidia.com/gpu: 4}}}], " + gpu, "4 nvidia.com/gpu"},

		"the model by affinity":         {anyOf("H100") + gpu, "1 H100"},
		"in every term":                 {anyOf("H100", "H100") + gpu, "1 H100"},
		"either of two terms":           {anyOf("H100", "A100") + gpu, "1 nvidia.com/gpu"},
		"either of two values":          {anyOf("H100, A100") + gpu, "1 nvidia.com/gpu"},
		"the model by selector, on EKS": {on("eks.amazonaws.com/instance-gpu-name: h200") + gpu, "1 h200"},

		"a configured resource":     {on("accelerator: other, acme.io/model: x1") + asking("acme.io/npu-2: 2"), "2 x1"},
		"a configured slice":        {asking("acme.io/share: 3"), "3 acme.io/share (Slice)"},
		"a rule outranks a default": {asking("habana.ai/gaudi: 1"), "1 habana.ai/gaudi (Slice)"},
		"a configured claim":        {"resourceClaims: [{name: a, resourceClaimTemplateName: h100}]", "1 resourceclaim/h100"},
		"other claims":              {"resourceClaims: [{name: a, resourceClaimTemplateName: t}, {name: b, resourceClaimTemplateName: t}]", "2 resourceclaim/t (Unknown)"},
		"an unknown resource":       {asking("example.com/fpga: 2, nvidia.com/gpu: 1"), "1 nvidia.com/gpu, 2 example.com/fpga (Unknown)"},
		"network resources":         {asking("vpc.amazonaws.com/efa: 32, rdma/ib: 1, networking.gke.io.networks/a.IP: 1, nvidia.com/gpu: 8"), "8 nvidia.com/gpu"},
	} {
		t.Run(name, func(t *testing.T) {
			wl := reduce[*model.Workload](t, Workloads(), "spec: {podSets: [{name: main, count: 1, template: {spec: {"+tc.pod+"}}}]}")
			if got := devicesOf(wl.PodSets, rules...); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestAcceleratorsOfAnAdmission(t *testing.T) {
	const claim = "resourceClaims: [{name: a, resourceClaimTemplateName: t}]"
	gpus, flavors := asking("nvidia.com/gpu: 8"), model.FlavorLabels{}
	for name, labels := range map[string]string{
		"gke": "cloud.google.com/gke-accelerator: nvidia-a100", "metal": "nvidia.com/gpu.product: H100", "cpus": "accelerator: none", "plain": "",
		"mig": "cloud.google.com/gke-accelerator: nvidia-a100, cloud.google.com/gke-gpu-partition-size: 1g.5gb",
	} {
		flavors[name] = reduce[*model.Flavor](t, Flavors(), "spec: {nodeLabels: {"+labels+"}}").Labels
	}
	// Kueue has written the labels of some flavor into the copy's template.
	copied := &model.Job{PodSets: []v1alpha1.PodSet{{Name: "main", NodeLabels: map[string]string{"accelerator": "of-the-copy"}}}}
	copied.UID = "u"
	for name, tc := range map[string]struct{ pod, assignment, want string }{
		"a flavor on GKE":                   {gpus, "flavors: {nvidia.com/gpu: gke}", "16 nvidia-a100"},
		"a flavor elsewhere":                {gpus, "flavors: {nvidia.com/gpu: metal}", "16 H100"},
		"a flavor of slices":                {gpus, "flavors: {nvidia.com/gpu: mig}", "16 nvidia-a100/mig-1g.5gb (Slice)"},
		"a flavor that names no model":      {gpus, "flavors: {nvidia.com/gpu: plain}", "16 nvidia.com/gpu"},
		"a flavor that cannot be read":      {gpus, "flavors: {nvidia.com/gpu: hidden}", "16 of-the-copy"},
		"another flavor for the CPUs":       {gpus, "flavors: {cpu: cpus, nvidia.com/gpu: metal}", "16 H100"},
		"a partial admission":               {gpus, "count: 1, flavors: {nvidia.com/gpu: gke}, resourceUsage: {nvidia.com/gpu: 8}", "8 nvidia-a100"},
		"no pods":                           {gpus, "count: 0, resourceUsage: {nvidia.com/gpu: 0}", ""},
		"GPUs that quota leaves out":        {gpus, "flavors: {cpu: plain}, resourceUsage: {cpu: 2}", "16 nvidia.com/gpu"},
		"GPUs that quota turns to credits":  {gpus, "flavors: {acme.io/credits: gke}, resourceUsage: {acme.io/credits: 160}", "16 nvidia-a100"},
		"GPUs that quota weighs":            {gpus, "flavors: {nvidia.com/gpu: gke}, resourceUsage: {nvidia.com/gpu: 64}", "16 nvidia-a100"},
		"GPUs from a LimitRange":            {asking("cpu: 1"), "flavors: {nvidia.com/gpu: gke}, resourceUsage: {nvidia.com/gpu: 2}", "2 nvidia-a100"},
		"claims that Kueue has counted":     {claim, "flavors: {whole-gpus: metal}, resourceUsage: {cpu: 2, pods: 2, whole-gpus: 8}", "8 H100"},
		"claims that it has not":            {claim, "resourceUsage: {cpu: 2}", "2 resourceclaim/t (Unknown)"},
		"a claim for a channel beside GPUs": {gpus + ", " + claim, "flavors: {nvidia.com/gpu: metal}, resourceUsage: {nvidia.com/gpu: 16, imex-channels: 2}", "16 H100, 2 resourceclaim/imex-channels (Unknown)"},
		"a claim for a GPU's memory":        {claim, "flavors: {gpu.memory: metal}, resourceUsage: {gpu.memory: 2k}", "2000 resourceclaim/gpu.memory (Unknown)"},
		"a claim for MIG devices":           {claim, "flavors: {example.com/mig: metal}, resourceUsage: {example.com/mig: 2}", "2 H100/mig (Slice)"},
		"claims of network devices":         {claim, "resourceUsage: {rdma/ib: 2}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			wl := reduce[*model.Workload](t, Workloads(), admittedWorkload("{name: main, count: 2, template: {spec: {"+tc.pod+"}}}", "{name: main, "+tc.assignment+"}"))
			allocations := model.AllocationsOf(copied, model.Life{}, model.Traits{}, []model.WorkloadLife{model.WorkloadLife{}.After(wl, model.Heard{})}, flavors)
			if len(allocations) != 1 {
				t.Fatalf("got %+v", allocations)
			}
			if got := devicesOf(allocations[0].PodSets); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func admittedWorkload(podSets, assignments string) string {
	return fmt.Sprintf("metadata: {%s}\nspec: {podSets: [%s]}\nstatus: {admission: {podSetAssignments: [%s]}, conditions: [{type: Admitted, status: 'True', %s}]}", keptYAML, podSets, assignments, then)
}

func TestAnAdmissionGivesEachPodItsShareOfCPUAndMemory(t *testing.T) {
	wl := reduce[*model.Workload](t, Workloads(), admittedWorkload("{name: main, count: 4}", "{name: main, count: 4, resourceUsage: {cpu: 2, memory: 8Gi, pods: 4}}"))
	want := []v1alpha1.PodSet{{Name: "main", Pods: 4, Requests: corev1.ResourceList{"cpu": resource.MustParse("500m"), "memory": resource.MustParse("2Gi")}}}
	if diff := cmp.Diff(want, wl.Assigned); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
