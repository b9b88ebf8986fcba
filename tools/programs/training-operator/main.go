// Command training-operator runs the Training Operator's own controllers. The upstream program cannot
// be used, since its webhooks listen on every interface.
package main

import (
	"errors"
	"flag"
	"log"

	kubeflow "github.com/kubeflow/training-operator/pkg/apis/kubeflow.org/v1"
	"github.com/kubeflow/training-operator/pkg/config"
	controllers "github.com/kubeflow/training-operator/pkg/controller.v1"
	"github.com/kubeflow/training-operator/pkg/controller.v1/common"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	config.Config.PyTorchInitContainerImage = config.PyTorchInitContainerImageDefault
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err := errors.Join(err, kubeflow.AddToScheme(scheme.Scheme)); err != nil {
		log.Fatal(err)
	}
	for kind, setUp := range controllers.SupportedSchemeReconciler {
		if kind == kubeflow.MPIJobKind {
			continue // The MPI Operator has the version that Kueue runs.
		}
		if err := setUp(mgr, common.GenNonGangSchedulerSetupFunc(), 1); err != nil {
			log.Fatal(err)
		}
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
