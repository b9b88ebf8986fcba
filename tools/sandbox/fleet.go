package sandbox

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
)

const (
	// FleetQueue names the LocalQueue in namespace default, its ClusterQueue, and the manager's
	// MultiKueue AdmissionCheck.
	FleetQueue = "fleet"
	// Flavor names the only ResourceFlavor.
	Flavor = "default"

	managerName = "manager"
)

// Fleet is a MultiKueue manager and its workers.
type Fleet struct {
	Manager *Cluster
	Workers []*Cluster
}

// Clusters returns the manager, then the workers.
func (f *Fleet) Clusters() []*Cluster { return append([]*Cluster{f.Manager}, f.Workers...) }

// StartBareFleet starts the API servers of manager, worker-a and worker-b, and nothing else. Their
// identities share no part, so code that uses the wrong one gives a wrong result.
func (s *Sandbox) StartBareFleet(ctx context.Context) (*Fleet, error) {
	fleet := &Fleet{Workers: make([]*Cluster, 2)}
	group, ctx := errgroup.WithContext(ctx)
	start := func(cluster **Cluster, name string, identity v1alpha1.ClusterIdentity) {
		group.Go(func() (err error) {
			*cluster, err = s.StartCluster(ctx, name, identity)
			return err
		})
	}
	start(&fleet.Manager, managerName, v1alpha1.ClusterIdentity{Project: "ml-control", Location: "us-central1", Name: "gke-manager"})
	start(&fleet.Workers[0], "worker-a", v1alpha1.ClusterIdentity{Project: "ml-americas", Location: "us-east4", Name: "gke-a"})
	start(&fleet.Workers[1], "worker-b", v1alpha1.ClusterIdentity{Project: "ml-europe", Location: "europe-west4-b", Name: "gke-b"})
	return fleet, group.Wait()
}

// StartFleet starts manager, worker-a and worker-b with all their controllers, and returns once
// MultiKueue can dispatch.
func (s *Sandbox) StartFleet(ctx context.Context) (*Fleet, error) { return s.startFleet(ctx, addOns{}) }

// StartFleetWithTrainer also runs Kubeflow Trainer on each cluster, with the runtime TrainingRuntime.
func (s *Sandbox) StartFleetWithTrainer(ctx context.Context) (*Fleet, error) {
	trainer, err := findTrainer(ctx, s.installer, true)
	if err != nil {
		return nil, err
	}
	return s.startFleet(ctx, addOns{trainer: &trainer})
}

