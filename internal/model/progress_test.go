package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// version is a job that began at second 0 with 4 pods, as it is written at some second.
func version(second int, ready bool, pods int64, changes ...func(*Job)) *Job {
	job := &Job{Progress: Progress{
		WrittenAt: at(second), Active: 1, Pods: []v1alpha1.PodCount{{Name: "w", Count: pods}}, FirstPods: []v1alpha1.PodCount{{Name: "w", Count: 4}},
	}}
	if job.ResourceVersion, job.Suspension.At = strconv.Itoa(second+1), *stamp(0); ready {
		job.Ready = 1
	}
	for _, apply := range changes {
		apply(job)
	}
	return job
}

// watching returns the life of a watcher that hears of each version at once.
func watching(life Life, versions ...*Job) Life {
	for _, job := range versions {
		life = life.After(job, Heard{At: job.WrittenAt})
	}
	return life
}

func listing(life Life, job *Job) Life {
	return life.After(job, Heard{At: job.WrittenAt, Listed: true})
}

// sketch marks a start that was unseen with a question mark.
func sketch(intervals []v1alpha1.Interval) string {
	var parts []string
	for _, interval := range intervals {
		words := []string{fmt.Sprint(interval.From.Sub(at(0)).Seconds()), string(interval.Activity)}
		for _, set := range interval.Pods {
			words = append(words, fmt.Sprint(set.Count))
		}
		text := strings.Join(words, " ")
		if interval.StartUnseen {
			text += "?"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func TestLifeIntervals(t *testing.T) {
	restarted := func(job *Job) { job.Restarts = 1 }
	done := func(job *Job) { job.Active, job.Done = 0, 1 }
	staged := func(first, second int64) func(*Job) {
		return func(job *Job) {
			job.FirstPods, job.Pods = []v1alpha1.PodCount{{Name: "a", Count: 4}, {Name: "b"}}, []v1alpha1.PodCount{{Name: "a", Count: first}, {Name: "b", Count: second}}
		}
	}
	for name, tc := range map[string]struct {
		versions []*Job
		want     string
	}{
		"idle":                       {[]*Job{version(1, false, 4, func(job *Job) { job.Active = 0 })}, ""},
		"nothing changes":            {[]*Job{version(1, false, 4), version(2, true, 4), version(3, true, 4)}, "0 Starting 4, 2 Running 4"},
		"a pod is lost":              {[]*Job{version(2, true, 4), version(3, false, 4), version(4, true, 4)}, "0 Starting 4, 2 Running 4, 3 Recovering 4, 4 Running 4"},
		"a restart before readiness": {[]*Job{version(1, false, 4), version(2, false, 4, restarted)}, "0 Starting 4, 2 Recovering 4"},
		"it grows":                   {[]*Job{version(2, true, 4), version(3, false, 8), version(4, true, 8)}, "0 Starting 4, 2 Running 4, 3 Starting 8, 4 Running 8"},
		"it grows while it recovers": {[]*Job{version(2, true, 4), version(3, false, 4), version(4, false, 8)}, "0 Starting 4, 2 Running 4, 3 Recovering 4, 4 Recovering 8"},
		"it shrinks":                 {[]*Job{version(2, true, 4), version(3, true, 1)}, "0 Starting 4, 2 Running 4, 3 Running 1"},
		"its end is no interval":     {[]*Job{version(2, true, 4), version(3, false, 0, done)}, "0 Starting 4, 2 Running 4"},
		"unless it shows a stage":    {[]*Job{version(2, true, 0, staged(4, 0)), version(3, false, 0, staged(0, 2), done)}, "0 Starting 4 0, 2 Running 4 0, 3 Running 0 2"},
	} {
		if got := sketch(watching(Life{}, tc.versions...).Intervals); got != tc.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestMergeIntervals(t *testing.T) {
	ready, lost, back := version(2, true, 4), version(5, false, 4), version(8, true, 4)
	for name, tc := range map[string]struct {
		one, other Life
		want       string
	}{
		"one has seen nothing":         {Life{}, watching(Life{}, ready), "0 Starting 4, 2 Running 4"},
		"one saw what the other lists": {watching(Life{}, ready), listing(Life{}, ready), "0 Starting 4, 2 Running 4"},
		"a later list shows no change": {watching(Life{}, ready), listing(Life{}, back), "0 Starting 4, 2 Running 4"},
		"a later list shows a loss":    {watching(Life{}, ready), listing(Life{}, lost), "0 Starting 4, 2 Running 4, 5 Recovering 4?"},
		"one missed a loss, the other its end": {
			listing(watching(Life{}, ready), back), watching(Life{}, ready, lost), "0 Starting 4, 2 Running 4, 5 Recovering 4, 8 Running 4?",
		},
	} {
		for _, got := range [][]v1alpha1.Interval{mergedLives(tc.one, tc.other), mergedLives(tc.other, tc.one)} {
			if sketch(got) != tc.want {
				t.Errorf("%s:\ngot  %s\nwant %s", name, sketch(got), tc.want)
			}
		}
	}
}

func mergedLives(first, second Life) []v1alpha1.Interval {
	return MergeIntervals(slices.Clip(first.Intervals), second.Intervals)
}

func TestAnyTwoWatchersMergeAlike(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var (
			whole    Life
			watchers [2]Life
			missed   [2]bool
			job      *Job
			restarts int32
		)
		for second := range 1 + random.IntN(40) {
			restarts += int32(random.IntN(10) / 9)
			job = version(10*second, random.IntN(3) > 0, int64(4+random.IntN(4)/3), func(job *Job) { job.Restarts = restarts })
			whole = watching(whole, job)
			for i := range watchers {
				if random.IntN(3) == 0 {
					missed[i] = true
					continue
				}
				heard := Heard{At: job.WrittenAt, Listed: missed[i]}
				if missed[i] {
					heard.Lag = at(random.IntN(5)).Sub(at(0))
				}
				watchers[i], missed[i] = watchers[i].After(job, heard), false
			}
		}
		watchers[0], watchers[1] = listing(watchers[0], job), listing(watchers[1], job)

		before := sketch(watchers[0].Intervals) + sketch(watchers[1].Intervals)
		both := mergedLives(watchers[0], watchers[1])
		for property, pair := range map[string][2][]v1alpha1.Interval{
			"the order does not matter":           {both, mergedLives(watchers[1], watchers[0])},
			"a merge with itself changes nothing": {both, MergeIntervals(both, both)},
			"nor does a second one":               {both, MergeIntervals(both, watchers[1].Intervals)},
			"nothing adds to the whole":           {whole.Intervals, MergeIntervals(whole.Intervals, both)},
			"the whole fills every gap":           {whole.Intervals, MergeIntervals(both, whole.Intervals)},
		} {
			if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
				t.Fatalf("seed %d: %s (-want +got):\n%s", seed, property, diff)
			}
		}
		if !sameState(both[len(both)-1], whole.Intervals[len(whole.Intervals)-1]) {
			t.Fatalf("seed %d: %s does not end as %s", seed, sketch(both), sketch(whole.Intervals))
		}
		if after := sketch(watchers[0].Intervals) + sketch(watchers[1].Intervals); after != before {
			t.Fatalf("seed %d: a merge has changed %s to %s", seed, before, after)
		}
	}
}
