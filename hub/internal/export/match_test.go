package export

import (
	"fmt"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

func TestKinshipByWorkload(t *testing.T) {
	type workload = mldiag.Workload
	createdAt := func(seconds int) func(*workload) { return func(w *workload) { w.CreatedAt = at(seconds) } }
	for name, c := range map[string]struct {
		edits  []edit
		change func(*workload)
		want   kinship
	}{
		"the same copy":           {want: exact},
		"project number":          {change: func(w *workload) { w.Cluster.Project = "1234" }, want: exact},
		"another project":         {change: func(w *workload) { w.Cluster.Project = "proj-b" }},
		"another cluster":         {change: func(w *workload) { w.Cluster.Name = "manager" }},
		"another namespace":       {change: func(w *workload) { w.Namespace = "other" }},
		"another kind":            {change: func(w *workload) { w.Kind = "Job" }},
		"another name":            {change: func(w *workload) { w.Name = "llm-2" }},
		"another copy":            {change: createdAt(11)},
		"inferred, in the window": {edits: []edit{inferred, evicted(50)}, want: unsure},
		"inferred, skewed clock":  {edits: []edit{inferred}, change: createdAt(-2), want: unsure},
		"inferred, too early":     {edits: []edit{inferred}, change: createdAt(-3)},
		"inferred, too late":      {edits: []edit{inferred, evicted(50)}, change: createdAt(52)},
		"inferred, a seen copy's": {edits: []edit{evicted(20), dispatched(30, ""), inferred}},
		"inferred, taken":         {edits: []edit{inferred, stored(tracked, "theirs"), dispatched(30, ""), inferred}},
		"inferred, a sibling's":   {edits: []edit{inferred, recreated(5)}},
	} {
		t.Run(name, func(t *testing.T) {
			base, s := scenario(), scenario(c.edits...)
			w := base.workloadOf(base.first())
			if c.change != nil {
				c.change(&w)
			}
			expect(t, "kinship", s.kinshipOf(s.latest(), inA("").Destination, mldiag.NewRun("theirs", w)), c.want)
		})
	}
}

// The JobSet is submitted at 0 s, and its first copy is created at 10 s. The latest attempt is judged.
func TestKinshipByTime(t *testing.T) {
	createdAt := func(seconds int) edit { return func(s *subject) { s.latest().CreatedAt = stamp(seconds) } }
	stray := func(s *subject) { s.run.Status.CanonicalAttempt++ }
	again := []edit{stored(tracked, "theirs"), evicted(50), dispatched(60, "id-2")}
	for name, c := range map[string]struct {
		edits       []edit
		stamp, made int
		want        kinship
	}{
		"the copy's stamp, however late":          {[]edit{evicted(50)}, 10, 500, exact},
		"launch":                                  {nil, -20, 30, own},
		"launch, long before":                     {nil, -aDay, 30, own},
		"launch, in the second of the submission": {nil, 0, 30, own},
		"launch, made before the submission":      {nil, -20, -5, foreign},
		"launch, made as the copy was":            {nil, -20, 10, foreign},
		"launch, made in the last second":         {[]edit{evicted(50)}, -20, 51, own},
		"launch, made after the end":              {[]edit{evicted(50)}, -20, 52, foreign},
		"launch, with an unseen end":              {[]edit{evicted(50), endUnseen}, -20, 30, own},
		"launch, made by the copy before":         {again, -20, 30, own},
		"launch, made by an inferred one":         {append([]edit{inferred}, again...), -20, 30, own},
		"launch, made by one that left no trace":  {[]edit{createdAt(600)}, -20, 300, own},
		"unless an earlier JobSet could have":     {[]edit{createdAt(600)}, -20, 100, foreign},
		"launch, for an inferred attempt":         {[]edit{inferred}, -20, 30, own},
		"launch, of an earlier JobSet":            {[]edit{recreated(-100, createdAt(-90), evicted(-5))}, -120, -60, foreign},
		"made by its stray, seen to the end":      {[]edit{createdAt(600), recreated(-100, createdAt(-90), evicted(400))}, -120, 300, foreign},
		"or by its pods, as they stopped":         {[]edit{recreated(-100, createdAt(-90), evicted(-5))}, -120, 30, unsure},
		"launch, while that one still ran":        {[]edit{recreated(-100, createdAt(-90), evicted(-5))}, -20, 30, own},
		"launch, taken by another JobSet":         {[]edit{recreated(-100, createdAt(-90), stored(tracked, "theirs"))}, -20, 30, foreign},
		"launch, of a later JobSet":               {[]edit{evicted(90), endUnseen, recreated(40, createdAt(45))}, 35, 60, foreign},
		"an earlier JobSet's copy":                {[]edit{recreated(-100, createdAt(-90))}, -90, 30, foreign},
		"an unseen first copy":                    {[]edit{createdAt(600)}, 1, 300, foreign},
		"a fast clock, or an unseen copy":         {[]edit{confirmedAt(60)}, 5, 30, unsure},
		"a fast clock, once such a copy is gone":  {[]edit{confirmedAt(200)}, 5, 131, own},
		"pod, not confirmed":                      {[]edit{confirmedAt(29)}, 25, 30, unsure},
		"pod, confirmed":                          {[]edit{confirmedAt(30)}, 25, 30, own},
		"pod, of a copy that may be long gone":    {[]edit{confirmedAt(31), stray}, 25, 30, unsure},
		"pod, before a seen end":                  {[]edit{evicted(50)}, 25, 30, own},
		"pod, in another time zone":               {[]edit{evicted(50)}, 3600, 30, own},
		"pod, before an unseen end":               {[]edit{evicted(50), endUnseen}, 25, 30, unsure},
		"pod, of the copy before":                 {[]edit{evicted(50), dispatched(60, "id-2"), evicted(90)}, 25, 30, foreign},
		"pod, of the copy before an inferred one": {[]edit{evicted(50), dispatched(60, ""), inferred}, 25, 30, foreign},
		"the copy that replaced it at once":       {[]edit{evicted(50)}, 50, 50, foreign},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(c.edits...)
			expect(t, "kinship", s.kinshipOf(s.latest(), inA("").Destination, timedRun(t, "theirs", c.stamp, c.made)), c.want)
		})
	}
}

func TestRunWithoutWorkloadTimeFitsByItsOwn(t *testing.T) {
	s := scenario(finished(50, v1alpha1.PhaseSucceeded))
	for created, want := range map[int]kinship{9: foreign, 10: own, 50: own, 52: foreign} {
		run := cloudRun(t, "theirs", fmt.Sprintf(
			`{"createTime": %q, "workloadDetails": {"gke": {"cluster": "gke-a", "namespace": "team", "kind": "JobSet", "id": "llm"}}}`, at(created).Format(time.RFC3339)))
		expect(t, fmt.Sprintf("created at %d s", created), s.kinshipOf(s.first(), inA("").Destination, run), want)
	}
}
