package integration

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	// patience only bounds a failure. No test depends on how long something takes.
	patience     = 2 * time.Minute
	pollInterval = 200 * time.Millisecond
	// briskProbes makes a hub notice a change of connection sooner than by default.
	briskProbes = "connections: {probeInterval: 1s}\n"
)

// rig is a sandbox with a fleet that has runhub installed.
type rig struct {
	*sandbox.Fleet
	box  *sandbox.Sandbox
	a, b *sandbox.Cluster
	// kueue is the API version that scripts write.
	kueue string
}

func newRig(t *testing.T, start func(*sandbox.Sandbox, context.Context) (*sandbox.Fleet, error)) *rig {
	t.Helper()
	dir, err := os.MkdirTemp("", "runhub-test-") //nolint:usetesting // The logs of a failure have to outlive the test.
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the sandbox's logs are in %s", dir)
		} else {
			must(t, os.RemoveAll(dir))
		}
	})
	box, err := sandbox.New(t.Context(), sandbox.Options{Dir: dir, Progress: t.Output()})
	must(t, err)
	t.Cleanup(func() {
		box.Stop()
		if err := sandbox.Alarms(dir); err != nil {
			t.Error(err)
		}
	})
	fleet, err := start(box, t.Context())
	must(t, err)
	must(t, fleet.Install(runhub))
	return &rig{Fleet: fleet, box: box, a: fleet.Workers[0], b: fleet.Workers[1], kueue: "v1beta2"}
}

// startHub runs a hub until the test ends.
func (r *rig) startHub(t *testing.T, options sandbox.HubOptions) *sandbox.Hub {
	t.Helper()
	options.Binary = runhub
	hub, err := r.StartHub(t.Context(), options)
	must(t, err)
	supervise(t, hub.Process)
	return hub
}

// startConnectedHub also waits until that very process watches both workers.
func (r *rig) startConnectedHub(t *testing.T, options sandbox.HubOptions) *sandbox.Hub {
	t.Helper()
	hub := r.startHub(t, options)
	for _, worker := range r.Workers {
		awaitMetric(t, hub, fmt.Sprintf("runhub_worker_connected{cluster=%q}", worker.Name), 1)
	}
	return hub
}

func supervise(t *testing.T, hub *sandbox.Process) {
	t.Helper()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
		defer cancel()
		_ = hub.Terminate(ctx) // It frees the Lease for the next test. Some tests have killed it.
		log := hub.Output()
		if strings.Contains(log, "panic") { // As after a change to a cached object. The rig looks for races.
			t.Error("the program panicked")
		}
		if t.Failed() {
			t.Logf("the hub's log ends with:\n%s", log[max(0, len(log)-6000):])
		}
	})
}

// link returns a client's link to a cluster, which is restored when the test ends.
func link(t *testing.T, client string, cluster *sandbox.Cluster) *sandbox.Link {
	t.Helper()
	l, err := cluster.Link(client)
	must(t, err)
	t.Cleanup(l.Restore)
	return l
}

// newNamespace creates a namespace of one name on every cluster.
func (r *rig) newNamespace(t *testing.T) string {
	t.Helper()
	name := "team-" + rand.String(6)
	for _, c := range r.Clusters() {
		must(t, c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	return name
}

func (r *rig) kubectl(t *testing.T, cluster *sandbox.Cluster, args ...string) string {
	t.Helper()
	return output(t, r.box.Command(r.box.Kubectl(), append([]string{"--kubeconfig", cluster.Kubeconfig}, args...)...))
}

// awaitWorker waits until a WorkerCluster's condition has the given reason, and returns the condition.
func (r *rig) awaitWorker(t *testing.T, name, conditionType, reason string) (condition *metav1.Condition) {
	t.Helper()
	eventually(t, func() error {
		var worker v1alpha1.WorkerCluster
		if err := r.Manager.Client.Get(t.Context(), client.ObjectKey{Name: name}, &worker); err != nil {
			return err
		}
		if condition = meta.FindStatusCondition(worker.Status.Conditions, conditionType); condition == nil || condition.Reason != reason {
			return fmt.Errorf("WorkerCluster %s has %+v, want reason %s", name, condition, reason)
		}
		return nil
	})
	return condition
}

// metric sums the hub's series whose name and labels start with prefix, and reports whether there are any.
func metric(t *testing.T, hub *sandbox.Hub, prefix string) (sum float64, found bool) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+hub.MetricsAddress+"/metrics", nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, false // It may be starting afresh.
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if line := lines.Text(); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(line[strings.LastIndex(line, " ")+1:], 64)
			must(t, err)
			sum, found = sum+value, true
		}
	}
	return sum, found
}

func awaitMetric(t *testing.T, hub *sandbox.Hub, prefix string, want float64) {
	t.Helper()
	eventually(t, func() error {
		if got, found := metric(t, hub, prefix); !found || got != want {
			return fmt.Errorf("%s is %v (found: %t), want %v", prefix, got, found, want)
		}
		return nil
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline, ticker := time.After(patience), time.NewTicker(pollInterval)
	defer ticker.Stop()
	for err := check(); err != nil; err = check() {
		select {
		case <-deadline:
			t.Fatalf("gave up waiting: %v", err)
		case <-ticker.C:
		}
	}
}

// edit rereads an object, lets change modify it, and writes it back.
func edit(t *testing.T, cluster *sandbox.Cluster, object client.Object, change func()) {
	t.Helper()
	rewrite(t, cluster, object, change, func() error { return cluster.Client.Update(t.Context(), object) })
}

func editStatus(t *testing.T, cluster *sandbox.Cluster, object client.Object, change func()) {
	t.Helper()
	rewrite(t, cluster, object, change, func() error { return cluster.Client.Status().Update(t.Context(), object) })
}

func rewrite(t *testing.T, cluster *sandbox.Cluster, object client.Object, change func(), write func() error) {
	t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	must(t, retry.RetryOnConflict(backoff, func() error {
		if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		change()
		return write()
	}))
}

func awaitGone(t *testing.T, cluster *sandbox.Cluster, object client.Object) {
	t.Helper()
	uid := object.GetUID()
	eventually(t, func() error {
		current, _ := object.DeepCopyObject().(client.Object)
		if err := cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(object), current); err != nil || uid != "" && current.GetUID() != uid {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%T %s still exists on %s", object, object.GetName(), cluster.Name)
	})
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
