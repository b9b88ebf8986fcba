package install

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSubjectsGetOnlyTheHubsRoles(t *testing.T) {
	const users = "[{User rbac.authorization.k8s.io a@p.example } {User rbac.authorization.k8s.io b@p.example }]"
	for name, tc := range map[string]struct {
		build func(Options) (Manifests, error)
		want  []string
	}{
		"a manager": {Manager, []string{
			"/runhub-hub-subjects: runhub-hub " + users,
			"ml/runhub-hub-lease-subjects: runhub-hub-lease " + users,
			"kueue/runhub-hub-kubeconfigs-subjects: runhub-hub-kubeconfigs " + users,
		}},
		"a worker": {Worker, []string{"/runhub-hub-reader-subjects: runhub-hub-reader " + users}},
	} {
		t.Run(name, func(t *testing.T) {
			options := Options{Namespace: "ml", KueueNamespace: "kueue", KueueSecrets: []string{"a"}}
			without := mustBuild(t, tc.build, options)
			options.Subjects = []string{"b@p.example", "a@p.example", "b@p.example"}
			with := mustBuild(t, tc.build, options)
			if diff := cmp.Diff(without, with[:len(without)]); diff != "" {
				t.Errorf("the other objects changed (-without +with):\n%s", diff)
			}
			var got []string
			for _, object := range with[len(without):] {
				b := asRBAC(t, object)
				var subjects []string
				for _, s := range b.Subjects {
					subjects = append(subjects, fmt.Sprint(s))
				}
				got = append(got, fmt.Sprintf("%s/%s: %s %v", b.Namespace, b.Name, b.RoleRef.Name, subjects))
				if b.Labels[SubjectsLabel] == "" {
					t.Errorf("%s lacks the label by which it is revoked", b.Name)
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestSubjectsAreChecked(t *testing.T) {
	for subject, want := range map[string]string{
		"hub@p.iam.gserviceaccount.com":                          "",
		"104857600000000000000":                                  "",
		"serviceAccount:p.svc.id.goog[runhub-system/runhub-hub]": "",
		"system:serviceaccount:other:hub":                        "",
		"principal://iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p.svc.id.goog/subject/ns/n/sa/s": "",

		"":                                    "is not a user's name",
		"hub@p.example\n":                     "is not a user's name",
		"*":                                   "is not a user's name",
		"ACCOUNT":                             "has a placeholder",
		"hub@PROJECT.iam.gserviceaccount.com": "has a placeholder",
		"a@p.example,b@p.example":             "repeat the flag",
		"serviceAccount:hub@p.example":        `give "hub@p.example"`,
		"group:team@p.example":                "is a group",
		"allUsers":                            "is a group",
		"system:anonymous":                    "Kubernetes' own",
	} {
		err := Request{Options: Options{Namespace: "ml", Subjects: []string{subject}}}.Check()
		if (err == nil) != (want == "") || err != nil && (!strings.HasPrefix(err.Error(), "--subject: ") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", subject, err, want)
		}
	}
}
