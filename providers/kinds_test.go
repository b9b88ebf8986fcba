package providers

import (
	"net/http"
	"testing"
	"time"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/fakeapi"
)

// jobsV2 is the path of Jobs in a version that is not watched.
const jobsV2 = "/apis/example.com/v2/jobs"

// withServices adds a second kind that is not auxiliary, ahead of Jobs.
func withServices(options Options) Options {
	options.Kinds = append([]watch.Kind{fakeapi.Kind(fakeapi.Services)}, options.Kinds...)
	return options
}

// checkUndisturbed requires that the worker "a" is connected by its first engagement, and has listed its Jobs once.
func (f *fleet) checkUndisturbed(server *fakeapi.Server) {
	f.t.Helper()
	f.awaitState("a", Connected)
	f.checkEngagements("a", true)
	if _, lists := server.Count(fakeapi.Jobs); lists != 1 {
		f.t.Errorf("Jobs were listed %d times, want once", lists)
	}
}

func TestAKindComesAndGoesWithinOneEngagement(t *testing.T) {
	t.Parallel()
	options, now := withServices(testOptions()), &jumpingClock{}
	options.Clock = now
	server, f := fakeapi.Start(t), newFleet(t, options).start()
	server.Serve(fakeapi.Jobs)
	f.watched(server)
	awaitProbes(t, server, 2*checksPerRetry)
	f.awaitKind(fakeapi.Services, watch.Absent)
	if requests, _ := server.Count(fakeapi.Services); requests > 0 {
		t.Errorf("a kind that is not served cost %d requests", requests)
	}

	server.Serve(fakeapi.Jobs, fakeapi.Services)
	f.awaitKind(fakeapi.Services, watch.Watching)
	f.checkUndisturbed(server)

	server.Serve(fakeapi.Jobs)
	server.Cut()
	f.await("a", "without Services", func(Status) bool {
		now.ahead.Add(int64(time.Second))
		return f.Watches("a").State(resourceAt(fakeapi.Services)).Availability == watch.Absent
	})
	f.checkUndisturbed(server)
}

func TestAWorkerThatLosesItsLastKindIsNotConnected(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions()).start()
	f.watched(server)
	server.Serve(fakeapi.Reports)
	server.Cut()
	f.awaitState("a", CRDMissing)
	server.Serve(fakeapi.Jobs)
	f.checkUndisturbed(server)
}

func TestOneSickKindKeepsNoWorkerFromConnecting(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		path    string
		handler http.HandlerFunc
		want    watch.Availability
	}{
		"forbidden":               {fakeapi.Services, fakeapi.Refuse(403), watch.Forbidden},
		"failing":                 {fakeapi.Services, fakeapi.Refuse(500), watch.Failing},
		"hung":                    {fakeapi.Services, fakeapi.Hang, watch.Listing},
		"auxiliary and forbidden": {fakeapi.Reports, fakeapi.Refuse(403), watch.Forbidden},
		"in another version":      {fakeapi.Discovery, fakeapi.Discover(fakeapi.Jobs, "/apis/example.com/v2/services"), watch.Unsupported},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, f := fakeapi.Start(t), newFleet(t, withServices(testOptions())).start()
			sick := tc.path
			if sick == fakeapi.Discovery {
				sick = fakeapi.Services
			}
			server.Handle(tc.handler, tc.path)
			f.watched(server)
			f.awaitKind(sick, tc.want)
			seenAt := time.Now()
			f.await("a", "confirmed again", func(s Status) bool { return s.State == Connected && s.ConfirmedAt.After(seenAt) })

			if server.Handle(nil, tc.path); tc.want == watch.Listing {
				server.Cut()
			}
			f.awaitKind(sick, watch.Watching)
			f.checkUndisturbed(server)
		})
	}
}

func TestAWithdrawnPermissionShowsOnceTheWatchEnds(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions()).start()
	f.watched(server)
	f.awaitKind(fakeapi.Reports, watch.Watching)
	server.Handle(fakeapi.Refuse(403), fakeapi.Reports)
	server.Cut()
	f.awaitKind(fakeapi.Reports, watch.Forbidden)
	f.checkUndisturbed(server)
}
