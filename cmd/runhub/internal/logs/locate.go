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
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	jobsetclient "sigs.k8s.io/jobset/client-go/clientset/versioned/typed/jobset/v1alpha2"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// locateTimeout bounds the look at one context.
const locateTimeout = 10 * time.Second

// Candidates returns the contexts whose names suggest an attempt's cluster, the likeliest first. No
// other is tried, since that would run their login commands and call on unrelated clusters.
func Candidates(config *clientcmdapi.Config, attempt *v1alpha1.Attempt) []string {
	var exact, likely []string
	gcloud := present.GcloudContext(attempt.Identity)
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

// Copy is an attempt's JobSet, on a cluster that the user can reach.
type Copy struct {
	// Context is the one that reaches it.
	Context string

	run     *v1alpha1.MLRun
	attempt *v1alpha1.Attempt
	core    kubernetes.Interface
	jobSets jobsetclient.JobSetInterface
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
	jobSets, err := jobsetclient.NewForConfig(config)
	if err != nil {
		return err
	}
	c.jobSets = jobSets.JobSets(c.run.Namespace)
	_, err = c.finished(ctx)
	return err
}

var errNotThere = errors.New("the copy is not there")

func (c *Copy) finished(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	js, err := c.jobSets.Get(ctx, c.run.Spec.Source.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return c.podsGone(ctx)
	}
	if apierrors.IsNotFound(err) || err == nil && js.UID != c.attempt.UID {
		return true, errNotThere
	}
	return err == nil && js.Status.TerminalState != "", err
}

// podsGone stands in for the JobSet, which the role view does not cover. Pods carry its UID too.
func (c *Copy) podsGone(ctx context.Context) (bool, error) {
	pods, err := c.core.CoreV1().Pods(c.run.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: labels.Set{jobset.JobSetUIDKey: string(c.attempt.UID)}.String(), Limit: 1,
	})
	if err == nil && len(pods.Items) == 0 {
		return true, fmt.Errorf("%w, or has no pods", errNotThere)
	}
	return false, err
}
