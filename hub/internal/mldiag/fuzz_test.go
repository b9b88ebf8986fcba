package mldiag

import (
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	clocktesting "k8s.io/utils/clock/testing"
)

// FuzzNames checks the names that are read from answers, and the paths that are made of them.
func FuzzNames(f *testing.F) {
	f.Add("Run '" + numbered + "/machineLearningRuns/a.b-c' exists.")
	f.Add("//container.googleapis.com/projects/p/zones/us-east4-a/clusters/c/")
	f.Add("europe-west4-b")
	f.Add("machineLearningRuns/..")
	f.Fuzz(func(t *testing.T, text string) {
		if id := runIDIn(text); id != "" {
			at := Name{ours().Destination, id}.path()
			if !strings.Contains(text, "machineLearningRuns/"+id) || len(id) > 512 || url.PathEscape(id) != id || path.Clean(at) != at || runIDIn(at) != id {
				t.Errorf("%q gives the ID %q, at %s", text, id, at)
			}
		}
		if region := RegionOf(text); !strings.HasPrefix(text, region) || (region == "") != (text == "") {
			t.Errorf("%q is in the region %q", text, region)
		}
		if cluster := parseCluster(text); !cluster.MayBe(cluster) || cluster.Name != "" && parseCluster(cluster.String()) != cluster {
			t.Errorf("%q is read as %+v, and that as %+v", text, cluster, parseCluster(cluster.String()))
		}
	})
}

// fixedAnswer is a transport that needs no server.
type fixedAnswer struct {
	code             int
	retryAfter, body string
}

func (a fixedAnswer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: a.code, Header: http.Header{"Retry-After": {a.retryAfter}}, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

// FuzzAnswers checks that any answer to a create is an operation that can be polled, or an Error
// that export can act on and tenants may read. The answer echoes a token in place of each "$".
func FuzzAnswers(f *testing.F) {
	f.Add(uint16(409), "", `{"error":{"code":409,"status":"ALREADY_EXISTS","details":[{"resourceName":"`+numbered+`/machineLearningRuns/a"}]}}`)
	f.Add(uint16(429), "99999", `{"error":{"code":429,"message":"refused $","details":[{"reason":"SERVICE_DISABLED"}]}}`)
	f.Add(uint16(404), "Sun, 01 Mar 2026 12:00:30 GMT", `<html>$`)
	f.Add(uint16(200), "", `{"name":"`+numbered+`/operations/a","done":true,"error":{"code":6,"message":"machineLearningRuns/b $"}}`)
	f.Add(uint16(200), "", `{"name":"`+numbered+`/operations/a"}`)
	f.Add(uint16(200), "", `{"name":"`+numbered+`/operations/.."}`)
	f.Add(uint16(401), "", `{"error":{"code":401,"message":"Bearer%20$ and\u0020x$"}}`)
	f.Fuzz(func(t *testing.T, code uint16, retryAfter, body string) {
		const secret = "a0Secret"
		if code < 200 || code > 599 || strings.Contains(body, secret[2:]) {
			return
		}
		client := New(Options{
			Endpoint: "http://127.0.0.1/v1alpha", Clock: clocktesting.NewFakePassiveClock(now()),
			Transport: fixedAnswer{int(code), retryAfter, strings.ReplaceAll(body, "$", "ya29."+secret)},
		})
		operation, err := client.Create(t.Context(), ours(), &Run{})
		got := failure(t, err)
		if got == nil {
			if id := string(operation); code/100 != 2 || id != "" && path.Base(path.Clean("/operations/"+url.PathEscape(id))) != url.PathEscape(id) {
				t.Errorf("HTTP %d gives the operation %q", code, id)
			}
			return
		}
		causes := []Cause{NotFound, AlreadyExists, Conflict, Unavailable, RateLimited, NoCredentials, APIDisabled, PermissionDenied, RegionUnsupported, Rejected}
		if operation != "" || !slices.Contains(causes, got.Cause) || got.Message == "" || strings.Contains(got.Message, secret) ||
			got.ExistingID != "" && got.Cause != AlreadyExists || got.RetryAfter < 0 || got.RetryAfter > maxRetryAfter {
			t.Errorf("HTTP %d gives %q and %#v", code, operation, got)
		}
	})
}
