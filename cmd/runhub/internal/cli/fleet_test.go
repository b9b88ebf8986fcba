package cli

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
)

// runsOf returns a run of each job, oldest first. Each ran for a minute within the last day.
func runsOf(jobs ...string) (runs []v1alpha1.MLRun) {
	for i, job := range jobs {
		from := metav1.NewTime(time.Now().Add(time.Duration(i-23) * time.Hour))
		to := metav1.NewTime(from.Add(time.Minute))
		runs = append(runs, v1alpha1.MLRun{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: job + "-5f2c91ab07", Labels: map[string]string{v1alpha1.SourceNameLabel: job}},
			Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: job, UID: "job", CreatedAt: from}},
			Status: v1alpha1.MLRunStatus{
				Phase: v1alpha1.PhaseSucceeded, EndedAt: &to, CanonicalAttempt: 1, Attempts: []v1alpha1.Attempt{{Number: 1, Cluster: "a", StartedAt: &from, EndedAt: &to}},
			},
		})
	}
	return runs
}

// fleetOf returns a manager that applies selectors to the live runs. Unless filed is nil, it publishes a hub whose history has those.
func fleetOf(t *testing.T, live, filed []v1alpha1.MLRun) map[string]http.Handler {
	t.Helper()
	manager := http.NewServeMux()
	manager.HandleFunc(runhubAPI+"/namespaces/{namespace}/mlruns", func(w http.ResponseWriter, r *http.Request) {
		byLabel, err := labels.Parse(r.FormValue("labelSelector"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		send(v1alpha1.MLRunList{Items: slices.DeleteFunc(slices.Clone(live), func(run v1alpha1.MLRun) bool {
			return run.Namespace != r.PathValue("namespace") || !byLabel.Matches(labels.Set(run.Labels)) ||
				!fields.ParseSelectorOrDie(r.FormValue("fieldSelector")).Matches(fields.Set{"metadata.name": run.Name})
		})})(w, r)
	})
	if filed != nil {
		manager.Handle("/api/v1/namespaces/runhub-system/configmaps/"+api.HubsConfigMap, send(corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, Data: map[string]string{"hub": hubWith(t, filed)},
		}))
	}
	return map[string]http.Handler{"manager": manager}
}

// hubWith starts a hub that lists some runs, and returns what it would publish.
func hubWith(t *testing.T, runs []v1alpha1.MLRun) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle(api.StatusPath, send(api.Status{History: api.HistoryReady, Since: time.Unix(1, 0)}))
	mux.HandleFunc(api.RunsPath, func(w http.ResponseWriter, r *http.Request) {
		filter, err := api.ParseFilter(r.URL.Query(), "limit")
		if err != nil {
			t.Error(err)
		}
		var list api.RunList
		for i := range slices.Backward(runs) {
			if runs[i].Namespace == filter.Namespace && filter.Matches(&runs[i]) {
				list.Items = append(list.Items, &runs[i])
			}
		}
		send(list)(w, r)
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	published, err := json.Marshal(api.Hub{URL: server.URL, CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	if err != nil {
		t.Fatal(err)
	}
	return string(published)
}
