// Package synthetic makes up the finished runs of a large fleet, for the benchmark and for tests.
//
// They are skewed as a real fleet's are. Of 40 teams the largest submits a quarter, and most runs are
// part of a sweep. Half take less than an hour, and one in 200 takes weeks. One in seven is preempted,
// and one in 300 takes ten attempts or more.
package synthetic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// RunsPerDay is how many are submitted on each.
	RunsPerDay = 1000
	// Teams is how many there are. Each has a namespace, and team 0 is the largest.
	Teams = 40

	workers = 12
	day     = 24 * time.Hour
)

// End is when the last day is over. The third quarter of its year is the last whole one.
func End() time.Time { return time.Date(2025, 10, 5, 0, 0, 0, 0, time.UTC) }

// Namespace returns a team's, which is also the value of its label team.
func Namespace(team int) string { return fmt.Sprintf("lab-%02d", team) }

// NamespaceUID returns that of a team's namespace.
func NamespaceUID(namespace string) types.UID {
	return types.UID("5eeded00-0000-4000-8000-000000" + namespace)
}

// Day returns the runs that were submitted so many days before the last, oldest first. Each day has a
// seed of its own, so a short history is the end of a long one.
func Day(seed uint64, ago int) (runs []*v1alpha1.MLRun) {
	d := dice{rand.New(rand.NewPCG(seed, uint64(ago)))}
	for len(runs) < RunsPerDay {
		s, count := d.submission(End().Add(-time.Duration(ago+1)*day)), 1
		if d.oneIn(50) {
			count = min(20+d.IntN(180), RunsPerDay-len(runs))
		}
		for i := range count {
			trial := s
			if count > 1 {
				trial.job, trial.sweep, trial.at = fmt.Sprintf("%s-%03d", s.job, i), s.job, s.at.Add(time.Duration(i)*time.Second)
			}
			runs = append(runs, d.run(trial))
		}
	}
	slices.SortStableFunc(runs, func(a, b *v1alpha1.MLRun) int { return a.Spec.Source.CreatedAt.Compare(b.Spec.Source.CreatedAt.Time) })
	return runs
}

// submission is what a user asks for.
type submission struct {
	team        int
	user        string
	job, sweep  string
	group, kind string
	at          time.Time
	accelerator v1alpha1.Accelerator
	pods        int64
}

func (d dice) submission(midnight time.Time) submission {
	s := submission{team: d.skewed(Teams), at: midnight.Add(time.Duration(d.IntN(86_000)) * time.Second), pods: 1 << d.skewed(5)}
	s.user = fmt.Sprintf("user-%02d-%02d@example.com", s.team, d.skewed(2+40/(s.team+2)))
	s.job = []string{"vit", "llm-pretrain", "finetune", "eval", "diffusion", "reward-model", "asr", "distill"}[d.skewed(8)] + "-" + d.hex(6)
	if d.oneIn(30) {
		s.job = "nightly-regression"
	}
	kind := [][2]string{{"jobset.x-k8s.io", "JobSet"}, {"batch", "Job"}, {"kubeflow.org", "PyTorchJob"}, {"ray.io", "RayJob"}}[d.skewed(4)]
	s.group, s.kind = kind[0], kind[1]
	s.accelerator = []v1alpha1.Accelerator{
		{Resource: "nvidia.com/gpu", Type: "nvidia-h100-80gb", PerPod: 8}, {Resource: "google.com/tpu", Type: "tpu-v6e-slice", PerPod: 4},
		{Resource: "nvidia.com/gpu", Type: "nvidia-a100-80gb", PerPod: 4}, {Resource: "nvidia.com/gpu", Type: "nvidia-l4", PerPod: 1},
		{Resource: "google.com/tpu", Type: "tpu-v5p-slice", PerPod: 4},
	}[(s.team+d.skewed(3))%5]
	return s
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// skewed returns a number below n, of which the small ones are the likeliest, about as by Zipf's law.
func (d dice) skewed(n int) int {
	return min(n-1, int(0.6*math.Pow(float64(n)/0.6+1, d.Float64())-0.6))
}

// around returns a duration with that median and a long tail.
func (d dice) around(median time.Duration, spread float64) time.Duration {
	return time.Second + time.Duration(float64(median)*math.Exp(spread*d.NormFloat64())).Truncate(time.Second)
}

func (d dice) hex(digits int) string {
	return fmt.Sprintf("%016x%016x%016x%016x", d.Uint64(), d.Uint64(), d.Uint64(), d.Uint64())[:digits]
}

func (d dice) uid() types.UID {
	h := d.hex(32)
	return types.UID(h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:])
}
