package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	webhookSecret = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5"
	clientSecret  = "the hub's own secret"
)

// startProvider runs ZITADEL's OpenID Provider, with its login form and its sample users.
func startProvider(t *testing.T, hubURL string) (issuer string) {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	issuer = "http://" + server.Listener.Addr().String()
	clients := map[string]*storage.Client{"runhub": storage.WebClient("runhub", clientSecret, hubURL+"/login/callback")}
	server.Config.Handler = exampleop.SetupServer(issuer, storage.NewStorageWithClients(storage.NewUserStore(issuer), clients), nil, false)
	server.Start()
	t.Cleanup(server.Close)
	return issuer
}

// cloudEvent is what a receiver reads of one.
type cloudEvent struct {
	ID, Type string
	Data     struct{ URL, Cause string }
}

// receiver checks each signature with the standard's own library.
type receiver struct {
	*httptest.Server
	down   atomic.Bool
	mu     sync.Mutex
	events []cloudEvent
}

func startReceiver(t *testing.T) *receiver {
	t.Helper()
	standard, err := webhooks.NewWebhook(webhookSecret)
	must(t, err)
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var event cloudEvent
		body, err := io.ReadAll(request.Body)
		if err := errors.Join(standard.Verify(body, request.Header), json.Unmarshal(body, &event)); err != nil && request.Context().Err() == nil {
			t.Errorf("%v in %s", err, body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.events = append(r.events, event); r.down.Load() || err != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

// await returns the events of a type, once there is one.
func (r *receiver) await(t *testing.T, kind string) (found []cloudEvent) {
	t.Helper()
	eventually(t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		found = slices.DeleteFunc(slices.Clone(r.events), func(e cloudEvent) bool { return e.Type != kind })
		return equal("there is a "+kind, len(found) > 0, true)
	})
	return found
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, []byte(content+"\n"), 0o600))
	return path
}

