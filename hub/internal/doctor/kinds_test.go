package doctor

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
)

func batchJobs() kinds.Kind { return kinds.For(schema.GroupKind{Group: "batch", Kind: "Job"}) }

func serving(served ...kinds.Kind) watch.Catalog {
	catalog := watch.Catalog{}
	for _, kind := range served {
		catalog[kind.Resource().GroupResource()] = []string{kind.Version}
	}
	return catalog
}

func onJobs(verb string) []daemon.Permission {
	return []daemon.Permission{{Verb: verb, Group: "batch", Resource: "jobs"}}
}

func TestJudgeKinds(t *testing.T) {
	both, newer := serving(kinds.JobSet(), batchJobs()), serving(batchJobs())
	newer[kinds.JobSet().Resource().GroupResource()] = []string{"v1", "v1beta1"}
	for name, tc := range map[string]struct {
		got      finding
		want     Result
		mentions string
	}{
		"all allowed":         {judgeKinds(kinds.All(), both, nil), OK, "JobSet, Job, and any other kind by its Workloads."},
		"none served":         {judgeKinds(kinds.All(), serving(), onJobs("list")), OK, "Any kind, by its Workloads."},
		"no list":             {judgeKinds(kinds.All(), both, onJobs("list")), Failed, "does not allow Job, so"},
		"no watch":            {judgeKinds(kinds.All(), both, onJobs("watch")), Failed, "excludeKinds"},
		"no get":              {judgeKinds(kinds.All(), both, onJobs("get")), OK, "JobSet, Job,"},
		"forbidden, excluded": {judgeKinds(kinds.Except(kinds.Names{"Job"}), both, onJobs("list")), OK, "JobSet, and any other"},
		"only other versions": {judgeKinds(kinds.All(), newer, nil), Warning, "JobSet v1 and v1beta1, not v1alpha2"},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.got.result != tc.want || !strings.Contains(tc.got.message+tc.got.fix, tc.mentions) || (tc.got.fix == "") != (tc.want == OK) {
				t.Errorf("got %+v, want %s with %q, and a fix unless it is OK", tc.got, tc.want, tc.mentions)
			}
		})
	}
}

func TestOnlyAKindInUseNeedsItsPermissions(t *testing.T) {
	other := daemon.Permission{Verb: "list", Group: "kueue.x-k8s.io", Resource: "workloads"}
	for name, tc := range map[string]struct {
		catalog  watch.Catalog
		excluded kinds.Names
		want     []daemon.Permission
	}{
		"served":     {serving(batchJobs()), nil, append(onJobs("list"), other)},
		"not served": {serving(kinds.JobSet()), nil, []daemon.Permission{other}},
		"excluded":   {serving(batchJobs()), kinds.Names{"Job"}, []daemon.Permission{other}},
	} {
		d := &Doctor{Config: &config.Config{ExcludeKinds: tc.excluded}}
		if got := d.withoutUnusedKinds(append(onJobs("list"), other), tc.catalog); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
