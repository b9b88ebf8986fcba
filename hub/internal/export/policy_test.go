package export

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/kinds"
)

func TestSelects(t *testing.T) {
	seen := labels.Set{"kubernetes.io/metadata.name": "team", "tier": "gold"}
	for name, c := range map[string]struct {
		settings  config.Export
		ended     *metav1.Time
		namespace labels.Set
		want      bool
	}{
		"everything by default":          {want: true},
		"disabled":                       {settings: config.Export{Mode: config.ExportDisabled}},
		"ended before since":             {ended: stamp(99)},
		"ended at since":                 {ended: stamp(100), want: true},
		"JobSet matches":                 {settings: config.Export{JobSetSelector: "team=vision"}, want: true},
		"JobSet does not match":          {settings: config.Export{JobSetSelector: "team=speech"}},
		"namespace matches":              {settings: config.Export{NamespaceSelector: "tier=gold"}, namespace: seen, want: true},
		"namespace does not match":       {settings: config.Export{NamespaceSelector: "tier!=gold"}, namespace: seen},
		"unseen namespace never matches": {settings: config.Export{NamespaceSelector: "tier!=gold"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.settings.Since.At = at(100); c.settings.Mode == "" {
				c.settings.Mode = config.ExportAdopt
			}
			c.settings.Kinds = config.Default().Export.Kinds
			policy, err := NewPolicy(c.settings)
			must(t, err)
			run := scenario().run
			run.Status = v1alpha1.MLRunStatus{EndedAt: c.ended, Labels: map[string]string{"team": "vision"}}
			expect(t, "selected", policy.selects(run, c.namespace), c.want)
			expect(t, "needs namespaces", policy.NeedsNamespaces(), c.settings.NamespaceSelector != "")
		})
	}
}

func TestSelectsKinds(t *testing.T) {
	for name, c := range map[string]struct {
		kinds kinds.Names
		want  []string
	}{
		"by default, those that were exported before there were others": {config.Default().Export.Kinds, []string{"TrainJob", "JobSet"}},
		"those that are listed, as kubectl names them":                  {kinds.Names{"jobsets", "LeaderWorkerSet"}, []string{"JobSet", "LeaderWorkerSet"}},
		"none of an empty list":                                         {},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario()
			s.policy.Kinds = c.kinds
			var got []string
			for _, kind := range append(kinds.All(), kinds.For(kinds.WorkloadKind())) {
				if s.run.Spec.Source.APIGroup, s.run.Spec.Source.Kind = kind.Group, kind.Kind; s.policy.selects(s.run, nil) {
					got = append(got, kind.Kind)
				}
			}
			expect(t, "selected", got, c.want)
		})
	}
}

func TestNewPolicyRefusesBadSelectors(t *testing.T) {
	for _, settings := range []config.Export{{JobSetSelector: "a in"}, {NamespaceSelector: "a in"}} {
		if _, err := NewPolicy(settings); err == nil {
			t.Errorf("no error for %+v", settings)
		}
	}
}

func TestDestination(t *testing.T) {
	toRegion, toProject := config.Target{Region: "us-east4"}, config.Target{Project: "central"}
	for name, c := range map[string]struct {
		redirects []config.Redirect
		want      string
	}{
		"the region of the worker's zone": {want: "proj-a/us-central1"},
		"by region":                       {[]config.Redirect{{From: config.Origin{Region: "us-central1"}, To: toRegion}}, "proj-a/us-east4"},
		"by project":                      {[]config.Redirect{{From: config.Origin{Project: "proj-a"}, To: toProject}}, "central/us-central1"},
		"by the MultiKueueCluster's name": {[]config.Redirect{{From: config.Origin{Cluster: "worker-a"}, To: toRegion}}, "proj-a/us-east4"},
		"every field has to match":        {[]config.Redirect{{From: config.Origin{Cluster: "worker-a", Project: "proj-b"}, To: toRegion}}, "proj-a/us-central1"},
		"only the first match counts":     {[]config.Redirect{{To: toProject}, {To: toRegion}}, "central/us-central1"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := &Policy{Export: config.Export{Destinations: c.redirects}}
			expect(t, "destination", policy.Destination("worker-a", workerA()).String(), c.want)
		})
	}
}
