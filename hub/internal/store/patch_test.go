package store

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/randfill"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// unknownField stands for a field of a newer release.
const unknownField = "future"

func minute(n int) *metav1.Time {
	return &metav1.Time{Time: time.Date(2026, 3, 1, 12, n, 0, 0, time.UTC)}
}

func watched(number int32, uid types.UID) v1alpha1.Attempt {
	return v1alpha1.Attempt{Number: number, Cluster: "worker-" + string(uid), Evidence: v1alpha1.EvidenceWatch, UID: uid}
}

func inferred(number int32, cluster string, admittedAt *metav1.Time) v1alpha1.Attempt {
	return v1alpha1.Attempt{Number: number, Cluster: cluster, Evidence: v1alpha1.EvidenceInferred, AdmittedAt: admittedAt}
}

// upgraded returns an inferred attempt once its copy is found. It keeps its key as its ID.
func upgraded(guess v1alpha1.Attempt, number int32, uid types.UID) v1alpha1.Attempt {
	a := watched(number, uid)
	a.ID, a.AdmittedAt = guess.Key(), guess.AdmittedAt
	return a
}

func attempts(list ...v1alpha1.Attempt) v1alpha1.MLRunStatus {
	return v1alpha1.MLRunStatus{Attempts: list}
}

func conditions(status metav1.ConditionStatus, names ...string) (s v1alpha1.MLRunStatus) {
	for _, name := range names {
		s.Conditions = append(s.Conditions, metav1.Condition{Type: name, Status: status, LastTransitionTime: *minute(0)})
	}
	return s
}

func mustMarshal(t *testing.T, value any) []byte {
	t.Helper()
	content, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// stored returns an MLRun as the server holds it. The status has an unknown field, and so has the
// i-th attempt or condition: marks[i], unless that is a dash.
func stored(t *testing.T, version string, status v1alpha1.MLRunStatus, marks string) map[string]any {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal(mustMarshal(t, status), &fields); err != nil {
		t.Fatal(err)
	}
	fields[unknownField] = "top"
	for _, list := range []string{"attempts", "conditions"} {
		items, _ := fields[list].([]any)
		for i, item := range items {
			if item, ok := item.(map[string]any); ok && marks[i] != '-' {
				item[unknownField] = marks[i : i+1]
			}
		}
	}
	return map[string]any{"metadata": map[string]any{"resourceVersion": version}, "status": fields}
}

func TestStatusPatch(t *testing.T) {
	ended := watched(2, "b")
	ended.EndedAt, ended.Result = minute(9), v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "OOM"}
	running := watched(2, "b")
	running.State, running.Stray = v1alpha1.AttemptRunning, true

	for name, tc := range map[string]struct {
		before, after v1alpha1.MLRunStatus
		// from has, for each wanted item, the index of the stored one that it is, or a dash if it is new.
		from string
	}{
		"the first status": {
			after: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued, PodSets: []v1alpha1.PodSet{{Name: "w", Pods: 4}}},
		},
		"values are set, changed and cleared": {
			before: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued, Message: "no quota", Totals: v1alpha1.Totals{Attempts: 1}},
			after:  v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseFailed, EndedAt: minute(1), Totals: v1alpha1.Totals{Attempts: 2, Evictions: 1}},
		},
		"the first attempt": {after: attempts(watched(1, "a")), from: "-"},
		"an attempt ends":   {attempts(watched(1, "a"), running), attempts(watched(1, "a"), ended), "01"},
		"two are appended":  {attempts(watched(1, "a")), attempts(watched(1, "a"), watched(2, "b"), watched(3, "c")), "0--"},
		"inserts renumber the later ones": {
			attempts(watched(1, "b"), watched(2, "d")),
			attempts(watched(1, "a"), watched(2, "b"), watched(3, "c"), watched(4, "d")), "-0-1",
		},
		"the middle is trimmed as one is appended": {
			attempts(watched(1, "a"), watched(2, "b"), inferred(3, "x", minute(3)), watched(4, "d")),
			attempts(watched(1, "a"), watched(4, "d"), inferred(5, "x", minute(5))), "03-",
		},
		"an inferred attempt is upgraded": {
			attempts(watched(1, "a"), inferred(2, "worker-b", minute(2))),
			attempts(watched(1, "a"), upgraded(inferred(2, "worker-b", minute(2)), 2, "b")), "01",
		},
		"an upgrade names the cluster": {
			attempts(inferred(1, "", nil)), attempts(upgraded(inferred(1, "", nil), 1, "a")), "0",
		},
		"the first of two inferred attempts is upgraded": {
			attempts(inferred(1, "worker-a", minute(1)), inferred(2, "worker-a", minute(2))),
			attempts(upgraded(inferred(1, "worker-a", minute(1)), 1, "a"), inferred(2, "worker-a", minute(2))), "01",
		},
		"an insert takes an inferred attempt's number": {
			attempts(inferred(1, "worker-b", nil)), attempts(watched(1, "a"), inferred(2, "worker-b", nil)), "-0",
		},
		"an insert renumbers two inferred attempts": {
			attempts(inferred(1, "x", minute(1)), inferred(2, "x", minute(2))),
			attempts(watched(1, "a"), inferred(2, "x", minute(1)), inferred(3, "x", minute(2))), "-01",
		},
		"an insert and an upgrade at once": {
			attempts(inferred(1, "worker-b", minute(2))), attempts(watched(1, "a"), upgraded(inferred(1, "worker-b", minute(2)), 2, "b")), "-0",
		},
		"a known copy takes a trimmed inferred attempt's number": {
			attempts(watched(1, "b"), inferred(2, "x", nil)), attempts(watched(1, "a"), watched(2, "b")), "-0",
		},
		"the first condition":          {after: conditions("True", "A"), from: "-"},
		"conditions change":            {conditions("False", "A", "B"), conditions("True", "A", "B"), "01"},
		"conditions come and go":       {conditions("True", "A", "B", "C"), conditions("False", "B", "D", "C", "E"), "1-2-"},
		"the last condition goes":      {before: conditions("True", "A")},
		"a moved condition is renewed": {conditions("True", "A", "B"), conditions("True", "B", "A"), "-0"},
	} {
		t.Run(name, func(t *testing.T) {
			run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}, Status: tc.before}
			original := run.DeepCopy()
			encoded, err := statusPatch(run, &tc.after)
			if err != nil {
				t.Fatal(err)
			}
			patch, err := jsonpatch.DecodePatch(encoded)
			if err != nil {
				t.Fatal(err)
			}
			// The server has moved on. It refuses the write because the patch puts the old version back.
			patched, err := patch.Apply(mustMarshal(t, stored(t, "8", tc.before, "0123")))
			if err != nil {
				t.Fatalf("applying %s: %v", encoded, err)
			}
			var got map[string]any
			if err := json.Unmarshal(patched, &got); err != nil {
				t.Fatal(err)
			}
			status, _ := got["status"].(map[string]any)
			if list, isList := status["conditions"].([]any); isList && len(list) == 0 {
				delete(status, "conditions")
			}
			if diff := cmp.Diff(stored(t, "7", tc.after, tc.from), got); diff != "" {
				t.Errorf("after %s (-want +got):\n%s", encoded, diff)
			}
			if diff := cmp.Diff(original, run); diff != "" {
				t.Errorf("the cached run was modified:\n%s", diff)
			}
		})
	}
}

