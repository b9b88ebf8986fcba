package integration

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/tools/sandbox"
)

// request sends a GET to the one hub that is published, with a user's credentials for the manager.
func (u *cliUser) request(target string) *http.Response {
	u.t.Helper()
	var published corev1.ConfigMap
	must(u.t, u.Manager.Client.Get(u.t.Context(), client.ObjectKey{Namespace: sandbox.HubNamespace, Name: api.HubsConfigMap}, &published))
	config, err := clientcmd.BuildConfigFromFlags("", u.kubeconfig)
	must(u.t, err)
	hub := api.HubsIn(&published)[0]
	c, err := hub.Client(config)
	must(u.t, err)
	request, err := http.NewRequestWithContext(u.t.Context(), http.MethodGet, hub.URL+"/api/v1/"+target, nil)
	must(u.t, err)
	response, err := c.Do(request)
	must(u.t, err)
	return response
}

func (u *cliUser) get(target string) (code int, body string) {
	u.t.Helper()
	response := u.request(target)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(u.t, err)
	return response.StatusCode, string(content)
}

func readersSeeTheirOwn(t *testing.T, r *rig) {
	own, other := r.newNamespace(t), r.newNamespace(t)
	r.runToEnd(t, own, "mine")
	secret, _ := r.runToEnd(t, other, "secret")
	certificate, err := r.Manager.CertificateKubeconfig("grace", own)
	must(t, err)
	r.kubectl(t, r.Manager, "create", "rolebinding", "by-group", "-n", own, "--clusterrole=runhub-viewer", "--group", own)
	byToken, byCertificate := r.newViewer(t, own), r.newUser(t, own, certificate)
	byToken.awaitHistory()

	const window = "from=2020-01-01T00:00:00Z&to=2099-01-01T00:00:00Z"
	for _, u := range []*cliUser{byToken, byCertificate} {
		u.awaitHistory()
		for target, want := range map[string]int{
			"runs?namespace=" + own: 200, "usage?" + window + "&namespace=" + own: 200, "runs?job=secret&namespace=" + own: 200, "runs/" + own + "/" + secret.await().Name: 404,
			"runs": 403, "runs?namespace=": 403, "runs?namespace=" + other: 403, "runs?namespace=nowhere": 403, "usage?" + window: 403, "watch": 403,
			"runs/" + other + "/" + secret.await().Name: 403, "runs/" + other + "/nothing": 403,
		} {
			code, body := u.get(target)
			must(t, equal(target, code, want))
			must(t, equal(target+" shows the other namespace", code == 200 && (strings.Contains(body, "secret") || strings.Contains(body, other)), false))
		}
		must(t, equal("the runs counted", u.usage("").Rows[0].Runs, 1))
		u.fails("runhub usage -A", "may not read MLRuns in all namespaces")
		u.fails("kubectl patch configmap runhub-hubs -n runhub-system -p '{}'", "forbidden")
	}
	admin := r.newAdmin(t, own)
	admin.run("runhub runs --from today --as grace --as-group " + own).prints("^mine-")
	admin.fails("runhub runs --from today -n "+other+" --as grace", "may not read MLRuns")

	watch := byCertificate.request("watch?namespace=" + own)
	defer watch.Body.Close()
	r.submit(t, other, "hidden")
	r.submit(t, own, "next")
	for lines, withdrawn := json.NewDecoder(watch.Body), false; ; {
		var event api.Event
		must(t, lines.Decode(&event))
		if event.Type == api.Failed {
			must(t, equal("it ends after the right does", withdrawn, true))
			break
		} else if event.Type == api.Changed && !withdrawn {
			must(t, equal("the watch's namespace", event.Run.Namespace, own))
			r.kubectl(t, r.Manager, "delete", "rolebinding", "by-group", "-n", own)
			withdrawn = true
		}
	}
	code, _ := byCertificate.get("runs?namespace=" + own)
	must(t, equal("after the right is withdrawn", code, 403))
}

func submitterCannotBeForged(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	forged := func(js *jobset.JobSet) { js.Annotations = map[string]string{v1alpha1.SubmitterAnnotation: "the boss"} }
	by := func(user string) expectation {
		return func(s *v1alpha1.MLRunStatus) error {
			return errors.Join(equal("user", s.User, user), equal("recorded", s.Phase != "", true))
		}
	}
	for name, change := range map[string]func(*jobset.JobSet){"forged": forged, "plain": func(*jobset.JobSet) {}} {
		s := r.submit(t, namespace, name, change)
		edit(t, r.Manager, s.js, func() { forged(s.js) })
		edit(t, r.Manager, s.js, func() { s.js.Annotations = nil })
		must(t, equal("the stamp", s.js.Annotations[v1alpha1.SubmitterAnnotation], "admin"))
		s.await(by("admin"))
	}
	admin := r.newAdmin(t, namespace)
	admin.awaitHistory()
	admin.run("runhub runs --from today --user admin -o wide").prints(`^forged-.* admin `, `^plain-.* admin `)
	admin.lists("runhub runs --from today --user 'the boss'")

	// A worker is the one cluster here that serves no such policy.
	refused(t, r.box.Command(runhub, "install", "manager", "--record-submitter", "--kubeconfig", r.a.Kubeconfig), "nothing was changed", "does not serve")
}

// forgeWhileUnbound submits a job with a false stamp, in a moment in which the policy is not in force.
func forgeWhileUnbound(t *testing.T, r *rig) *script {
	t.Helper()
	must(t, r.Manager.Install(runhub, "manager", "--record-submitter=false"))
	var s *script
	namespace := r.newNamespace(t)
	eventually(t, func() error {
		s = r.submit(t, namespace, "forged-"+rand.String(5), func(js *jobset.JobSet) { js.Annotations = map[string]string{v1alpha1.SubmitterAnnotation: "the boss"} })
		return equal("the stamp", s.js.Annotations[v1alpha1.SubmitterAnnotation], "the boss")
	})
	must(t, r.Manager.Install(runhub, "manager", "--record-submitter"))
	return s
}
