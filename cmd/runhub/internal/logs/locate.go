// Package logs finds an attempt's worker among the user's own contexts, and streams its pods' logs.
package logs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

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

// locateTimeout bounds the look at one context.
const locateTimeout = 10 * time.Second

// Candidates returns the contexts whose names suggest an attempt's cluster, the likeliest first. No
// other is tried, since that would run their login commands and call on unrelated clusters.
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

// Copy is an attempt's job, on a cluster that the user can reach.
type Copy struct {
	// Context is the one that reaches it.
	Context string

	run     *v1alpha1.MLRun
	attempt *v1alpha1.Attempt
	core    kubernetes.Interface
	reader  jobs.Reader
}

// Locate returns the copy through the first of these contexts that has it. Its UID proves that the
// context leads to the right cluster. The error says why each does not.
func Locate(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, contexts []string, load func(context string) (*rest.Config, error)) (*Copy, error) {
	if len(contexts) == 0 {
		return nil, fmt.Errorf("your kubeconfig has no context named after %s", attempt.Place())
	}
	var failures []string
	for _, name := range contexts {
		c := &Copy{Context: name, run: run, attempt: attempt}
		err := c.connect(ctx, load)
		if err == nil {
			return c, nil
		}
		failures = append(failures, fmt.Sprintf("context %q: %v", name, err))
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

func (c *Copy) connect(ctx context.Context, load func(string) (*rest.Config, error)) error {
	config, err := load(c.Context)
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

var errNotThere = errors.New("the copy is not there")

func (c *Copy) finished(ctx context.Context) (bool, error) {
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

// podsGone stands in for a job that the user may not read, as the role view covers no custom kind.
func (c *Copy) podsGone(ctx context.Context) (bool, error) {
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
