package connect

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

// startSession caches ConfigMaps first, and Services.
func startSession(t *testing.T, c *Connection, notify func()) *Session {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	ctx := logr.NewContext(t.Context(), logr.Discard())
	session, err := c.NewSession(ctx, SessionOptions{
		Scheme: scheme, Clock: clock.RealClock{}, Notify: notify,
		Resources: []Resource{
			{Object: &corev1.ConfigMap{}, Name: configMaps()},
			{Object: &corev1.Service{}, Name: corev1.SchemeGroupVersion.WithResource("services")},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = session.Start(ctx) }()
	return session
}

func awaitCached(t *testing.T, session *Session, name string) {
	t.Helper()
	fakeapi.Await(t, name+" to be cached", func() bool {
		return session.GetCache().Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, &corev1.ConfigMap{}) == nil
	})
}

func TestSessionResumesItsWatchAfterAnOutage(t *testing.T) {
	server := fakeapi.Start(t)
	server.Handle(fakeapi.Hang, fakeapi.Services)
	session := startSession(t, mustConnect(t, server.Config("t")), func() {})
	fakeapi.Await(t, "the watch", func() bool { return session.Health().Watching })
	if err := session.WaitForSync(t.Context()); err != nil {
		t.Fatal(err)
	}
	server.Add("before")
	awaitCached(t, session, "before")
	since, asked := session.Health().Since, len(server.Requests())

	server.Handle(fakeapi.Drop, fakeapi.ConfigMaps)
	server.Cut()
	fakeapi.Await(t, "a failed try to watch again", func() bool {
		session.Resume()
		return !session.Health().Watching && slices.ContainsFunc(server.Requests()[asked:], func(r *http.Request) bool {
			return r.URL.Path == fakeapi.ConfigMaps
		})
	})
	server.Add("meanwhile")
	server.Handle(nil, fakeapi.ConfigMaps)
	fakeapi.Await(t, "the watch to resume", func() bool {
		session.Resume()
		return session.Health().Watching
	})
	awaitCached(t, session, "meanwhile")
	if got := session.Health(); got != (Health{Watching: true, Since: since}) {
		t.Errorf("got %+v, want no new list since %v", got, since)
	}
}

func TestSessionThatCannotListNeverSyncs(t *testing.T) {
	server := fakeapi.Start(t)
	server.Handle(fakeapi.Refuse(403), fakeapi.ConfigMaps)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	session := startSession(t, mustConnect(t, server.Config("t")), giveUp)
	if err := session.WaitForSync(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	if got := session.Health(); got.Watching || got.Failure == nil || got.Failure.Cause != Forbidden {
		t.Errorf("got %+v, want Forbidden", got)
	}
}

func TestSessionOffersNoWayToWrite(t *testing.T) {
	server := fakeapi.Start(t)
	session := startSession(t, mustConnect(t, server.Config("t")), func() {})
	rebuilt, err := client.New(session.GetConfig(), client.Options{Scheme: session.GetScheme(), Mapper: session.GetRESTMapper()})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]client.Client{"its client": session.GetClient(), "a client from its config": rebuilt} {
		t.Run(name, func(t *testing.T) {
			err := c.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}})
			if err == nil || !strings.Contains(err.Error(), "read-only") {
				t.Errorf("got %v, want a refusal", err)
			}
		})
	}
	if session.GetConfig().BearerToken != "" {
		t.Error("its config holds the credentials")
	}
}