func TestStatusPatchLeavesEqualValuesOut(t *testing.T) {
	status := attempts(inferred(1, "x", nil), inferred(2, "x", nil), watched(3, "c"))
	status.Phase, status.Conditions = v1alpha1.PhaseRunning, conditions("True", "A", "B").Conditions
	got, err := statusPatch(&v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}, Status: status}, status.DeepCopy())
	if want := `[{"op":"replace","path":"/metadata/resourceVersion","value":"7"}]`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// Every field of the status gets its turn, so a new one with a tag that statusPatch does not follow fails here.
func TestStatusPatchLeadsToAnyStatus(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	filler := randfill.NewWithSeed(1).NumElements(0, 2).NilChance(0.3).Funcs(
		func(s *string, c randfill.Continue) { *s = []string{"", "a", "b"}[c.Intn(3)] },
		func(n *int32, c randfill.Continue) { *n = c.Int31n(3) },
		func(n *int64, c randfill.Continue) { *n = c.Int63n(3) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(3), resource.DecimalSI)
		},
		func(at *metav1.Time, c randfill.Continue) { *at = *minute(c.Intn(2)) },
	)
	for range 500 {
		var before, after v1alpha1.MLRunStatus
		filler.Fill(&before)
		filler.Fill(&after)
		for i := range min(len(before.Attempts), len(after.Attempts)) { // Attempts with one identity are compared field by field.
			before.Attempts[i].ID, after.Attempts[i].ID = strconv.Itoa(i), strconv.Itoa(i)
		}
		for _, status := range []*v1alpha1.MLRunStatus{&before, &after} {
			clearSome(reflect.ValueOf(status).Elem(), dice)
		}
		encoded, err := statusPatch(&v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}, Status: before}, &after)
		patch, decodeErr := jsonpatch.DecodePatch(encoded)
		if err := errors.Join(err, decodeErr); err != nil {
			t.Fatal(err)
		}
		patched, err := patch.Apply(mustMarshal(t, v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}, Status: before}))
		if err != nil {
			t.Fatalf("applying %s: %v", encoded, err)
		}
		var got v1alpha1.MLRun
		if err := json.Unmarshal(patched, &got); err != nil {
			t.Fatal(err)
		}
		if !SameStatus(&got.Status, &after) {
			t.Fatalf("after %s (-want +got):\n%s", encoded, cmp.Diff(after, got.Status))
		}
	}
}

// clearSome makes structs empty, which chance alone would hardly do.
func clearSome(value reflect.Value, dice *rand.Rand) {
	switch {
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			clearSome(value.Index(i), dice)
		}
	case isObject(value.Type()):
		for _, field := range value.Fields() {
			if dice.IntN(5) == 0 {
				field.SetZero()
			}
			clearSome(field, dice)
		}
	}
}
