package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/cmd/runhub/internal/jobs"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/kubectl"
)

// locateTimeout bounds one request for a copy or a pod.
const locateTimeout = 10 * time.Second

// Candidates returns the contexts whose names suggest an attempt's cluster, the likeliest first. Other contexts
// are not tried, since that would run their login commands and contact unrelated clusters.
func Candidates(config *clientcmdapi.Config, attempt *v1alpha1.Attempt) []string {
	var exact, likely []string
	gcloud := kubectl.GcloudContext(attempt.Identity)
	for _, name := range slices.Sorted(maps.Keys(config.Contexts)) {
		for _, spelling := range []string{name, config.Contexts[name].Cluster} {
			membership := strings.Split(spelling, "_") // connectgateway_PROJECT_LOCATION_MEMBERSHIP
			if membership[0] == "connectgateway" && len(membership) >= 4 {
				spelling = membership[3]
			}
			if spelling == "" || slices.Contains(exact, name) || slices.Contains(likely, name) {
				continue
			}
			switch spelling {
			case gcloud:
				exact = append(exact, name)
			case attempt.Cluster, attempt.Identity.Name:
				likely = append(likely, name)
			}
		}
	}
	return append(exact, likely...)
}

// direct is the route through one of the user's contexts.
type direct struct {
	context string
	run     *v1alpha1.MLRun
	attempt *v1alpha1.Attempt
	core    kubernetes.Interface
	reader  jobs.Reader
}

// Locate returns the attempt's copy through the first of the contexts that has it. The copy's UID proves that the
// context leads to the right cluster. If no context has the copy, the error gives the reason for each.
func Locate(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, contexts []string, load func(context string) (*rest.Config, error)) (*Copy, error) {
	if len(contexts) == 0 {
		return nil, fmt.Errorf("your kubeconfig has no context named after %s", attempt.Place())
	}
	var failures []string
	for _, name := range contexts {
		c := &direct{context: name, run: run, attempt: attempt}
		err := c.connect(ctx, load)
		if err == nil {
			return &Copy{Context: name, route: c}, nil
		}
		failures = append(failures, fmt.Sprintf("context %q: %v", name, err))
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

func (c *direct) connect(ctx context.Context, load func(string) (*rest.Config, error)) error {
	config, err := load(c.context)
	if err != nil {
		return err
	}
	if c.core, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	c.reader = jobs.Reader{Kind: kinds.Of(c.run).Child(), Namespace: c.run.Namespace}
	if c.reader.Client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	_, err = c.finished(ctx)
	return err
}

func (c *direct) finished(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	job, err := c.reader.Get(ctx, jobs.ObjectName(c.run))
	if apierrors.IsForbidden(err) {
		return c.podsGone(ctx)
	}
	if apierrors.IsNotFound(err) || err == nil && job.UID != c.attempt.UID {
		return true, errNotThere
	}
	return err == nil && job.Finished(), err
}

// podsGone judges by its pods whether a copy is gone. It is for a user who may not read the job, since
// Kubernetes' view role covers no custom kind.
func (c *direct) podsGone(ctx context.Context) (bool, error) {
	var options metav1.ListOptions
	if label := c.reader.Kind.PodUIDLabel; label != "" { // One such pod proves that this is the right cluster.
		options = metav1.ListOptions{LabelSelector: labels.Set{label: string(c.attempt.UID)}.String(), Limit: 1}
	}
	pods, err := c.listPods(ctx, options)
	if err == nil && len(pods) == 0 {
		return true, fmt.Errorf("%w, or has no pods", errNotThere)
	}
	return false, err
}

func (c *direct) pods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := c.listPods(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, fmt.Errorf("listing pods through context %q: %w", c.context, err)
	}
	return pods, nil
}

// listPods uses the kind's selector, unless the options have one.
func (c *direct) listPods(ctx context.Context, options metav1.ListOptions) ([]corev1.Pod, error) {
	options.LabelSelector = cmp.Or(options.LabelSelector, kinds.PodSelector(c.run))
	list, err := c.core.CoreV1().Pods(c.run.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !kinds.OwnsPod(c.run, c.attempt, &pod) }), nil
}

func (c *direct) pod(ctx context.Context, name string) (*corev1.Pod, error) {
	return c.core.CoreV1().Pods(c.run.Namespace).Get(ctx, name, metav1.GetOptions{})
}

func (c *direct) log(ctx context.Context, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	return c.core.CoreV1().Pods(c.run.Namespace).GetLogs(pod, options).Stream(ctx)
}