// teamsLogInAndAreTold has two hubs. The one whose address people have is the standby, until the leader is killed.
func teamsLogInAndAreTold(t *testing.T, r *rig) {
	address, err := r.box.FreeAddress()
	must(t, err)
	origin, mailbox := "https://"+address, startReceiver(t)
	shared := causesConfig + fmt.Sprintf(`prices: {currency: USD, accelerators: {%s: 3600}}
notifications: [{name: mine, format: CloudEvents, urlFile: %s, secretFile: %s, events: [Failed], optInNamespaces: ["*"]}]
server:
  url: %s
  oidc: {issuerURL: %q, clientID: runhub, clientSecretFile: %s, usernamePrefix: "sso:"}
`, sandbox.GPUModel, fileWith(t, mailbox.URL+"/T0KEN"), fileWith(t, webhookSecret), origin, startProvider(t, origin), fileWith(t, clientSecret))
	leader := r.startConnectedHub(t, sandbox.HubOptions{Name: "first", Config: shared})
	awaitMetric(t, leader, "runhub_leader", 1)
	options := sandbox.HubOptions{Name: "second", Config: shared, Args: []string{"--serve-address", address}}
	hub := r.startConnectedHub(t, options)

	ours, theirs := r.newTeam(t, r.a), r.newTeam(t, r.b)
	queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: ours.name}}
	for _, c := range []*sandbox.Cluster{r.Manager, r.a} {
		edit(t, c, queue, func() { sandbox.CoverGPUs(c, &queue.Spec) })
	}
	failing, _ := ours.submitRunning("ours", func(js *jobset.JobSet) {
		js.Annotations = map[string]string{v1alpha1.NotifyAnnotation: "mine"}
		sandbox.AskForGPUs(8, &podOf(js).Spec)
	})
	theirs.submitRunning("theirs")
	for _, role := range []string{"runhub-viewer", "system:aggregate-to-view"} {
		r.kubectl(t, r.Manager, "create", "rolebinding", "sso-"+role, "-n", ours.name, "--clusterrole", role, "--user", "sso:id2")
	}

	t.Log("A message that the leader could not deliver is delivered by the next")
	mailbox.down.Store(true)
	ours.stage(v1alpha1.CauseOutOfMemory, failing)
	first := mailbox.await(t, "dev.runhub.run.failed")[0]
	leader.Kill()
	mailbox.down.Store(false)
	awaitMetric(t, hub, `runhub_notifications_total{destination="mine",result="delivered"}`, 1)
	for _, event := range mailbox.await(t, first.Type) {
		must(t, equal("its ID", event.ID, first.ID))
	}
	must(t, equal("its cause", first.Data.Cause, "OutOfMemory"))

	t.Log("Its link survives a login at the provider")
	ada := newTab(t, lightScheme)
	ada.visit(first.Data.URL)
	ada.choose("#login")
	ada.awaitText("form", "Password")
	ada.do(chromedp.SendKeys("#username", "test-user2"), chromedp.SendKeys("#password", "verysecure"+kb.Enter))
	ada.await("location.href + document.cookie", first.Data.URL)
	ada.awaitText("#why h2", "OutOfMemory")
	ada.awaitText("main", "resident set", "Goodput", "USD")
	ada.seesOnly(origin, ours.name, theirs.name, "ours")
	admin := r.newAdmin(t, ours.name)
	ada.visit(origin + "/usage")
	ada.await(`document.querySelectorAll("#figures dd")[3].textContent`, fmt.Sprintf("%.2f", admin.usage("").Rows[0].Cost.Amount))
	ada.value(`document.querySelector(".stacks a").dispatchEvent(new MouseEvent("click", {bubbles: true}))`)
	ada.await(listedRuns, "ours")
	ada.visit(origin + "/reliability")
	ada.awaitText("main", "OutOfMemory", "may not")

	t.Log("Another user logs in by a link, and follows a live log")
	viewer, bob := r.newViewer(t, theirs.name), newTab(t, darkScheme)
	viewer.awaitHistory()
	bob.visit(origin + "/?phase=running")
	bob.awaitText("main", "Log in to see this page", "runhub link")
	once := strings.TrimSpace(viewer.run("runhub link").stdout())
	bob.visit(once)
	bob.want("location.search", "?phase=running")
	bob.choose("#runs tbody a")
	bob.choose("#follow")
	bob.awaitText("#live", "step 0 loss")
	bob.seesOnly(origin, theirs.name, ours.name, "theirs")
	bob.choose("#logout button")
	bob.awaitText("main", "Log in to see this page")
	bob.visit(once)
	bob.awaitText("main", "has been used")

	t.Log("`runhub ui` shows what only the history has")
	bob.visit(r.startPage(t, admin.kubeconfig).url)
	bob.choose("#runs tbody a")
	bob.awaitText("#lines", "resident set")

	found, _ := r.diagnose(t, options, "--config", hub.ConfigFile, "--notify", "mine")
	wantText(t, fmt.Sprint(found), "It has taken a test message", "The identity provider answers")
	mailbox.await(t, "dev.runhub.test")
	if secret := regexp.MustCompile("T0KEN|whsec|own secret|" + once[strings.Index(once, "=")+1:]).FindString(leader.Output() + hub.Output() + fmt.Sprint(found)); secret != "" {
		t.Errorf("%s is in a log", secret)
	}
}

// seesOnly checks that a user of one namespace, which has one job, gets nothing of another.
func (b *tab) seesOnly(origin, own, other, job string) {
	b.t.Helper()
	b.visit(origin)
	b.await(listedRuns, job)
	b.want(textsOf("#namespace option"), own)
	b.visit(origin + "/usage?by=namespace")
	b.await(textsOf("#totals tbody th"), own)
	for _, path := range []string{"/?namespace=", "/usage?csv=totals&namespace=", "/reliability?namespace="} {
		b.visit(origin + path + other)
		b.awaitText("main", "may not")
	}
	for _, view := range []string{"/runs/", "/logs/"} {
		b.visit(origin + view + other + "/ours")
		b.awaitText("main", "Cannot read this run")
	}
}
