// Package login finds out who is at a browser: by a link that they asked for with their credentials for the
// manager, or by OpenID Connect. A session is a sealed cookie, which every replica can open.
package login

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/page"
)

const (
	linkPath, startPath, callbackPath, logoutPath = "/login", "/login/oidc", "/login/callback", "/logout"

	// linkLifetime leaves time to carry a link to another machine, and loginTime to find a terminal or a password.
	linkLifetime, loginTime = 5 * time.Minute, 15 * time.Minute
	// maxLinks is how many unused links one user can have. A new link replaces the oldest.
	maxLinks = 5
	maxNext  = 2000
	// redemptionsPerSecond keeps strangers from loading the manager through the hub.
	redemptionsPerSecond = 10
)

var errSpent = errors.New("the link has expired, or has been used")

// Options configure a Door.
type Options struct {
	Secrets  corev1client.SecretInterface
	Settings config.Server
	Page     *page.Page
	Clock    clock.PassiveClock
	Log      logr.Logger
}

// Door logs browsers in and out, and says who a request is from. It is safe for concurrent use.
type Door struct {
	Options
	vault       *vault
	redemptions *rate.Limiter
	// provider is nil until it has been discovered.
	provider atomic.Pointer[provider]
}

// session is the content of the session cookie, which says who is at the browser.
type session struct {
	ID   string            `json:"id"`
	User *user.DefaultInfo `json:"user"`
}

// New returns a door. It contacts nothing.
func New(options Options) *Door {
	return &Door{
		Options: options, vault: &vault{secrets: options.Secrets, clock: options.Clock, turn: semaphore.NewWeighted(1)},
		redemptions: rate.NewLimiter(redemptionsPerSecond, 5*redemptionsPerSecond),
	}
}

// Register adds the paths by which a browser logs in and out.
func (d *Door) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET "+linkPath, d.redeem)
	mux.Handle("POST "+logoutPath, http.NewCrossOriginProtection().Handler(http.HandlerFunc(d.logOut)))
	if d.Settings.OIDC.Enabled() {
		mux.HandleFunc("GET "+startPath, d.start)
		mux.HandleFunc("GET "+callbackPath, d.finish)
	}
}

// Admit returns the user that a request is from. If it returns nil, it has already sent a page that says what to do.
func (d *Door) Admit(w http.ResponseWriter, r *http.Request) user.Info {
	if _, none := r.Cookie(sessionCookie + "-0"); none == nil {
		kept, err := d.vault.read(r.Context())
		if err != nil {
			d.unavailable(w, err)
			return nil
		}
		found, valid := unseal[session](r, kept.key, sessionCookie, d.Clock.Now())
		if _, ended := kept.tickets[endedPrefix+found.Value.ID]; valid && !ended {
			return found.Value.User
		}
	}
	next := r.URL.RequestURI()
	if r.Header.Get("Sec-Fetch-Dest") == "document" && next != "/" { // Remember the page, so that a login link leads back to it.
		setCookie(w, nextCookie, url.QueryEscape(local(next)), loginTime)
	}
	d.refuse(w, http.StatusUnauthorized, "Log in to see this page", "", next)
	return nil
}

// refuse sends a page that says how to log in. If trouble is set, the page first says what went wrong.
func (d *Door) refuse(w http.ResponseWriter, status int, title, trouble, next string) {
	gate := page.Gate{Title: title, Command: "runhub link", Advice: "Run this with your credentials for the manager, and open the link that it prints"}
	if d.Settings.OIDC.Enabled() {
		// The provider sends the browser back to Settings.URL, so the login has to start there for its cookie to be found.
		gate.Login = strings.TrimSuffix(d.Settings.URL, "/") + startPath + "?" + url.Values{"next": {next}}.Encode()
		gate.Advice = "Or run" + strings.TrimPrefix(gate.Advice, "Run")
	}
	if trouble != "" {
		gate.Advice = trouble + ". " + gate.Advice
	}
	d.Page.Refuse(w, status, gate)
}

// explain describes a failure of the vault in words that are safe to show to somebody who has not logged in.
func explain(err error) string {
	switch {
	case errors.Is(err, errFull), errors.Is(err, errTooLarge):
		return err.Error()
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return "the hub has no Secret " + SecretName + " that it may use; its operator has to run `runhub install manager --context MANAGER`"
	}
	return "the hub cannot reach the manager, which says who may read what; try again once that is up"
}

