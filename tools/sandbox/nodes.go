package sandbox

import (
	"context"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// A pod runs until its status is patched, unless it carries these annotations.
const (
	// DurationAnnotation is how long the pod runs, such as "5s".
	DurationAnnotation = "sandbox.runhub.dev/duration"
	// ExitCodeAnnotation is how it ends after that. The default is "0".
	ExitCodeAnnotation = "sandbox.runhub.dev/exit-code"
	// ReasonAnnotation is the reason for that end, such as OOMKilled. The default is Completed or Error.
	ReasonAnnotation = "sandbox.runhub.dev/reason"
	// MessageAnnotation is its containers' termination message.
	MessageAnnotation = "sandbox.runhub.dev/message"
	// LogAnnotation has the lines that they print last.
	LogAnnotation = "sandbox.runhub.dev/log"
)

const (
	nodePoolLabel = "cloud.google.com/gke-nodepool"
	nodesPerPool  = 4
)

// NewNode returns a node of 8 CPUs. On a worker, kwok takes it on as soon as it is created.
func NewNode(name, pool string) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("8"),
		corev1.ResourceMemory: resource.MustParse("64Gi"),
		GPU:                   resource.MustParse("8"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{nodePoolLabel: pool, corev1.LabelHostname: name, gpuLabel: GPUModel}},
		Status:     corev1.NodeStatus{Capacity: capacity, Allocatable: capacity},
	}
}

// Every node has eight GPUs of one model.
const (
	GPU                corev1.ResourceName = "nvidia.com/gpu"
	GPUModel, gpuLabel                     = "nvidia-h100-80gb", "cloud.google.com/gke-accelerator"
)

// AskForGPUs has a pod's first container ask for some, of the nodes' model.
func AskForGPUs(count int64, pod *corev1.PodSpec) {
	pod.Containers[0].Resources.Limits = corev1.ResourceList{GPU: *resource.NewQuantity(count, resource.DecimalSI)}
	pod.NodeSelector = labels.Merge(pod.NodeSelector, labels.Set{gpuLabel: GPUModel})
}

// CoverGPUs gives a queue of AddQueue a quota of GPUs.
func CoverGPUs(_ *Cluster, spec *kueue.ClusterQueueSpec) {
	group := &spec.ResourceGroups[0]
	group.CoveredResources = append(group.CoveredResources, GPU)
	group.Flavors[0].Resources = append(group.Flavors[0].Resources, kueue.ResourceQuota{Name: GPU, NominalQuota: resource.MustParse("1000")})
}

// ownerKey is the label and the taint that keep a node for certain pods.
const ownerKey = "sandbox.runhub.dev/owner"

// NewPrivateNode returns a node that takes only the pods which KeepTo that owner's nodes.
func NewPrivateNode(name, pool, owner string) *corev1.Node {
	node := NewNode(name, pool)
	node.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Node"))
	node.Labels[ownerKey], node.Spec.Taints = owner, []corev1.Taint{{Key: ownerKey, Value: owner, Effect: corev1.TaintEffectNoSchedule}}
	return node
}

// KeepTo has a pod run on an owner's private nodes.
func KeepTo(owner string, pod *corev1.PodSpec) {
	pod.NodeSelector, pod.Tolerations = map[string]string{ownerKey: owner}, []corev1.Toleration{{Key: ownerKey, Value: owner}}
}

// NodesOf returns the label selector of an owner's private nodes.
func NodesOf(owner string) string { return ownerKey + "=" + owner }

// startNodes gives the cluster three node pools, a scheduler, and kwok in place of kubelets.
func (c *Cluster) startNodes(ctx context.Context) error {
	for _, pool := range []string{"a", "b", "c"} {
		for i := range nodesPerPool {
			if err := c.create(ctx, NewNode(fmt.Sprint(pool, i), pool)); err != nil {
				return err
			}
		}
	}
	if err := c.ServeLogs(); err != nil {
		return err
	}
	if _, err := c.runKubernetes("kube-scheduler", "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false"); err != nil {
		return err
	}

	stages, err := render(c, "stages.yaml", struct{ Duration, ExitCode, Reason, Message string }{DurationAnnotation, ExitCodeAnnotation, ReasonAnnotation, MessageAnnotation})
	if err != nil {
		return err
	}
	stock := filepath.Join(c.sandbox.tools.kwok.source, "kustomize", "stage")
	kwok, err := c.run("kwok", c.sandbox.tools.kwok.binary, "--kubeconfig="+c.Kubeconfig,
		"--manage-all-nodes", "--cidr=127.64.0.1/16", "--node-ip=127.0.0.1",
		"--config="+filepath.Join(stock, "node", "fast", "node-initialize.yaml"),
		"--config="+filepath.Join(stock, "pod", "fast", "pod-ready.yaml"),
		"--config="+stages)
	if err != nil {
		return err
	}
	return kwok.Await(ctx, c.nodesReady)
}

func (c *Cluster) nodesReady(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := c.Client.List(ctx, &nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if len(node.Status.Conditions) == 0 {
			return fmt.Errorf("node %s has no status yet", node.Name)
		}
	}
	return nil
}
