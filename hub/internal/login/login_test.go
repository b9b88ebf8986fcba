package login

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes/fake"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/page"
)

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// These tests need a clock that they control. The integration tests have a real manager, browser and provider.

// hubs are two replicas, and one browser's cookies for them.
type hubs struct {
	t       *testing.T
	clock   *clocktesting.FakeClock
	doors   [2]*Door
	cookies map[string]*http.Cookie
}

func newHubs(t *testing.T) *hubs {
	h := &hubs{t: t, clock: clocktesting.NewFakeClock(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)), cookies: map[string]*http.Cookie{}}
	secrets := fake.NewClientset(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "hub", Name: SecretName}}).CoreV1().Secrets("hub")
	for i := range h.doors {
		h.doors[i] = New(Options{Secrets: secrets, Page: page.New(h.clock), Clock: h.clock, Log: logr.Discard(), Settings: config.Server{SessionLifetime: config.Duration{Duration: time.Hour}}})
	}
	return h
}

func (h *hubs) link(who *user.DefaultInfo, next string) string {
	h.t.Helper()
	link, err := h.doors[0].Issue(h.t.Context(), who, next)
	if err != nil {
		h.t.Fatal(err)
	}
	return link.Path
}

// ask returns the user whom a view sees, or else the status and where that leads.
func (h *hubs) ask(hub int, method, target string) (answer string) {
	h.t.Helper()
	request, response, mux := httptest.NewRequest(method, target, nil), httptest.NewRecorder(), http.NewServeMux()
	request.Header.Set("Sec-Fetch-Dest", "document")
	for _, cookie := range h.cookies {
		request.AddCookie(cookie)
	}
	h.doors[hub].Register(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if who := h.doors[hub].Admit(w, r); who != nil {
			answer = fmt.Sprint(who.GetName(), " ", len(who.GetGroups()))
		}
	})
	mux.ServeHTTP(response, request)
	for _, cookie := range response.Result().Cookies() {
		same(h.t, "the cookie is guarded", cookie.Secure && cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode && len(cookie.String()) < 4096, true)
		if h.cookies[cookie.Name] = cookie; cookie.MaxAge < 0 {
			delete(h.cookies, cookie.Name)
		}
	}
	if answer == "" {
		return strings.TrimSpace(fmt.Sprint(response.Code, " ", response.Header().Get("Location")))
	}
	return answer
}

func (h *hubs) want(hub int, method, target, want string) {
	h.t.Helper()
	same(h.t, method+" "+target, h.ask(hub, method, target), want)
}

func TestALinkWorksOnceOnAnyHub(t *testing.T) {
	h := newHubs(t)
	h.want(0, "GET", "/usage?by=user", "401")
	link := h.link(&user.DefaultInfo{Name: "ada", Groups: slices.Repeat([]string{strings.Repeat("g", 36)}, 200)}, "")
	h.want(1, "HEAD", link, "401")
	h.want(1, "GET", link, "303 /usage?by=user")
	h.want(0, "GET", link, "401")
	h.want(0, "GET", "/", "ada 200")
	h.clock.Step(time.Hour)
	h.want(1, "GET", "/", "401")
}

func TestALinkExpires(t *testing.T) {
	h := newHubs(t)
	link := h.link(&user.DefaultInfo{Name: "ada"}, "")
	h.clock.Step(linkLifetime)
	h.want(0, "GET", link, "401")
}

func TestALogoutEndsEveryCopyOfTheCookie(t *testing.T) {
	h := newHubs(t)
	h.want(0, "GET", h.link(&user.DefaultInfo{Name: "ada"}, "/fleet"), "303 /fleet")
	h.want(1, "GET", "/", "ada 0")
	copied := maps.Clone(h.cookies)
	h.want(0, "POST", "/logout", "303 /")
	same(t, "cookies left", len(h.cookies), 0)
	h.cookies = copied
	h.clock.Step(contentLifetime)
	h.want(1, "GET", "/", "401")
}

func TestAnotherManagersCookieIsRefused(t *testing.T) {
	h, other := newHubs(t), newHubs(t)
	h.want(0, "GET", h.link(&user.DefaultInfo{Name: "ada"}, ""), "303 /")
	other.cookies = h.cookies
	other.want(0, "GET", "/", "401")
}

func TestALoginLeadsToNoOtherSite(t *testing.T) {
	for next, want := range map[string]string{
		"/?q=a+b": "/?q=a+b", "//other.invalid": "/", `/\other.invalid`: "/", "https://other.invalid": "/", "/\t/other.invalid": "/", "/a/../login?link=x": "/",
	} {
		same(t, next, local(next), want)
	}
}

func TestClaimsMapAsOnAnAPIServer(t *testing.T) {
	byEmail := config.OIDC{UsernameClaim: "email", GroupsClaim: "groups", GroupsPrefix: "sso:"}
	for name, tc := range map[string]struct {
		settings    config.OIDC
		token, want string
	}{
		"the default":        {config.OIDC{IssuerURL: "https://sso.invalid"}, `{"sub":"7","groups":["a"]}`, "https://sso.invalid#7 [system:authenticated]"},
		"a prefix":           {config.OIDC{UsernamePrefix: "sso:"}, `{"sub":"7"}`, "sso:7 [system:authenticated]"},
		"groups":             {byEmail, `{"email":"a@b","groups":["x","y"]}`, "a@b [sso:x sso:y system:authenticated]"},
		"one group":          {byEmail, `{"email":"a@b","email_verified":true,"groups":"x"}`, "a@b [sso:x system:authenticated]"},
		"odd groups":         {byEmail, `{"email":"a@b","groups":[1]}`, "neither a text"},
		"an unverified mail": {byEmail, `{"email":"a@b","email_verified":false}`, "has not verified"},
		"no name":            {byEmail, `{"sub":"7"}`, "no claim email"},
		"a system user":      {config.OIDC{UsernamePrefix: "-"}, `{"sub":"system:admin"}`, "Kubernetes' own"},
		"a system group":     {config.OIDC{UsernamePrefix: "-", GroupsClaim: "g"}, `{"sub":"7","g":["system:masters"]}`, "7 [system:authenticated]"},
		"a required claim":   {config.OIDC{RequiredClaims: map[string]string{"hd": "ours"}}, `{"sub":"7","hd":"theirs"}`, "claim hd"},
	} {
		var c claims
		if err := json.Unmarshal([]byte(tc.token), &c); err != nil {
			t.Fatal(err)
		}
		if who, err := userOf(c, tc.settings); err == nil {
			same(t, name, fmt.Sprint(who.Name, " ", who.Groups), tc.want)
		} else if !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}
