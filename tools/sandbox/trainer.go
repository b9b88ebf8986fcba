package sandbox

import (
	"context"
	"net/http"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/tools/internal/toolchain"
)

const (
	trainerModule = "github.com/kubeflow/trainer/v2"
	trainerGroup  = "trainer.kubeflow.org"
	// TrainingRuntime names the ClusterTrainingRuntime of a fleet with Trainer. It has NewJobSet's pod.
	TrainingRuntime = "sandbox"
)

func trainerKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: trainerGroup, Version: "v1alpha1", Kind: kind}
}

// findTrainer locates the manifests, which is quick. Only a running Trainer needs the binary.
func findTrainer(ctx context.Context, installer *toolchain.Installer, build bool) (trainer program, err error) {
	if build {
		if trainer.binary, err = installer.Build(ctx, "trainer"); err != nil {
			return trainer, err
		}
	}
	source, err := installer.Source(ctx, "trainer", trainerModule)
	trainer.crds, trainer.webhooks = crdsIn(filepath.Join(source, "manifests", "base", "crds")), filepath.Join(source, "manifests", "base", "webhook", "manifests.yaml")
	return trainer, err
}

// InstallTrainerAPI installs Kubeflow Trainer's CRDs, without its controller or webhooks.
func (c *Cluster) InstallTrainerAPI(ctx context.Context) error {
	from, err := findTrainer(ctx, c.sandbox.installer, false)
	if err != nil {
		return err
	}
	return c.installCRDs(ctx, from, func(*crd) bool { return true })
}

func (c *Cluster) startTrainer(ctx context.Context, from program) error {
	settings, err := c.newControllerSettings()
	if err != nil {
		return err
	}
	if err := c.InstallTrainerAPI(ctx); err != nil {
		return err
	}
	if err := c.installWebhooks(ctx, "trainer", from, settings.webhookURL(), trainerGroup); err != nil {
		return err
	}
	config, err := render(c, "trainer.yaml", settings)
	if err != nil {
		return err
	}
	// Trainer has no setting for its certificates, and looks for them under the temporary folder.
	temporary := c.sandbox.path(c.Name, "trainer")
	if err := c.sandbox.pki.Write(filepath.Join(temporary, "k8s-webhook-server", "serving-certs")); err != nil {
		return err
	}
	cmd := c.sandbox.Command(from.binary, "--kubeconfig="+c.Kubeconfig, "--config="+config)
	cmd.Env = append(cmd.Env, "TMPDIR="+temporary)
	controller, err := c.sandbox.Run(c.Name+"-trainer", cmd)
	if err != nil {
		return err
	}
	return controller.Await(ctx, answersOK(http.DefaultClient, "http://"+settings.HealthAddress+"/readyz"))
}

func (c *Cluster) createTrainingRuntime(ctx context.Context) error {
	spec := NewJobSet("", "", "").Spec
	node := &spec.ReplicatedJobs[0]
	node.Name, node.Template.Spec.Template.Spec.Containers[0].Name = "node", "node"
	node.Template.Labels = map[string]string{trainerGroup + "/trainjob-ancestor-step": "trainer"}
	template, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(trainerKind("ClusterTrainingRuntime"))
	object.SetName(TrainingRuntime)
	if err := unstructured.SetNestedMap(object.Object, template, "spec", "template", "spec"); err != nil {
		return err
	}
	if err := unstructured.SetNestedField(object.Object, int64(1), "spec", "mlPolicy", "numNodes"); err != nil {
		return err
	}
	return c.create(ctx, object)
}

// NewTrainJob returns a TrainJob of one small pod, which runs until told otherwise. With an empty
// queue it bypasses Kueue.
func NewTrainJob(namespace, name, queue string) *unstructured.Unstructured {
	job := &unstructured.Unstructured{}
	job.SetGroupVersionKind(trainerKind("TrainJob"))
	job.SetNamespace(namespace)
	job.SetName(name)
	job.SetLabels(NewJobSet(namespace, name, queue).Labels)
	_ = unstructured.SetNestedField(job.Object, TrainingRuntime, "spec", "runtimeRef", "name") // The path is new.
	return job
}
