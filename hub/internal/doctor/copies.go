package doctor

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/providers"
)

// dispatches maps each of the manager's Workloads to the worker that it was dispatched to, or to "".
type dispatches map[types.NamespacedName]string

func (d dispatches) of(job *model.Job) (worker string, ours bool) {
	worker, ours = d[types.NamespacedName{Namespace: job.Namespace, Name: job.PrebuiltWorkload}]
	return worker, ours
}

// checkCopies compares a worker's copies with the manager's Workloads.
func (d *Doctor) checkCopies(ctx context.Context, c *chart, name string, worker providers.Inspection, workloads dispatches) {
	var own, others []*model.Job
	for _, kind := range d.servedKinds(worker.Catalog) {
		// One page is enough: a wrong origin or a wrong cluster shows in every copy.
		page, err := worker.Client.Page(ctx, kind.Copies(), metav1.NamespaceAll, url.Values{"labelSelector": {kueue.MultiKueueOriginLabel}, "limit": {"5000"}})
		if apierrors.IsForbidden(err) {
			continue // The "kinds" check reports the missing permission.
		} else if err != nil {
			c.note("origin", unchecked(err))
			return
		}
		for _, job := range itemsOf[*model.Job](page) {
			if job.Origin == d.Config.Kueue.Origin {
				own = append(own, job)
			} else {
				others = append(others, job)
			}
		}
	}
	c.note("origin", judgeOrigin(d.Config.Kueue.Origin, others, workloads))
	c.note("copies", judgeWorkerName(name, own, workloads))
}

// judgeOrigin tells this manager's copies from another's by the Workload that they name.
func judgeOrigin(configured string, others []*model.Job, workloads dispatches) finding {
	origins := sets.New[string]()
	for _, job := range others {
		if _, ours := workloads.of(job); ours {
			return finding{Failed,
				fmt.Sprintf("This manager's copy %s/%s has the origin %q, but the hub looks for %q.", job.Namespace, job.Name, job.Origin, configured),
				fmt.Sprintf("Set kueue.origin to %q in the hub's configuration, and restart the hub.", job.Origin)}
		}
		origins.Insert(job.Origin)
	}
	if len(origins) > 0 {
		return finding{Warning, fmt.Sprintf("The hub ignores its copies with the origin %s.", examples(origins.UnsortedList())),
			"That is right for another manager's. Otherwise set kueue.origin to Kueue's multiKueue.origin."}
	}
	return ok("Every copy has the origin %q.", configured)
}

// judgeWorkerName warns if the copies on a worker were all dispatched to other workers. That reveals kubeconfigs that
// were mixed up from the start, which a remembered cluster UID cannot.
func judgeWorkerName(worker string, copies []*model.Job, workloads dispatches) finding {
	var named []string
	for _, job := range copies {
		if name, _ := workloads.of(job); name != "" {
			named = append(named, name)
		}
	}
	if len(named) == 0 || slices.Contains(named, worker) {
		return ok("Its copies give no sign that the hub has reached the wrong cluster.")
	}
	return finding{Warning, fmt.Sprintf("Kueue has placed the jobs of all its copies on %s.", examples(sets.New(named...).UnsortedList())),
		"Unless those copies are strays, the hub reaches that worker under this name, and records its runs as this one's. Correct the kubeconfig or address."}
}
