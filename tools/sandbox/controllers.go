package sandbox

import (
	"bytes"
	"context"
	"embed"
	"net/http"
	"slices"
	"text/template"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/tools/internal/process"
)

// KueueNamespace is where Kueue keeps the workers' kubeconfigs.
const KueueNamespace = "kueue-system"

const lwsGroup = "leaderworkerset.x-k8s.io"

//go:embed manifests
var manifests embed.FS

// render writes an embedded template into the cluster's folder and returns its path.
func render[T any](c *Cluster, name string, values T) (string, error) {
	parsed, err := template.ParseFS(manifests, "manifests/"+name)
	if err != nil {
		return "", err
	}
	var content bytes.Buffer
	if err := parsed.Execute(&content, values); err != nil {
		return "", err
	}
	path := c.sandbox.path(c.Name, name)
	return path, writeFile(path, content.Bytes())
}

// controllerSettings are the values of the controllers' configuration templates.
type controllerSettings struct {
	WebhookPort       int
	HealthAddress     string
	CertDir           string
	Trainer, AllKinds bool
	// Impatient has Kueue evict a job whose pods stop being ready.
	Impatient bool
}

// controller is what it takes to start one again.
type controller struct {
	*Process
	settings controllerSettings
}

func (s controllerSettings) webhookURL() string { return "https://" + process.Loopback(s.WebhookPort) }

func (c *Cluster) newControllerSettings() (controllerSettings, error) {
	ports, err := c.sandbox.ports.Reserve(2)
	if err != nil {
		return controllerSettings{}, err
	}
	return controllerSettings{WebhookPort: ports[0], HealthAddress: process.Loopback(ports[1]), CertDir: c.sandbox.path("pki")}, nil
}

func (c *Cluster) startController(ctx context.Context, name string, from program, settings controllerSettings) (*Process, error) {
	config, err := render(c, name+".yaml", settings)
	if err != nil {
		return nil, err
	}
	controller, err := c.run(name, from.binary, "--kubeconfig="+c.Kubeconfig, "--config="+config, "--zap-devel=false")
	if err != nil {
		return nil, err
	}
	return controller, controller.Await(ctx, answersOK(http.DefaultClient, "http://"+settings.HealthAddress+"/readyz"))
}

// StartJobSet runs JobSet's controller, with its CRD and webhooks.
func (c *Cluster) StartJobSet(ctx context.Context) (*Process, error) {
	settings, err := c.newControllerSettings()
	if err != nil {
		return nil, err
	}
	if err := c.InstallJobSetAPI(ctx); err != nil {
		return nil, err
	}
	from := c.sandbox.tools.jobSet
	if err := c.installWebhooks(ctx, "jobset", from, settings.webhookURL(), jobset.GroupVersion.Group, corev1.GroupName); err != nil {
		return nil, err
	}
	return c.startController(ctx, "jobset", from, settings)
}

func (c *Cluster) startKueue(ctx context.Context, extras addOns) error {
	settings, err := c.newControllerSettings()
	if err != nil {
		return err
	}
	from, pki := c.sandbox.tools.kueue, c.sandbox.pki
	converted := []string{"localqueues", "clusterqueues", "workloads", "cohorts", "multikueueclusters"}
	if err := c.installCRDs(ctx, from, func(definition *crd) bool {
		if slices.Contains(converted, definition.Spec.Names.Plural) {
			definition.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook: &apiextensionsv1.WebhookConversion{
					ConversionReviewVersions: []string{"v1"},
					ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new(settings.webhookURL() + "/convert"), CABundle: pki.CACert},
				},
			}
		}
		return true
	}); err != nil {
		return err
	}
	if err := c.create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: KueueNamespace}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: KueueNamespace, Name: "kueue-webhook-server-cert"}, Data: pki.Files()},
	); err != nil {
		return err
	}
	groups := []string{kueue.GroupVersion.Group, jobset.GroupVersion.Group, batchv1.GroupName}
	if settings.Trainer = extras.trainer != nil; settings.Trainer {
		groups = append(groups, trainerGroup)
	}
	if settings.AllKinds = extras.operators != nil; settings.AllKinds {
		groups = append(groups, corev1.GroupName, "apps", "kubeflow.org", lwsGroup, "ray.io", "workload.codeflare.dev")
	}
	if err := c.installWebhooks(ctx, "kueue", from, settings.webhookURL(), groups...); err != nil {
		return err
	}
	c.kueue.settings = settings
	c.kueue.Process, err = c.startController(ctx, "kueue", from, settings)
	return err
}

// restartKueue is not safe for concurrent use.
func (c *Cluster) restartKueue(ctx context.Context, impatient bool) (err error) {
	c.kueue.Kill()
	c.kueue.settings.Impatient = impatient
	c.kueue.Process, err = c.startController(ctx, "kueue", c.sandbox.tools.kueue, c.kueue.settings)
	return err
}

func (c *Cluster) startControllerManager() error {
	_, err := c.runKubernetes("kube-controller-manager", "--kubeconfig="+c.Kubeconfig,
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=200", "--kube-api-burst=400",
		"--controllers=job,statefulset,garbagecollector,namespace,podgc,clusterrole-aggregation")
	return err
}

// addOns are what a fleet has beside JobSet and Kueue.
type addOns struct {
	trainer *program
	// operators have their CRDs installed. Those that have a binary run on the workers.
	operators    map[Operator]program
	rayDashboard string
}

func (c *Cluster) startControllers(ctx context.Context, extras addOns, isWorker bool) error {
	if _, err := c.StartJobSet(ctx); err != nil {
		return err
	}
	if extras.trainer != nil {
		if err := c.startTrainer(ctx, *extras.trainer); err != nil {
			return err
		}
		if err := c.createTrainingRuntime(ctx); err != nil {
			return err
		}
	}
	for operator, from := range extras.operators {
		if err := c.installOperatorAPI(ctx, operator, from); err != nil {
			return err
		}
		// Kueue evicts a LeaderWorkerSet through its pods, which exist on the manager too.
		if (isWorker || operator == LWSOperator) && from.binary != "" {
			if err := c.startOperator(ctx, operator, extras); err != nil {
				return err
			}
		}
	}
	if err := c.startKueue(ctx, extras); err != nil {
		return err
	}
	// Last, because the garbage collector is slow to notice CRDs that come after it.
	return c.startControllerManager()
}
