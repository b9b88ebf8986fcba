package simulation

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

// The model is what really happened. It shares no code with the hub, beyond the API's types.

const (
	namespace = "research"
	name      = "llm"
	origin    = "fleet"
)

// site is a cluster.
type site struct {
	name     string // Empty for the manager.
	identity v1alpha1.ClusterIdentity
	region   string
	spoke    bool

	jobSets, workloads, reports *stream
	version                     int
	// holder has the name here now.
	holder *jobSet
}

func (s *site) String() string {
	if s.name == "" {
		return "manager"
	}
	return s.name
}

// job is one incarnation of the name on the manager.
type job struct {
	source *jobSet
	local  bool
	// workload is nil unless Kueue has made one.
	workload *workload
	// copies are oldest first. A local JobSet is its own only copy.
	copies []*jobSet
	// decider is the copy whose result the manager took.
	decider *jobSet
}

// jobSet is an original or a copy.
type jobSet struct {
	job       *job
	site      *site
	uid       types.UID
	createdAt time.Time
	suspended bool
	// resumes counts the admissions that it has served after its first.
	resumes int
	progress
	// These are zero until the thing has happened.
	startedAt, readyAt, deletedAt time.Time

	// replayed is true if a hub heard of its deletion only after an outage. The event has no time.
	replayed bool
	// hidden is true if the hub that fixed its run's phase had no way to know of it then or, if it
	// is an original, of its result.
	hidden bool

	// process is the workload's own producer of a cloud run, while it runs.
	process *emulator.Process
}

// progress is a JobSet's status, which Kueue mirrors as a whole.
type progress struct {
	active, ready, done, restarts int32
	// paused is its Suspended condition, which last changed at toggledAt.
	paused     bool
	toggledAt  time.Time
	result     v1alpha1.Phase
	finishedAt time.Time
}

type workload struct {
	createdAt, reservedAt, admittedAt, evictedAt, finishedAt time.Time

	placedOn    string
	nominated   []string
	eviction    string
	evictions   int32
	deactivated bool
	finish      string
}

func (j *jobSet) String() string { return string(j.uid) }

func (j *jobSet) started() bool { return !j.startedAt.IsZero() }

func (j *jobSet) deleted() bool { return !j.deletedAt.IsZero() }

func (j *jobSet) ended() bool { return j.result != "" || j.deleted() }

// sdkID is the run ID that the SDK derives in its pods.
func (j *jobSet) sdkID() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s_%s_JobSet_%s_%s", j.site.identity.Name, namespace, name, j.createdAt.Format("20060102-150405"))))
}

// workloadName is the one that Kueue generates.
func (j *job) workloadName() string {
	digest := sha1.Sum([]byte("JobSet\njobset.x-k8s.io\n" + name + "\n" + string(j.source.uid)))
	return fmt.Sprintf("jobset-%s-%.5s", name, fmt.Sprintf("%x", digest))
}

// attempts returns the copies that started.
func (j *job) attempts() []*jobSet {
	return slices.DeleteFunc(slices.Clone(j.copies), func(c *jobSet) bool { return !c.started() })
}

// attempt returns the started copy with that UID, or nil.
func (j *job) attempt(uid types.UID) *jobSet {
	if i := slices.IndexFunc(j.copies, func(c *jobSet) bool { return c.uid == uid && c.started() }); i >= 0 {
		return j.copies[i]
	}
	return nil
}

// attemptsWhere returns the started copies, of any incarnation, that fit.
func (h *history) attemptsWhere(fits func(*jobSet) bool) (found []*jobSet) {
	for _, j := range h.jobs {
		for _, c := range j.copies {
			if c.started() && fits(c) {
				found = append(found, c)
			}
		}
	}
	return found
}

func (h *history) buildFleet() {
	build := func(name, project, region string, spoke bool) *site {
		h.note("fleet", "has %q, spoke: %t", name, spoke)
		return &site{
			name: name, identity: v1alpha1.ClusterIdentity{Project: project, Location: region + "-b", Name: "gke-" + project}, region: region, spoke: spoke,
			jobSets: &stream{kind: "JobSets"}, workloads: &stream{kind: "Workloads"}, reports: &stream{kind: "reports"},
		}
	}
	spokes := h.plot.IntN(3) // On none, one or both.
	h.manager = build("", "ml-central", "us-central1", false)
	h.workers = []*site{build("worker-a", "ml-americas", "us-east4", spokes > 0), build("worker-b", "ml-europe", "europe-west4", spokes > 1)}
}

// second returns the time as an API server stores it.
func (h *history) second() time.Time { return h.now().Truncate(time.Second) }
