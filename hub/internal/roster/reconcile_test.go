package roster

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

func now() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

func condition(conditionType string, status metav1.ConditionStatus, reason, message string, age time.Duration) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now().Add(-age))}
}

func TestDescribe(t *testing.T) {
	type status = v1alpha1.WorkerClusterStatus
	identity := v1alpha1.ClusterIdentity{Project: "ml", Location: "us-east4", Name: "gke"}
	known := providers.Identification{Identity: providers.Identity(identity), Source: providers.IdentityFromLabels}
	connected := providers.Status{State: providers.Connected, Message: "up", Route: providers.RouteConfig, Identification: known}
	up := func(age time.Duration) metav1.Condition {
		return condition("Connected", "True", "Connected", "up", age)
	}
	identified := func(age time.Duration) metav1.Condition {
		return condition("Identified", "True", "Labels", "The worker's name in Google Cloud is known.", age)
	}
	with := func(conditions ...metav1.Condition) status {
		return status{Route: "Config", Identity: identity, Conditions: conditions}
	}
	healthy := with(up(time.Hour), identified(time.Hour))
	for name, tc := range map[string]struct {
		stored status
		seen   providers.Status
		want   status
	}{
		"a first try": {
			status{}, providers.Status{State: providers.Connecting, Message: "trying"},
			status{Conditions: []metav1.Condition{condition("Connected", "Unknown", "Connecting", "trying", 0)}},
		},
		"a first connection":        {status{}, connected, with(up(0), identified(0))},
		"no news changes nothing":   {healthy, connected, healthy},
		"a restart changes nothing": {healthy, providers.Status{State: providers.Connecting}, healthy},
		"a failure, at length": {
			healthy, providers.Status{State: providers.Unreachable, Message: strings.Repeat("m", 2000), Route: providers.RouteConfig, Identification: known},
			with(condition("Connected", "False", "Unreachable", strings.Repeat("m", 1021)+"...", 0), identified(time.Hour)),
		},
		"another failure continues the outage": {
			with(condition("Connected", "False", "Unreachable", "down", time.Hour), identified(time.Hour)),
			providers.Status{State: providers.Forbidden, Message: "no", Route: providers.RouteConfig, Identification: known},
			with(condition("Connected", "False", "Forbidden", "no", time.Hour), identified(time.Hour)),
		},
		"an identity that is lost": {
			healthy, providers.Status{State: providers.Connected, Message: "up", Identification: providers.Identification{Advice: "Label it."}},
			status{Conditions: []metav1.Condition{up(time.Hour), condition("Identified", "False", "IdentityUnknown", "Attempts on this worker have no run ID. Label it.", 0)}},
		},
		"a removed worker keeps its identity": {
			status{Removed: true, Identity: identity}, providers.Status{State: providers.Connected, Message: "up", Route: providers.RouteKueueSecret},
			status{Removed: true, Identity: identity, Route: "KueueSecret", Conditions: []metav1.Condition{up(0)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := tc.stored.DeepCopy()
			describe(got, tc.seen, now())
			if diff := cmp.Diff(&tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestGivenUp(t *testing.T) {
	for name, tc := range map[string]struct {
		condition metav1.Condition
		want      bool
	}{
		"only another condition":  {condition("Identified", "False", "", "", time.Hour), false},
		"long connected":          {condition("Connected", "True", "", "", time.Hour), false},
		"down for just the limit": {condition("Connected", "False", "", "", 15*time.Minute), false},
		"down for longer":         {condition("Connected", "False", "", "", 15*time.Minute+time.Second), true},
		"never reached":           {condition("Connected", "Unknown", "", "", time.Hour), true},
	} {
		t.Run(name, func(t *testing.T) {
			if got := givenUp(&v1alpha1.WorkerClusterStatus{Conditions: []metav1.Condition{tc.condition}}, now()); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}

func TestDescribeKinds(t *testing.T) {
	type (
		list   = []v1alpha1.UnwatchedKind
		states = []watch.State
	)
	state := func(kind watch.Kind, availability watch.Availability) watch.State {
		return watch.State{Name: kind.Name, Resource: kind.Resource, Availability: availability}
	}
	jobSets, workloads := kinds.JobSet().Copies(), kinds.Workloads()
	forbidden := list{{Kind: "JobSet", Reason: v1alpha1.UnwatchedForbidden}}
	for name, tc := range map[string]struct {
		stored list
		seen   states
		want   list
	}{
		"watched, or not served": {nil, states{state(jobSets, watch.Absent), state(workloads, watch.Watching)}, nil},
		"forbidden":              {nil, states{state(jobSets, watch.Forbidden), state(workloads, watch.Watching)}, forbidden},
		"unsupported and failing": {
			forbidden, states{state(jobSets, watch.Unsupported), state(workloads, watch.Failing)},
			list{{Kind: "JobSet", Reason: v1alpha1.UnwatchedUnsupported}, {Kind: "Workload", Reason: v1alpha1.UnwatchedFailing}},
		},
		"allowed since":             {forbidden, states{state(jobSets, watch.Watching)}, nil},
		"excluded since":            {forbidden, states{state(workloads, watch.Watching)}, nil},
		"a restart changes nothing": {forbidden, states{state(jobSets, watch.Listing), state(workloads, watch.Listing)}, forbidden},
		"the spoke's are no jobs":   {nil, states{state(observe.Spokes(), watch.Forbidden)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			status := v1alpha1.WorkerClusterStatus{UnwatchedKinds: tc.stored}
			describeKinds(&status, tc.seen)
			if diff := cmp.Diff(tc.want, status.UnwatchedKinds); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestPollsOfAFleetFallIntoAFewGroups(t *testing.T) {
	start, moments := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), map[time.Time]bool{}
	for i := range 200 {
		now := start.Add(time.Duration(i) * time.Millisecond)
		wait := untilResync(now)
		if moments[now.Add(wait)] = true; wait < 3750*time.Millisecond || wait > 5*time.Second {
			t.Errorf("the next poll is after %s", wait)
		}
	}
	if len(moments) < 3 || len(moments) > 5 {
		t.Errorf("200 polls fall on %d moments, want 3 to 5", len(moments))
	}
}
