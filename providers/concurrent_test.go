package providers

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/providers/internal/gke"
	"runhub.dev/runhub/providers/internal/kubeconfig"
	"runhub.dev/runhub/providers/internal/profile"
	"runhub.dev/runhub/tools/racetest"
)

func TestIdentifyNeedsNoLock(t *testing.T) {
	g := newTestGoogle(t)
	g.inventory.Refresh(t.Context())
	type question struct {
		member Member
		clues  clues
		view   *gke.View
		want   IdentitySource
	}
	inFleet := &inventory.ClusterProfile{ObjectMeta: metav1.ObjectMeta{
		Annotations: map[string]string{profile.MembershipAnnotation: "projects/7/locations/l/memberships/m"},
	}}
	racetest.Pure(t, func(q question) []any {
		who, listed := identify(q.member, q.clues, q.view)
		if who.Source != q.want {
			t.Errorf("got %+v, want the source %q", who, q.want)
		}
		return []any{who, listed}
	},
		question{Member{Identity: Identity{"p", "l", "closed"}}, clues{}, g.view(), IdentityFromConfig},
		question{Member{Labels: labelled("p", "new")}, clues{}, g.view(), IdentityFromLabels},
		question{Member{}, clues{profile: inFleet}, g.view(), IdentityFromProfile},
		question{Member{}, clues{access: kubeconfig.Access{Server: "https://open.gke.goog"}}, g.view(), IdentityFromEndpoint},
		question{Member{}, clues{access: kubeconfig.Access{ClusterEntry: "gke_q_l_n"}}, g.view(), IdentityFromKubeconfig},
		question{Member{Labels: labelled("p", "")}, clues{}, g.view(), ""},
	)
}

// Every event asks for a status, and members seldom change.
func BenchmarkContentionOnProvider(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		provider, err := New(testOptions())
		if err != nil {
			b.Fatal(err)
		}
		names := racetest.Names[string]()
		return func(goroutine, round int) {
			if round%64 == 0 {
				provider.Set(Member{Name: names[goroutine]})
				_, _ = provider.Get(b.Context(), multicluster.ClusterName(names[goroutine]))
			}
			provider.Status(names[0])
		}
	})
}
