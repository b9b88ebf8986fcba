package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	listedRuns  = `[...document.querySelectorAll("#runs tbody a")].map(e => e.textContent)`
	focusedText = "document.activeElement.textContent"
)

// uiSuite drives one browser, so its scenarios take turns.
func uiSuite(t *testing.T) {
	b := newTab(t, lightScheme)
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	t.Run("follows a hub", func(t *testing.T) { pageFollowsHub(t, r, b.in(t)) })

	// From here the test is the hub.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.HubNamespace, Name: "runhub-hub"}}
	edit(t, r.Manager, lease, func() {
		lease.Spec.HolderIdentity, lease.Spec.RenewTime, lease.Spec.LeaseDurationSeconds = new("test"), new(metav1.NowMicro()), new(int32(3600))
	})
	gallery := r.newNamespace(t)
	r.storeGallery(t, gallery)
	p := r.startPage(t, r.Manager.Kubeconfig, "-A")
	p.gallery = gallery
	for name, scenario := range map[string]func(*testing.T, *servedPage, *tab){
		"filters by keyboard":      pageFiltersByKeyboard,
		"shows a run":              pageShowsRun,
		"keeps hostile text inert": pageKeepsTextInert,
		"fits a phone":             pageFitsPhone,
		"follows the dark scheme":  pageTurnsDark,
		"keeps focus and scroll":   pageKeepsFocusAndScroll,
		"says what to do":          pageSaysWhatToDo,
		"turns strangers away":     pageTurnsStrangersAway,
	} {
		t.Run(name, func(t *testing.T) {
			b := b.in(t)
			b.desktop()
			b.visit(p.url)
			scenario(t, p, b)
		})
	}
}

// servedPage is a running `runhub ui`.
type servedPage struct {
	*rig
	process     *sandbox.Process
	url, origin string
	// gallery is the namespace of storeGallery's runs.
	gallery string
}