func (s *Sandbox) startFleet(ctx context.Context, extras addOns) (*Fleet, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	fmt.Fprintln(s.progress, "Starting three API servers")
	fleet, err := s.StartBareFleet(ctx)
	if err != nil {
		return nil, err
	}

	fmt.Fprintln(s.progress, "Starting JobSet, Kueue and the nodes")
	group, groupCtx := errgroup.WithContext(ctx)
	for _, c := range fleet.Clusters() {
		group.Go(func() error { return c.startControllers(groupCtx, extras, c != fleet.Manager) })
	}
	for _, worker := range fleet.Workers {
		group.Go(func() error { return worker.startNodes(groupCtx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	fmt.Fprintln(s.progress, "Connecting MultiKueue")
	return fleet, fleet.connectMultiKueue(ctx)
}

// IdentityLabels returns the labels by which a MultiKueueCluster names this cluster.
func (c *Cluster) IdentityLabels() map[string]string {
	return map[string]string{
		providers.ProjectLabel:     c.Identity.Project,
		providers.LocationLabel:    c.Identity.Location,
		providers.ClusterNameLabel: c.Identity.Name,
	}
}

func (f *Fleet) connectMultiKueue(ctx context.Context) error {
	named := metav1.ObjectMeta{Name: FleetQueue}
	config := &kueue.MultiKueueConfig{ObjectMeta: named}
	for _, worker := range f.Workers {
		kubeconfig, err := worker.kubeconfigOverLink(KueueClient, worker.adminToken)
		if err != nil {
			return err
		}
		if err := f.Manager.create(ctx,
			&corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: KueueNamespace, Name: worker.Name},
				Data:       map[string][]byte{kueue.MultiKueueConfigSecretKey: kubeconfig},
			},
			&kueue.MultiKueueCluster{
				ObjectMeta: metav1.ObjectMeta{Name: worker.Name, Labels: worker.IdentityLabels()},
				Spec: kueue.MultiKueueClusterSpec{ClusterSource: kueue.ClusterSource{
					KubeConfig: &kueue.KubeConfig{LocationType: kueue.SecretLocationType, Location: worker.Name},
				}},
			},
		); err != nil {
			return err
		}
		config.Spec.Clusters = append(config.Spec.Clusters, worker.Name)
	}
	if err := f.Manager.create(ctx, config, &kueue.AdmissionCheck{ObjectMeta: named, Spec: kueue.AdmissionCheckSpec{
		ControllerName: kueue.MultiKueueControllerName,
		Parameters:     &kueue.AdmissionCheckParametersReference{APIGroup: kueue.GroupVersion.Group, Kind: "MultiKueueConfig", Name: FleetQueue},
	}}); err != nil {
		return err
	}
	for _, c := range f.Clusters() {
		if err := c.create(ctx, &kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: Flavor}}); err != nil {
			return err
		}
	}
	for _, worker := range f.Workers {
		member := &kueue.MultiKueueCluster{ObjectMeta: metav1.ObjectMeta{Name: worker.Name}}
		if err := f.Manager.awaitActive(ctx, member, &member.Status.Conditions); err != nil {
			return err
		}
	}
	return f.AddQueue(ctx, metav1.NamespaceDefault, FleetQueue, CoverGPUs)
}

// AddQueue gives every cluster the namespace, and a LocalQueue in it with a ClusterQueue of the same
// name. The queues hold 1,000 CPUs and dispatch through MultiKueue, unless adjust changes that.
func (f *Fleet) AddQueue(ctx context.Context, namespace, name string, adjust func(*Cluster, *kueue.ClusterQueueSpec)) error {
	for _, c := range f.Clusters() {
		clusterQueue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: kueue.ClusterQueueSpec{
			NamespaceSelector: &metav1.LabelSelector{},
			ResourceGroups: []kueue.ResourceGroup{{
				CoveredResources: []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory},
				Flavors: []kueue.FlavorQuotas{{Name: Flavor, Resources: []kueue.ResourceQuota{
					{Name: corev1.ResourceCPU, NominalQuota: resource.MustParse("1000")},
					{Name: corev1.ResourceMemory, NominalQuota: resource.MustParse("10Ti")},
				}}},
			}},
		}}
		if c == f.Manager {
			clusterQueue.Spec.AdmissionChecksStrategy = &kueue.AdmissionChecksStrategy{
				AdmissionChecks: []kueue.AdmissionCheckStrategyRule{{Name: FleetQueue}},
			}
		}
		adjust(c, &clusterQueue.Spec)
		localQueue := &kueue.LocalQueue{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(name)},
		}
		if err := c.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, clusterQueue, localQueue); err != nil {
			return err
		}
		if err := c.awaitActive(ctx, localQueue, &localQueue.Status.Conditions); err != nil {
			return err
		}
	}
	return nil
}

// awaitActive rereads a Kueue object until conditions, which points into it, says Active.
func (c *Cluster) awaitActive(ctx context.Context, object client.Object, conditions *[]metav1.Condition) error {
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		return meta.IsStatusConditionTrue(*conditions, kueue.LocalQueueActive), err
	})
	if err != nil {
		return fmt.Errorf("%T %s on %s is not active (%v): %w", object, object.GetName(), c.Name, *conditions, err)
	}
	return nil
}
