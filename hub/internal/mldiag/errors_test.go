package mldiag

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func apiError(code int, status, message string, details ...string) http.HandlerFunc {
	return answer(code, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`, code, status, message, strings.Join(details, ",")))
}

func failedOperation(code int, message string, details ...string) http.HandlerFunc {
	return answer(200, fmt.Sprintf(`{"done":true,"error":{"code":%d,"message":%q,"details":[%s]}}`, code, message, strings.Join(details, ",")))
}

func errorInfo(reason string) string {
	return `{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"` + reason + `"}`
}

func resourceInfo(id string) string {
	return `{"@type":"type.googleapis.com/google.rpc.ResourceInfo","resourceName":"` + numbered + "/machineLearningRuns/" + id + `"}`
}

func TestAlreadyExists(t *testing.T) {
	const inText = "Resource " + numbered + "/machineLearningRuns/in-text. It already exists"
	long := "7" + strings.Repeat("a", 72)
	for name, tc := range map[string]struct {
		answer http.HandlerFunc
		id     string
	}{
		"409, ResourceInfo before the text":    {apiError(409, "ALREADY_EXISTS", inText, errorInfo("X"), resourceInfo("theirs")), "theirs"},
		"409, the text":                        {apiError(409, "ALREADY_EXISTS", inText), "in-text"},
		"409, naming nothing":                  {apiError(409, "ALREADY_EXISTS", "ML Run already exists"), ""},
		"409, with no status":                  {apiError(409, "", inText), "in-text"},
		"409, with no body":                    {answer(409, ""), ""},
		"code 6, ResourceInfo before the text": {failedOperation(6, inText, resourceInfo(long), errorInfo("X")), long},
		"code 6, the text":                     {failedOperation(6, inText), "in-text"},
		"code 6, naming nothing":               {failedOperation(6, ""), ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := call(t.Context(), serve(t, tc.answer).client(Options{}), CallCreate)
			if CauseOf(err) != AlreadyExists {
				t.Fatalf("got %v", err)
			}
			want(t, "existing ID", tc.id, failure(t, err).ExistingID)
		})
	}
}

func TestCauses(t *testing.T) {
	const resource = "'" + numbered + "/machineLearningRuns/ours'"
	for name, tc := range map[string]struct {
		call   Call
		answer http.HandlerFunc
		want   Cause
	}{
		"no such run":                   {CallGet, apiError(404, "NOT_FOUND", resource+" was not found", resourceInfo("ours")), NotFound},
		"no such run, with no status":   {CallGet, apiError(404, "", "not found"), NotFound},
		"a proxy's 404":                 {CallGet, answer(404, "<html>"), Unavailable},
		"a proxy's 404 in JSON":         {CallGet, answer(404, `{"error":{"message":"no route"}}`), Unavailable},
		"API disabled":                  {CallGet, apiError(403, "PERMISSION_DENIED", "off", errorInfo("SERVICE_DISABLED"), "{}"), APIDisabled},
		"permission":                    {CallGet, apiError(403, "PERMISSION_DENIED", "denied on "+resource), PermissionDenied},
		"permission, naming a location": {CallList, apiError(403, "PERMISSION_DENIED", "denied on location x", errorInfo("IAM_PERMISSION_DENIED")), PermissionDenied},
		"permission, in an operation":   {CallPoll, failedOperation(7, "denied"), PermissionDenied},
		"region, by its reason":         {CallGet, apiError(403, "PERMISSION_DENIED", "no", errorInfo("LOCATION_POLICY_VIOLATED")), RegionUnsupported},
		"region, as a 403":              {CallGet, apiError(403, "PERMISSION_DENIED", "Location us-east5 is not found or access is unauthorized."), RegionUnsupported},
		"region, as a 400":              {CallCreate, apiError(400, "INVALID_ARGUMENT", "unsupported region: us-east5"), RegionUnsupported},
		"region, as a 404":              {CallGet, apiError(404, "NOT_FOUND", "unknown location"), RegionUnsupported},
		"stale etag, as ABORTED":        {CallUpdate, apiError(409, "ABORTED", "etag"), Conflict},
		"stale etag, as code 10":        {CallUpdate, failedOperation(10, "etag"), Conflict},
		"stale etag, as a precondition": {CallUpdate, apiError(400, "FAILED_PRECONDITION", "etag"), Conflict},
		"a bare 409 to an update":       {CallUpdate, answer(409, ""), Conflict},
		"an aborted create":             {CallCreate, apiError(409, "ABORTED", "busy"), Conflict},
		"a bad token":                   {CallGet, apiError(401, "UNAUTHENTICATED", "expired"), NoCredentials},
		"a bad field":                   {CallCreate, apiError(400, "INVALID_ARGUMENT", "bad label in "+resource), Rejected},
		"a region's quota":              {CallGet, apiError(429, "RESOURCE_EXHAUSTED", "Quota exceeded per region"), RateLimited},
		"a bare 429":                    {CallGet, answer(429, ""), RateLimited},
		"a 500":                         {CallGet, apiError(500, "INTERNAL", "oops"), Unavailable},
		"a region's outage":             {CallGet, apiError(503, "UNAVAILABLE", "the region is down"), Unavailable},
		"a proxy's 502":                 {CallGet, answer(502, "<html>"), Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := call(t.Context(), serve(t, tc.answer).client(Options{}), tc.call)
			if CauseOf(err) != tc.want {
				t.Fatalf("got %v, want %s", err, tc.want)
			}
			want(t, "existing ID", "", failure(t, err).ExistingID)
		})
	}
}

func TestRetryAfter(t *testing.T) {
	date := func(d time.Duration) string { return now().Add(d).Format(http.TimeFormat) }
	for name, tc := range map[string]struct {
		header string
		want   time.Duration
	}{
		"absent":           {"", 0},
		"seconds":          {"7", 7 * time.Second},
		"too many seconds": {"86400", 10 * time.Minute},
		"negative":         {"-1", 0},
		"a date":           {date(90 * time.Second), 90 * time.Second},
		"a distant date":   {date(48 * time.Hour), 10 * time.Minute},
		"a past date":      {date(-time.Hour), 0},
	} {
		for _, code := range []int{429, 503} {
			t.Run(fmt.Sprint(name, "/", code), func(t *testing.T) {
				_, err := serve(t, answer(code, "", "Retry-After", tc.header)).client(Options{}).Get(t.Context(), ours())
				want(t, "wait", tc.want, failure(t, err).RetryAfter)
			})
		}
	}
}