func (d *Door) unavailable(w http.ResponseWriter, err error) {
	d.Page.Refuse(w, http.StatusServiceUnavailable, page.Gate{Title: "Cannot tell who you are", Advice: explain(err)})
}

// local returns next if it is a safe target for a redirect, and otherwise "/". A safe target is on this site, and is
// not a login path.
func local(next string) string {
	parsed, err := url.Parse(next)
	if err != nil || len(next) > maxNext || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) || strings.HasPrefix(path.Clean(parsed.Path), linkPath) {
		return "/"
	}
	return next
}

// letIn starts a session.
func (d *Door) letIn(w http.ResponseWriter, r *http.Request, key []byte, who *user.DefaultInfo, next string) {
	if err := seal(w, r, key, sessionCookie, session{rand.Text(), who}, d.Clock.Now(), d.Settings.SessionLifetime.Duration); err != nil {
		d.unavailable(w, err)
		return
	}
	if waiting, err := r.Cookie(nextCookie); err == nil && next == "" {
		next, _ = url.QueryUnescape(waiting.Value)
	}
	setCookie(w, nextCookie, "", 0)
	d.Log.Info("Logged in", "user", who.Name)
	http.Redirect(w, r, local(next), http.StatusSeeOther)
}

// entryOf returns the key of a link's ticket. It hashes the token, so that reading the Secret gives nobody a working link.
func entryOf(token string) string {
	return fmt.Sprintf("%s%x", linkPrefix, sha256.Sum256([]byte(token)))
}

// Issue returns a single-use link that logs a browser in as who, and redirects it to next. Its error can be shown to users.
func (d *Door) Issue(ctx context.Context, who user.Info, next string) (api.Link, error) {
	token, issued := rand.Text(), ticket{
		ExpiresAt: d.Clock.Now().Add(linkLifetime).UTC(), User: &user.DefaultInfo{Name: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: who.GetExtra()},
	}
	if next != "" {
		issued.Next = local(next)
	}
	if _, err := d.vault.edit(ctx, func(tickets map[string]ticket) error {
		own := slices.DeleteFunc(slices.Collect(maps.Keys(tickets)), func(name string) bool { return tickets[name].User == nil || tickets[name].User.Name != who.GetName() })
		slices.SortFunc(own, func(a, b string) int { return tickets[b].ExpiresAt.Compare(tickets[a].ExpiresAt) })
		for _, name := range own[min(len(own), maxLinks-1):] {
			delete(tickets, name)
		}
		tickets[entryOf(token)] = issued
		return nil
	}); err != nil {
		return api.Link{}, errors.New(explain(err))
	}
	return api.Link{Path: linkPath + "?link=" + token, ExpiresAt: issued.ExpiresAt}, nil
}

func (d *Door) redeem(w http.ResponseWriter, r *http.Request) {
	token := r.URL.Query().Get("link")
	switch {
	case token == "" || r.Method == http.MethodHead: // A check of the link must not spend it.
		d.refuse(w, http.StatusUnauthorized, "Log in", "", "/")
		return
	case !d.redemptions.AllowN(d.Clock.Now(), 1):
		d.refuse(w, http.StatusTooManyRequests, "Too many logins at once", "Open the link again in a moment", "/")
		return
	}
	var used ticket
	kept, err := d.vault.edit(r.Context(), func(tickets map[string]ticket) error {
		if used = tickets[entryOf(token)]; used.User == nil {
			return errSpent
		}
		delete(tickets, entryOf(token))
		return nil
	})
	switch {
	case errors.Is(err, errSpent):
		d.refuse(w, http.StatusUnauthorized, "This link has expired, or has been used", "A link works once, within 5 minutes", "/")
	case err != nil:
		d.unavailable(w, err)
	default:
		d.letIn(w, r, kept.key, used.User, used.Next)
	}
}

// logOut also ends the session for any copy of its cookie, unless the manager cannot be told.
func (d *Door) logOut(w http.ResponseWriter, r *http.Request) {
	setParts(w, r, sessionCookie, "", 0)
	kept, err := d.vault.read(r.Context())
	if err == nil {
		if found, valid := unseal[session](r, kept.key, sessionCookie, d.Clock.Now()); valid {
			_, err = d.vault.edit(r.Context(), func(tickets map[string]ticket) error {
				tickets[endedPrefix+found.Value.ID] = ticket{ExpiresAt: found.ExpiresAt}
				return nil
			})
		}
	}
	if err != nil {
		d.Log.Info("A browser has logged out, but its session stays valid until it expires", "cause", explain(err))
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
