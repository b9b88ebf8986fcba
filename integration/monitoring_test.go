package integration

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// monitoringNamesRealSeries brings about all that the alerts are for, and holds their queries and the
// dashboard's against what the programs then serve.
func monitoringNamesRealSeries(t *testing.T, r *rig) {
	c := newCloud(t)
	options := c.exporting()
	options.Config += "\nnotifications: [{name: ops, format: Slack, urlFile: unused, events: [Succeeded]}]\n"
	hub := r.startConnectedHub(t, options)
	spoke := startSpoke(t, r.b, "--repair=report")

	s := r.submit(t, r.newNamespace(t), "stray")
	stray := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning))
	c.runOf(t, stray, "ACTIVE")
	s.deleteOnManager()
	strandFollower(t, r.b, s.js.Namespace)

	queries := shippedQueries(t)
	eventually(t, func() error {
		served := slices.Concat(scrapeSeries(t, hub.MetricsAddress), scrapeSeries(t, spoke.MetricsAddress))
		var errs []error
		for _, q := range queries {
			errs = append(errs, q.check(served))
		}
		return errors.Join(errs...)
	})
}

// strandFollower plays JobSet and the Job controller: a follower waits for the pool of a leader that is gone.
func strandFollower(t *testing.T, on *sandbox.Cluster, namespace string) {
	t.Helper()
	js := sandbox.NewJobSet(namespace, "stranded", "")
	named := metav1.ObjectMeta{
		Namespace: namespace, Name: js.Name, Labels: map[string]string{jobset.JobKey: js.Name}, Annotations: map[string]string{jobset.ExclusiveKey: poolKey},
	}
	job := &batchv1.Job{ObjectMeta: *named.DeepCopy(), Spec: *jobOf(js)}
	job.Spec.CompletionMode, job.Spec.Template.Annotations = new(batchv1.IndexedCompletion), named.Annotations
	must(t, on.Client.Create(t.Context(), job))

	follower := &corev1.Pod{ObjectMeta: named, Spec: podOf(js).Spec}
	follower.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	follower.Spec.NodeSelector = map[string]string{poolKey: "a"}
	must(t, on.Client.Create(t.Context(), follower))
}

// servedSeries is the labels of one time series, with its metric's name under __name__.
type servedSeries map[string]string

func scrapeSeries(t *testing.T, address string) (all []servedSeries) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	for _, line := range submatches(`(?m)^(\w+)(.*)`, string(page)) {
		s := servedSeries{"__name__": line[1], "job": "$job", "instance": address} // The scraper adds the last two.
		for _, label := range submatches(`(\w+)="([^"]*)"`, line[2]) {
			s[label[1]] = label[2]
		}
		all = append(all, s)
	}
	return all
}

func submatches(pattern, text string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
}

// shippedQuery is PromQL, with the template that shows its result.
type shippedQuery struct{ expr, template string }

func shippedQueries(t *testing.T) (queries []shippedQuery) {
	t.Helper()
	var rules struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary string }
			}
		}
	}
	must(t, yaml.Unmarshal(contentOf(t, "../config/monitoring/alerts.yaml"), &rules))
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, shippedQuery{rule.Expr, rule.Annotations.Summary})
		}
	}
	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
		Templating struct{ List []struct{ Query string } }
	}
	must(t, yaml.Unmarshal(contentOf(t, "../config/monitoring/dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, shippedQuery{target.Expr, target.LegendFormat})
		}
	}
	for _, variable := range dashboard.Templating.List {
		for _, call := range submatches(`label_values\((.+), *(\w+)\)`, variable.Query) {
			queries = append(queries, shippedQuery{call[1], "{{" + call[2] + "}}"})
		}
	}
	must(t, equal("has rules and panels", len(rules.Groups) > 0 && len(dashboard.Panels) > 0, true))
	return queries
}

// check finds the metrics, labels and label values that the query names and no series has. A word that
// it does not know counts as a metric, so unfamiliar syntax fails rather than passes.
func (q shippedQuery) check(served []servedSeries) error {
	const (
		grouping = `\b(?:by|on|without|ignoring) *\(([^)]*)\)`
		// These are string arguments, ranges, calls, operators and numbers.
		syntax = `, "[^"]*"|\[[^]]*]|\w+\s*\(|\b(?:and|or|unless|bool|\d[\d.]*)\b`
	)
	var errs []error
	selected := map[string]bool{}
	selectors := regexp.MustCompile(syntax).ReplaceAllString(regexp.MustCompile(grouping).ReplaceAllString(q.expr, ""), " ")
	for _, selector := range submatches(`(\w+)(\{[^}]*})?`, selectors) {
		ofMetric := slices.DeleteFunc(slices.Clone(served), func(s servedSeries) bool { return s["__name__"] != selector[1] })
		if len(ofMetric) == 0 {
			errs = append(errs, fmt.Errorf("there is no metric %s", selector[1]))
			continue
		}
		for label := range ofMetric[0] {
			selected[label] = true
		}
		for _, matcher := range submatches(`(\w+) *[=!~]+ *"([^"]*)"`, selector[2]) {
			for value := range strings.SplitSeq(matcher[2], "|") {
				if !slices.ContainsFunc(ofMetric, func(s servedSeries) bool { return s[matcher[1]] == value }) {
					errs = append(errs, fmt.Errorf("%s has no series with %s=%q", selector[1], matcher[1], value))
				}
			}
		}
	}
	for _, list := range slices.Concat(submatches(grouping, q.expr), submatches(`\{\{ *(\w+) *}}`, q.template), submatches(`\$labels\.(\w+)`, q.template)) {
		for label := range strings.FieldsSeq(strings.ReplaceAll(list[1], ",", " ")) {
			if !selected[strings.TrimPrefix(label, "exported_")] { // As a scraper renames one that clashes with its own.
				errs = append(errs, fmt.Errorf("none of its metrics has the label %s", label))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%s: %w", q.expr, err)
	}
	return nil
}

// TestQueryCheck shows that the check above can fail in each way.
func TestQueryCheck(t *testing.T) {
	served := []servedSeries{{"__name__": "runs", "phase": "Running"}, {"__name__": "workers", "cluster": "a"}}
	must(t, shippedQuery{`sum by (phase) (rate(runs{phase="Running"}[5m])) or 0.5 * max(workers)`, "{{phase}} {{ $value }}"}.check(served))
	for q, want := range map[shippedQuery]string{
		{`sum(rate(rums[5m]))`, ""}:             "no metric rums",
		{`runs{stage="Running"}`, ""}:           `stage="Running"`,
		{`runs{phase!~"Running|Done"}`, ""}:     `phase="Done"`,
		{`sum by (phase, cluster) (runs)`, ""}:  "label cluster",
		{`runs`, "{{cluster}}"}:                 "label cluster",
		{`runs`, "On {{ $labels.cluster }}."}:   "label cluster",
		{`runs and on (node) workers == 1`, ""}: "label node",
	} {
		wantText(t, fmt.Sprint(q.check(served)), want)
	}
}