func (r *rig) startPage(t *testing.T, kubeconfig string, args ...string) *servedPage {
	t.Helper()
	name := "ui-" + filepath.Base(filepath.Dir(t.TempDir())) + filepath.Base(t.TempDir())
	process, err := r.box.Run(name, r.box.Command(runhub, append([]string{"ui", "--port=0", "--kubeconfig", kubeconfig}, args...)...))
	must(t, err)
	supervise(t, process)
	var found []string
	eventually(t, func() error {
		if found = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/\?token=\w+\n`).FindStringSubmatch(process.Output()); found == nil {
			return errors.New("it has printed no URL")
		}
		return nil
	})
	return &servedPage{rig: r, process: process, url: strings.TrimSpace(found[0]), origin: found[1]}
}

func (p *servedPage) listURL() string { return p.origin + "/?namespace=" + p.gallery }
func (p *servedPage) runURL(name string) string {
	return p.origin + "/runs/" + p.gallery + "/" + name + "-0a1b2c3d4e"
}

func (p *servedPage) views() map[string]string {
	return map[string]string{
		"list": p.listURL(), "run": p.runURL("pretrain"), "hostile": p.runURL("hostile"), "fleet": p.origin + "/fleet",
		"usage": p.origin + "/usage?by=outcome&from=1d", "reliability": p.origin + "/reliability?from=1d",
	}
}

// pageFollowsHub never reloads: all that it waits for has to arrive by itself.
func pageFollowsHub(t *testing.T, r *rig, b *tab) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	r.kubectl(t, r.Manager, "create", "serviceaccount", "reader", "-n", namespace)
	content, err := r.Manager.ServiceAccountKubeconfig(t.Context(), "page", namespace, "reader")
	must(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "reader")
	must(t, os.WriteFile(kubeconfig, content, 0o600))
	p := r.startPage(t, kubeconfig, "-n", namespace)
	b.visit(p.url)
	b.want("location.href + document.cookie", p.origin+"/")
	b.awaitText("main", "may not list MLRuns in namespace "+namespace, "ask for the role runhub-viewer")
	r.kubectl(t, r.Manager, "create", "rolebinding", "reader", "-n", namespace, "--clusterrole=runhub-viewer", "--serviceaccount="+namespace+":reader")
	r.kubectl(t, r.Manager, "create", "clusterrolebinding", "reader", "--clusterrole=runhub-fleet-viewer", "--serviceaccount="+namespace+":reader")
	b.awaitText("main", "No runs yet", "-A")

	s := r.submit(t, namespace, "train")
	b.awaitText("#runs", "train", "Queued", "WaitingForQuota")
	s.dispatch(r.a)
	b.awaitText("#runs", "Running", r.a.Name)
	b.awaitText("header", "Live")

	link(t, sandbox.HubClient, r.a).Cut()
	b.awaitText("#notices", "Runs on worker-a may be stale")
	b.visit(p.origin + "/fleet")
	b.awaitText("body", "1 of 2", "Unreachable", r.b.Identity.Project, "May be stale")
	b.photograph("fleet-stale")
	b.choose("#workers a")
	b.awaitText("#runs", "train", "Running", "Stale")
	b.visit(p.origin + "/fleet")
	link(t, sandbox.HubClient, r.a).Restore()
	b.awaitText("body", "2 of 2", "Live\n")
	b.want(textsOf("#workers td.number"), "1,0")

	b.visit(p.origin + "/runs/" + namespace + "/train")
	link(t, "page", r.Manager).Cut()
	b.awaitText("#notices", "may be stale: cannot reach the manager")
	b.awaitText("main", "Attempt 1 on worker-a")
	link(t, "page", r.Manager).Restore()
	b.await(textsOf("#notices p"), "")

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, hub.Terminate(ctx))
	b.awaitText("#notices", "the hub's Lease has expired")
	must(t, p.process.Terminate(ctx))
	b.awaitText("body", "runhub ui has stopped", "Offline", "Attempt 1 on worker-a")
	b.photograph("run-stale")
	r.startPage(t, kubeconfig, "--port", p.origin[strings.LastIndex(p.origin, ":")+1:])
	b.awaitText("body", "Open the new URL")
}

func pageFiltersByKeyboard(_ *testing.T, p *servedPage, b *tab) {
	b.visit(p.listURL())
	b.await(listedRuns, "finetune,sweep,pretrain,hostile")
	b.press(kb.Tab)
	b.want(focusedText, "Skip to content")

	b.press("/" + kb.Backspace + "V6E job") // Unlike a keyboard, chromedp types a key that the page has taken.
	b.await(listedRuns, "finetune,sweep,pretrain")
	b.press(kb.Tab + kb.End) // Typing the name would do too, but a menu forgets what was typed after a pause.
	b.await(listedRuns, "sweep,pretrain")
	b.press(strings.Repeat(kb.Tab, 4) + strings.Repeat(kb.ArrowRight, 4))
	b.await(listedRuns, "pretrain")
	b.want("getComputedStyle(document.activeElement.parentElement).outlineStyle", "solid")
	b.want("location.search", "?q=V6E+job&cluster=worker-b&namespace="+p.gallery+"&phase=Running")

	b.press(strings.Repeat(kb.Tab, 11)) // Past the download and the headings.
	b.want("getComputedStyle(document.activeElement).outlineStyle", "solid")
	b.press(kb.Enter)
	b.await(textsOf("h1"), "pretrain")
	b.value("history.back()")
	b.await(listedRuns, "pretrain")
	b.await(`document.getElementById("q").value`, "V6E job")
	b.await(focusedText, "pretrain")
	b.await("document.readyState", "complete") // The list shows before the script that takes the key has run.
	b.press("/ nothing")
	b.awaitText("main", "No run matches", "Clear the filters")
}

func pageShowsRun(_ *testing.T, p *servedPage, b *tab) {
	b.visit(p.runURL("pretrain"))
	b.awaitText("#problems", "Stray copy", "64 x tpu-v6e-slice", "/namespaces/"+p.gallery+"/jobsets/pretrain")
	b.awaitText("#attempts", "Attempt 3 on worker-a", "Tracked, ml-americas/us-east4/9b122b3f")
	b.want(`[...document.querySelectorAll(".lane:not(.axis)")].map(lane => lane.dataset.key + ":" + [...lane.querySelectorAll(".bar")].map(bar => bar.classList[1])).join(" ")`,
		"(manager):waiting,waiting,waiting worker-a:starting,running,paused,unknown,starting,running worker-b:starting,running,stray")
	b.awaitText(".chart", "Attempt 1: paused for 20m")
	b.want(`document.querySelector("#details a").href`, "https://console.invalid/pretrain")

	b.value(`document.querySelector("summary").focus()`)
	b.press(kb.Enter)
	b.value(`document.querySelector("h1").firstChild.data = "until the next update"`)
	b.await(textsOf("h1"), "pretrain")
	b.awaitText("#moments", "Submitted", "Left running for nobody")

	b.visit(p.runURL("sweep"))
	b.awaitText("main", "Failed", "exit code 137: OOMKilled")
	b.visit(p.runURL("finetune"))
	b.awaitText("main", "insufficient unused quota", "This TrainJob has not started")
}

func pageKeepsTextInert(_ *testing.T, p *servedPage, b *tab) {
	for _, address := range []string{p.listURL() + "&q=hostile", p.runURL("hostile")} {
		b.visit(address)
		// The script inserts this copy, and the browser parsed the first.
		b.value(`document.querySelector("main").replaceChildren()`)
		b.awaitText("main", pageMarkup+`\u202e`, "<b>bold</b>", "<i>cluster</i>")
		b.want(`document.querySelectorAll("main :is(img, script, i, a[href*=':'])").length + document.title.slice(-6)`, "0runhub")
		b.want(`[...new Set(performance.getEntriesByType("resource").map(entry => new URL(entry.name).origin))]`, p.origin)
	}
	b.awaitText("#details", "<i>label</i>", "javascript:", "http://other.invalid/")
}

func pageFitsPhone(_ *testing.T, p *servedPage, b *tab) {
	for name, address := range p.views() {
		b.visit(address)
		for _, screen := range []struct {
			name   string
			resize func()
		}{{"phone", b.phone}, {"light", b.desktop}} {
			screen.resize()
			b.photograph(name + "-" + screen.name)
			b.value(`document.querySelectorAll("details").forEach(e => e.open = true)`)
			b.want(`location.pathname + (document.documentElement.scrollWidth - document.documentElement.clientWidth)`, b.value("location.pathname")+"0")
		}
	}
}

func pageTurnsDark(t *testing.T, p *servedPage, light *tab) {
	const lightOnDark = `(({color, backgroundColor}) => parseInt(color.slice(4)) > parseInt(backgroundColor.slice(4)))(getComputedStyle(document.body))`
	light.want(lightOnDark, "false")
	b := newTab(t, darkScheme)
	b.visit(p.url)
	for name, address := range p.views() {
		b.visit(address)
		b.want(lightOnDark, "true")
		b.photograph(name + "-dark")
	}
}

func pageKeepsFocusAndScroll(t *testing.T, p *servedPage, b *tab) {
	namespace, queued := p.newNamespace(t), v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued}
	var runs []*v1alpha1.MLRun
	for i := range 53 {
		runs = append(runs, p.storeForPage(t, namespace, "JobSet", fmt.Sprint("old-", i), 100+i, queued))
	}
	b.visit(p.origin + "/?namespace=" + namespace)
	b.awaitText("#tally", "1–50 of 53")
	b.value(`document.querySelectorAll("#runs tbody a")[30].focus()`)
	const place = "Math.round(document.activeElement.getBoundingClientRect().top / 4)"
	before := b.value(place)

	p.storeForPage(t, namespace, "JobSet", "new", 1, queued)
	editStatus(t, p.Manager, runs[30], func() { runs[30].Status.Phase = v1alpha1.PhaseDispatching })
	b.awaitText("#tally", "1–50 of 54")
	b.awaitText("tr:focus-within", "old-30", "Dispatching")
	b.want(place, before)

	b.value(`document.querySelector("#phases :checked").focus()`)
	b.press(kb.Tab)
	b.want(focusedText, "Older")
	b.press(kb.Enter)
	b.await(listedRuns, "old-49,old-50,old-51,old-52")
	must(t, p.Manager.Client.Delete(t.Context(), runs[50]))
	b.await(listedRuns, "old-49,old-51,old-52")
}

func pageSaysWhatToDo(t *testing.T, p *servedPage, b *tab) {
	b.visit(p.runURL("absent"))
	b.awaitText("main", "No such run", "runhub runs")
	stranger := newTab(t, lightScheme)
	stranger.visit(p.listURL() + "&phase=failed")
	stranger.awaitText("main", "This browser has no token", "Open the whole URL that runhub ui printed")
	stranger.visit(p.url)
	stranger.value("history.back()")
	stranger.await(listedRuns, "sweep")

	b.visit(p.startPage(t, p.a.Kubeconfig).url)
	b.awaitText("main", "CRDs are not installed", "runhub install manager")
	b.photograph("no-crds")
	b.visit(p.startPage(t, p.Manager.Kubeconfig, "-A", "-l", "team=language").url)
	b.await(listedRuns, "pretrain")

	address, err := url.Parse(p.origin)
	must(t, err)
	for flag, want := range map[string]string{"--port=" + address.Port(): "is taken", "--address=example.invalid": "not a loopback address"} {
		out, err := p.box.Command(runhub, "ui", "--kubeconfig", p.Manager.Kubeconfig, flag).CombinedOutput()
		must(t, equal("failed", err != nil, true))
		wantText(t, string(out), want)
	}
}

func pageTurnsStrangersAway(t *testing.T, p *servedPage, _ *tab) {
	for name, tc := range map[string]struct {
		method, url, host string
		want              int
	}{
		"a foreign Host": {http.MethodGet, p.url, "other.invalid", http.StatusForbidden},
		"no token":       {http.MethodGet, p.origin, "", http.StatusUnauthorized},
		"a POST":         {http.MethodPost, p.url, "", http.StatusMethodNotAllowed},
	} {
		request, err := http.NewRequestWithContext(t.Context(), tc.method, tc.url, nil)
		must(t, err)
		request.Host = tc.host
		response, err := http.DefaultTransport.RoundTrip(request)
		must(t, err)
		must(t, errors.Join(response.Body.Close(), equal("the answer to "+name, response.StatusCode, tc.want)))
	}
}
