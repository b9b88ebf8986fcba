package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/tools/internal/toolchain"
)

// Operator is the controller of some kinds of job. It is named after its folder in tools/programs.
type Operator string

// The operators that a fleet can run.
const (
	AppWrapperOperator Operator = "appwrapper"
	KubeRay            Operator = "kuberay"
	LWSOperator        Operator = "lws"
	MPIOperator        Operator = "mpi-operator"
	TrainingOperator   Operator = "training-operator"
)

// Operators returns them all.
func Operators() []Operator {
	return []Operator{AppWrapperOperator, KubeRay, LWSOperator, MPIOperator, TrainingOperator}
}

// ClaimedResource is the name under which Kueue counts DRA devices of the class DeviceClass.
const (
	ClaimedResource = "example.com/gpu"
	DeviceClass     = "gpu.example.com"
)

// KindsOptions describe a fleet whose Kueue manages every kind that it can dispatch, but TrainJobs.
type KindsOptions struct {
	// Operators run on the workers. The other kinds have only their CRDs, and a test writes their status.
	Operators []Operator
	// RayDashboard is the URL of an HTTP proxy on loopback, which answers KubeRay in place of each Ray cluster.
	RayDashboard string
}

// InstallOperator builds an operator into the per-user cache, as a fleet does when it is missing.
func InstallOperator(ctx context.Context, progress io.Writer, operator Operator) error {
	installer, err := toolchain.FromEnvironment(ctx, progress)
	if err == nil {
		_, err = findOperator(ctx, installer, operator, true)
	}
	return err
}

// findOperator locates the manifests, which is quick. Only a running operator needs the binary.
func findOperator(ctx context.Context, installer *toolchain.Installer, operator Operator, build bool) (found program, err error) {
	where, known := map[Operator]struct{ module, crds string }{
		AppWrapperOperator: {"github.com/project-codeflare/appwrapper", "config/crd/bases"},
		KubeRay:            {"github.com/ray-project/kuberay/ray-operator", "config/crd/bases"},
		LWSOperator:        {"sigs.k8s.io/lws", "config/crd/bases"},
		MPIOperator:        {"github.com/kubeflow/mpi-operator", "manifests/base"},
		TrainingOperator:   {"github.com/kubeflow/training-operator", "manifests/base/crds"},
	}[operator]
	if !known {
		return found, fmt.Errorf("unknown operator %q; use one of %v", operator, Operators())
	}
	if build {
		if found.binary, err = installer.Build(ctx, string(operator)); err != nil {
			return found, err
		}
	}
	found.source, err = installer.Source(ctx, string(operator), where.module)
	found.crds, found.webhooks = crdsIn(filepath.Join(found.source, where.crds)), filepath.Join(found.source, "config", "webhook", "manifests.yaml")
	return found, err
}

// StartFleetWithKinds starts a fleet as StartFleet does, with every operator's CRDs.
func (s *Sandbox) StartFleetWithKinds(ctx context.Context, options KindsOptions) (fleet *Fleet, err error) {
	extras := addOns{operators: map[Operator]program{}, rayDashboard: options.RayDashboard}
	for _, operator := range Operators() {
		if extras.operators[operator], err = findOperator(ctx, s.installer, operator, slices.Contains(options.Operators, operator)); err != nil {
			return nil, err
		}
	}
	return s.startFleet(ctx, extras)
}

// InstallOperatorAPI installs an operator's CRDs, without its controller or webhooks.
func (c *Cluster) InstallOperatorAPI(ctx context.Context, operator Operator) error {
	from, err := findOperator(ctx, c.sandbox.installer, operator, false)
	if err != nil {
		return err
	}
	return c.installOperatorAPI(ctx, operator, from)
}

func (c *Cluster) installOperatorAPI(ctx context.Context, operator Operator, from program) error {
	return c.installCRDs(ctx, from, func(definition *crd) bool {
		// The Training Operator has an older MPIJob, which Kueue does not run.
		return operator != TrainingOperator || definition.Spec.Names.Kind != "MPIJob"
	})
}

func (c *Cluster) startOperator(ctx context.Context, operator Operator, extras addOns) error {
	from := extras.operators[operator]
	settings, err := c.newControllerSettings()
	if err != nil {
		return err
	}
	cmd := c.sandbox.Command(from.binary, "--kubeconfig="+c.Kubeconfig)
	switch operator {
	case LWSOperator:
		if err := c.installWebhooks(ctx, "lws", from, settings.webhookURL(), lwsGroup, corev1.GroupName); err != nil {
			return err
		}
		_, err := c.startController(ctx, "lws", from, settings)
		return err
	case AppWrapperOperator:
		config, err := manifests.ReadFile("manifests/appwrapper.yaml")
		if err := errors.Join(err, c.create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "appwrapper-operator-config"}, Data: map[string]string{"config.yaml": string(config)},
		})); err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, "NAMESPACE="+metav1.NamespaceDefault)
	case KubeRay:
		if extras.rayDashboard == "" {
			return errors.New("KubeRay needs a RayDashboard, or it would look up names of a real cluster")
		}
		cmd.Args = append(cmd.Args, "--metrics-addr=0", "--health-probe-bind-address=0", "--enable-leader-election=false")
		cmd.Env = append(cmd.Env, "HTTP_PROXY="+extras.rayDashboard)
	case MPIOperator, TrainingOperator:
	}
	_, err = c.sandbox.Run(c.Name+"-"+string(operator), cmd)
	return err
}
