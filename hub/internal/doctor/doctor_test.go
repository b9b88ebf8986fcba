package doctor

import (
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/providers"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestJudgements(t *testing.T) {
	now := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	lease := func(holder string, age time.Duration) *coordinationv1.Lease {
		return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(now.Add(-age))),
		}}
	}
	spokes := func(lives ...time.Duration) (statuses []spoke.SpokeStatus) {
		for _, life := range lives {
			statuses = append(statuses, spoke.SpokeStatus{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "s"}, Version: "v1", ValidUntil: metav1.NewTime(now.Add(life)),
			})
		}
		return statuses
	}
	copiesOf := func(workloads ...string) (copies []*model.Job) {
		for _, workload := range workloads {
			copies = append(copies, &model.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "train"}, Origin: "east", PrebuiltWorkload: workload})
		}
		return copies
	}
	expiresIn := func(left time.Duration) providers.Expiry {
		return providers.Expiry{At: now.Add(left), Place: "/etc/a.kubeconfig"}
	}
	workloads := dispatches{{Namespace: "team", Name: "ours"}: "", {Namespace: "team", Name: "on-a"}: "a", {Namespace: "team", Name: "on-b"}: "b"}
	members := []providers.Member{{Name: "a"}}

	for name, tc := range map[string]struct {
		got      finding
		want     Result
		mentions string
	}{
		"a fresh Lease":          {judgeLease(lease("vm", 15*time.Second), now), OK, "vm"},
		"an expired Lease":       {judgeLease(lease("vm", 16*time.Second), now), Failed, "16s ago"},
		"a released Lease":       {judgeLease(lease("", 0), now), Failed, "No hub"},
		"no Lease":               {judgeLease(nil, now), Warning, "No hub has started yet"},
		"a month to its expiry":  {judgeExpiry(expiresIn(30*24*time.Hour), now), OK, "2026-05-31"},
		"a week to its expiry":   {judgeExpiry(expiresIn(7*24*time.Hour), now), Warning, "in /etc/a.kubeconfig"},
		"an expired credential":  {judgeExpiry(expiresIn(0), now), Failed, "in /etc/a.kubeconfig"},
		"no spoke":               {judgeSpoke(nil, now), Warning, "runhub install worker"},
		"a stopped spoke":        {judgeSpoke(spokes(-time.Second), now), Failed, "| kubectl --context WORKER delete -f - --raw /apis/runhub.dev/v1alpha1/namespaces/ns/spokestatuses/s"},
		"one of two spokes runs": {judgeSpoke(spokes(-time.Hour, time.Second), now), OK, "v1"},
		"no other origin":        {judgeOrigin("multikueue", nil, workloads), OK, "multikueue"},
		"our copy's origin":      {judgeOrigin("multikueue", copiesOf("ours"), workloads), Failed, `Set kueue.origin to "east"`},
		"another manager's copy": {judgeOrigin("multikueue", copiesOf("theirs"), workloads), Warning, "east"},
		"copies not yet placed":  {judgeWorkerName("a", copiesOf("ours", "theirs"), workloads), OK, "no sign"},
		"a stray among its own":  {judgeWorkerName("a", copiesOf("on-b", "on-a"), workloads), OK, "no sign"},
		"only another's copies":  {judgeWorkerName("a", copiesOf("on-b", "ours"), workloads), Warning, "on b."},
		"no identity":            {judgeIdentity("a", providers.Identification{}), Failed, "kubectl --context MANAGER label multikueuecluster a"},
		"a configured worker":    {judgeMembers(members, []config.Worker{{Name: "a"}}), OK, "1"},
		"a misspelt worker":      {judgeMembers(members, []config.Worker{{Name: "b"}}), Warning, ": b."},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.got.result != tc.want || !strings.Contains(tc.got.message+tc.got.fix, tc.mentions) || (tc.got.fix == "") != (tc.want == OK) {
				t.Errorf("got %+v, want %s with %q, and a fix unless it is OK", tc.got, tc.want, tc.mentions)
			}
		})
	}
}

func TestInstallCommand(t *testing.T) {
	for _, tc := range []struct{ namespace, user, want string }{
		{"runhub-system", "system:serviceaccount:runhub-system:runhub-hub", "runhub install manager --context MANAGER"},
		{"ops", "hub@p.iam.gserviceaccount.com", "runhub install manager --context MANAGER --namespace ops --add-subject hub@p.iam.gserviceaccount.com"},
		{"runhub-system", "p.svc.id.goog[ns/it's]", `runhub install manager --context MANAGER --add-subject 'p.svc.id.goog[ns/it'\''s]'`},
	} {
		if got := managerInstallCommand(tc.namespace, tc.user); got != tc.want {
			t.Errorf("got %s, want %s", got, tc.want)
		}
	}
}

func TestWorkerInstallCommandNamesWhoseCredentialsAreUsed(t *testing.T) {
	for route, want := range map[providers.Route]string{
		providers.RouteKueueSecret:    "--add-subject USER, for the user of Kueue's Secret",
		providers.RouteClusterProfile: "--add-subject USER, for the access provider's",
		providers.RoutePrivateIP:      "--add-subject ACCOUNT",
	} {
		if got := workerInstallCommand(route); !strings.Contains(got, want) {
			t.Errorf("by %s, got %q, want %q in it", route, got, want)
		}
	}
}

func TestShippedPermissionsKeepTheirScope(t *testing.T) {
	got, err := shippedPermissions("rbac/manager.yaml", "ops")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []daemon.Permission{
		{Verb: "patch", Group: "runhub.dev", Resource: "mlruns", Subresource: "status"},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Name: "runhub-hub", Namespace: "ops"},
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
}
