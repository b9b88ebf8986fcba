// Command mpi-operator runs the MPI Operator's own controller. The upstream program cannot be used,
// since it listens on port 8080 of every interface.
package main

import (
	"flag"
	"log"

	"github.com/kubeflow/mpi-operator/cmd/mpi-operator/app/options"
	"github.com/kubeflow/mpi-operator/pkg/client/clientset/versioned"
	"github.com/kubeflow/mpi-operator/pkg/client/informers/externalversions"
	"github.com/kubeflow/mpi-operator/pkg/controller"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	settings := options.NewServerOption()
	settings.AddFlags(flag.NewFlagSet("defaults", flag.ExitOnError))
	flag.Parse()
	ctx, config := ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie()
	coreClient, mpiClient := kubernetes.NewForConfigOrDie(config), versioned.NewForConfigOrDie(config)
	core, mpi := informers.NewSharedInformerFactory(coreClient, 0), externalversions.NewSharedInformerFactory(mpiClient, 0)
	jobs, err := controller.NewMPIJobController(ctx, coreClient, mpiClient, nil, nil,
		core.Core().V1().ConfigMaps(), core.Core().V1().Secrets(), core.Core().V1().Services(), core.Batch().V1().Jobs(),
		core.Core().V1().Pods(), core.Scheduling().V1().PriorityClasses(), mpi.Kubeflow().V2beta1().MPIJobs(), settings)
	if err != nil {
		log.Fatal(err)
	}
	core.Start(ctx.Done())
	mpi.Start(ctx.Done())
	if err := jobs.Run(settings.Threadiness, ctx.Done()); err != nil {
		log.Fatal(err)
	}
}
