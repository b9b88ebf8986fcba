package observe

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/internal/kinds"
)

func TestMemberIsAlikeInEveryVersion(t *testing.T) {
	const secret, path = "{kubeConfig: {locationType: Secret, location: a}}", "{kubeConfig: {locationType: Path, location: a}}"
	for name, tc := range map[string]struct{ v1beta1, v1beta2, wantSecret, wantProfile string }{
		"a Secret":         {secret, "{clusterSource: " + secret + "}", "a", ""},
		"a path":           {path, "{clusterSource: " + path + "}", "", ""},
		"a ClusterProfile": {"{clusterProfileRef: {name: a}}", "{clusterSource: {clusterProfileRef: {name: a}}}", "", "a"},
	} {
		specs := map[string]string{"v1beta1": tc.v1beta1, "v1beta2": tc.v1beta2}
		for _, members := range kinds.InKueueVersions(Members()) {
			version := members.Resource.Version
			t.Run(name+"/"+version, func(t *testing.T) {
				want := &Member{ObjectMeta: kept(), Secret: tc.wantSecret, Profile: tc.wantProfile}
				want.Labels = map[string]string{"k": "v"}
				got := reduce(t, members, "metadata: {"+keptYAML+", labels: {k: v}, annotations: {a: b}}\nspec: "+specs[version])
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}
