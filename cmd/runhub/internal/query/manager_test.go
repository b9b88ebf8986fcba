package query

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

type object = map[string]any

// stored is one change to the one object of a resource.
type stored struct {
	resource string
	change[object]
}

// manager is an API server that has at most one object of each resource, and keeps every change. As
// in a real one, a watch that is open goes on after its user has lost the right to it.
type manager struct {
	mu      sync.Mutex
	history []stored
	// compacted is the version before which no watch can start.
	compacted int
	// refusals has the status that each resource is answered with, and "" for all.
	refusals map[string]int
	// changed is closed to wake the watches, and outages is counted up to end them.
	changed chan struct{}
	outages int
}

func (m *manager) locked(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *manager) current(resource string) object {
	for _, s := range slices.Backward(m.history) {
		if s.resource == resource && s.Type == watch.Deleted {
			break
		} else if s.resource == resource {
			return s.Object
		}
	}
	return nil
}

func (m *manager) record(resource string, kind watch.EventType, o, metadata object) {
	old, _ := o["metadata"].(object)
	merged := object{}
	maps.Copy(merged, old)
	maps.Copy(merged, metadata)
	merged["resourceVersion"] = strconv.Itoa(len(m.history) + 1)
	o = maps.Clone(o)
	o["metadata"] = merged
	m.history = append(m.history, stored{resource, change[object]{kind, o}})
}

func (m *manager) put(resource string, o object) { m.record(resource, watch.Modified, o, nil) }

func (m *manager) remove(resources ...string) {
	for _, resource := range resources {
		m.record(resource, watch.Deleted, m.current(resource), nil)
	}
}

// terminate deletes objects that a finalizer holds.
func (m *manager) terminate(resources ...string) {
	for _, resource := range resources {
		m.record(resource, watch.Modified, m.current(resource), object{"deletionTimestamp": "2026-09-01T12:00:00Z"})
	}
}

func (m *manager) forbid(resources ...string) {
	for _, resource := range resources {
		m.refusals[resource] = http.StatusForbidden
	}
}

func (m *manager) goAway()   { m.refusals[""], m.outages = http.StatusServiceUnavailable, m.outages+1 }
func (m *manager) comeBack() { delete(m.refusals, "") }

func (m *manager) setHub(holder string) {
	m.put("leases", object{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": object{
		"holderIdentity": holder, "renewTime": metav1.NowMicro(), "leaseDurationSeconds": 1 << 30,
	}})
}

func (m *manager) setNamespace(uid string) {
	m.put("namespaces", object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": object{"name": "team", "uid": uid}})
}

// setSource stores a job, with the conditions that are true.
func (m *manager) setSource(kind, uid string, conditions ...string) {
	var status []object
	for _, condition := range conditions {
		status = append(status, object{"type": condition, "status": "True", "reason": "Its" + condition})
	}
	m.put(strings.ToLower(kind)+"s", object{
		"apiVersion": groupOf(kind) + "/v1", "kind": kind, "metadata": object{"name": "train", "uid": uid}, "status": object{"conditions": status},
	})
}

// setPodGroup stores a pod group's Workload, which has finished if there is a reason.
func (m *manager) setPodGroup(uid, reason string) {
	conditions := []object{}
	if reason != "" {
		conditions = append(conditions, object{"type": "Finished", "status": "True", "reason": reason})
	}
	m.put("workloads", object{
		"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "status": object{"conditions": conditions},
		"metadata": object{"name": "train", "uid": uid, "annotations": object{"kueue.x-k8s.io/is-group-workload": "true"}},
	})
}

func groupOf(kind string) string {
	return map[string]string{"JobSet": "jobset.x-k8s.io", "TrainJob": "trainer.kubeflow.org", "Job": "batch", "Workload": "kueue.x-k8s.io"}[kind]
}

func (m *manager) setRun(kind, uid string, status v1alpha1.MLRunStatus) {
	m.put("mlruns", object{
		"apiVersion": v1alpha1.APIVersion, "kind": "MLRun", "metadata": object{"namespace": "team", "name": "train-1", "uid": uid}, "status": status,
		"spec": object{"source": v1alpha1.Source{APIGroup: groupOf(kind), Kind: kind, Name: "train", UID: "source"}},
	})
}

func (m *manager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	resource, named := "namespaces", true
	if parts := strings.Split(r.URL.Path, "/"); len(parts) > 6 { // /apis/GROUP/VERSION/namespaces/NAMESPACE/RESOURCE/NAME
		resource, named = parts[6], len(parts) > 7
	}
	m.mu.Lock()
	code, found, version, compacted, outages := max(m.refusals[""], m.refusals[resource]), m.current(resource), len(m.history), m.compacted, m.outages
	m.mu.Unlock()
	from, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	switch watching := r.URL.Query().Has("watch"); {
	case code != 0:
		refuse(code)(w, r)
	case named && found == nil:
		refuse(http.StatusNotFound)(w, r)
	case named && strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"):
		send(http.StatusOK, object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": found["metadata"]})(w, r)
	case named:
		send(http.StatusOK, found)(w, r)
	case watching && from < compacted:
		refuse(http.StatusGone)(w, r)
	case watching:
		m.watch(w, r, resource, from, outages)
	default:
		list := object{"apiVersion": v1alpha1.APIVersion, "kind": "MLRunList", "metadata": object{"resourceVersion": strconv.Itoa(version)}, "items": []object{}}
		if metadata, _ := found["metadata"].(object); found != nil && slices.Contains([]string{"", fmt.Sprint("metadata.name=", metadata["name"])}, r.URL.Query().Get("fieldSelector")) {
			list["items"] = []object{found}
		}
		send(http.StatusOK, list)(w, r)
	}
}

func (m *manager) watch(w http.ResponseWriter, r *http.Request, resource string, from, outages int) {
	for {
		m.mu.Lock()
		news, changed, broken := m.history[from:], m.changed, m.outages != outages
		m.mu.Unlock()
		if from += len(news); broken {
			return
		}
		for _, s := range news {
			if s.resource == resource {
				_ = json.NewEncoder(w).Encode(s.change) // The client may have left.
			}
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

// racing lets 10 s pass each time that it is read, and makes the looks quick.
type racing struct {
	clock.RealClock
	mu     sync.Mutex
	passed time.Duration
}

func (r *racing) Now() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.passed += 10 * time.Second
	return time.Unix(0, 0).Add(r.passed)
}

func (r *racing) NewTimer(d time.Duration) clock.Timer {
	if d == watchLag {
		return r.RealClock.NewTimer(time.Minute) // A busy machine must not make a watch late.
	}
	return r.RealClock.NewTimer(time.Millisecond)
}

func (r *racing) NewTicker(time.Duration) clock.Ticker {
	return r.RealClock.NewTicker(5 * time.Millisecond)
}

// startManager has a hub at work, and a namespace with a running JobSet and its MLRun.
func startManager(t *testing.T) (*manager, *Client) {
	t.Helper()
	m := &manager{refusals: map[string]int{}, changed: make(chan struct{})}
	m.setHub("hub")
	m.setNamespace("first")
	m.setSource("JobSet", "source")
	m.setRun("JobSet", "run", v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning})
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	c, err := New(&rest.Config{Host: server.URL, QPS: -1}, "runhub-system")
	if err != nil {
		t.Fatal(err)
	}
	c.Clock = &racing{}
	return m, c
}
