package simulation

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/tools/emulator"
)

// The model is what really happened. It shares no logic with the hub.

const (
	namespace = "research"
	name      = "llm"
	origin    = "fleet"
	maxSize   = 2
)

// site is a cluster.
type site struct {
	name     string // Empty for the manager.
	identity v1alpha1.ClusterIdentity
	region   string
	spoke    spokeRelease
	// models are the accelerators of its flavors.
	models []string

	// kinds are what a hub watches here. streams has those of them that the cluster serves.
	kinds   []watch.Kind
	streams map[string]*stream
	version int
	// holders have the name here now, by the kind that they run as.
	holders map[kind]*instance
}

func (s *site) String() string {
	if s.name == "" {
		return "manager"
	}
	return s.name
}

// job is one incarnation of the name on the manager.
type job struct {
	source *instance
	kind   kind
	local  bool
	// waitsForPods is true if Kueue says on a Workload whether the pods are ready.
	waitsForPods bool
	// races counts the workers that got its Workload in vain.
	races int
	// copies are oldest first. A local job is its own only copy.
	copies []*instance
	// decider is the copy whose result the manager took.
	decider *instance
}

// instance is an original or a copy.
type instance struct {
	job       *job
	site      *site
	uid       types.UID
	createdAt time.Time
	suspended bool
	// size is how many Jobs, pods or replicas it has. Each is one pod.
	size     int32
	scalings int
	// workloads are those on its own cluster, the deleted ones too. grants are their admissions, if it runs there.
	workloads []*workload
	grants    []grant
	holdings  []holding
	memory    spokeMemory
	// resumes counts the admissions that it has served after its first.
	resumes int
	progress
	// These are zero until the thing has happened.
	startedAt, readyAt, deletedAt time.Time
	// terminatingAt is when an original was deleted, if a finalizer then held it. orphanedAt is when
	// Kueue finished its Workload for a deletion, its own or a copy's.
	terminatingAt, orphanedAt time.Time
	writtenAt                 time.Time
	// toggles are the times at which it was unsuspended and suspended, in turn. Each is a generation.
	toggles []time.Time

	// replayed is true if a hub heard of its deletion only after an outage. The event has no time.
	replayed bool
	// misdated is the longest delay with which a hub heard of its deletion, and could not know that.
	misdated time.Duration

	// process is the workload's own producer of a cloud run, while it runs.
	process *emulator.Process
}

// progress is a job's status, which Kueue mirrors as a whole.
type progress struct {
	active, ready, done, restarts int32
	// paused is its Suspended condition, which last changed at toggledAt.
	paused     bool
	toggledAt  time.Time
	result     v1alpha1.Phase
	finishedAt time.Time
}

// runsHere reports whether its pods run on its own cluster.
func (j *instance) runsHere() bool { return j.job.local || j != j.job.source }

// managed reports whether it is to have an MLRun.
func (j *job) managed() bool { return j.kind.runsAs() == jobSet || len(j.source.workloads) > 0 }

func (j *instance) String() string { return string(j.uid) }

func (j *instance) started() bool { return !j.startedAt.IsZero() }

func (j *instance) deleted() bool { return !j.deletedAt.IsZero() }

func (j *instance) ended() bool { return j.result != "" || j.deleted() || !j.orphanedAt.IsZero() }

// sdkID is the run ID that the SDK derives in its pods, if it derives one.
func (j *instance) sdkID() string {
	k := j.job.kind.runsAs()
	if k != jobSet && k != leaderWorkerSet {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s_%s_%s_%s_%s", j.site.identity.Name, namespace, k, name, j.createdAt.Format("20060102-150405"))))
}

// workloadName is the one that Kueue generates.
func (j *job) workloadName(group int) string {
	owner := name
	if j.kind == podGroup {
		return name
	}
	if j.kind == leaderWorkerSet {
		owner = fmt.Sprint(name, "-", group)
	}
	digest := sha1.Sum([]byte(strings.Join([]string{string(j.kind), j.kind.groupVersion().Group, owner, string(j.source.uid)}, "\n")))
	return fmt.Sprintf("%s-%s-%.5s", strings.ToLower(string(j.kind)), owner, fmt.Sprintf("%x", digest))
}

// attemptUID is its own, unless it is a TrainJob that runs on the manager. It is then its JobSet's.
func (j *instance) attemptUID() types.UID {
	if j.job.kind == trainJob && j.job.local {
		return j.uid + "-child"
	}
	return j.uid
}

// attempts returns the copies that started.
func (j *job) attempts() []*instance {
	return slices.DeleteFunc(slices.Clone(j.copies), func(c *instance) bool { return !c.started() })
}

// attempt returns the started copy with that UID, or nil.
func (j *job) attempt(uid types.UID) *instance {
	if i := slices.IndexFunc(j.copies, func(c *instance) bool { return c.attemptUID() == uid && (c.started() || c.mayCountAsStarted()) }); i >= 0 {
		return j.copies[i]
	}
	return nil
}

// mayCountAsStarted reports whether it is admitted, and of a kind whose pods need not show.
func (j *instance) mayCountAsStarted() bool {
	return len(j.grants) > 0 && (j.job.kind == podGroup || j.job.kind.gated() && j.job.local)
}

// attemptsWhere returns the started copies, of any incarnation, that fit.
func (h *history) attemptsWhere(fits func(*instance) bool) (found []*instance) {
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
	spokes := h.plot.IntN(3) // On none, one or both.
	h.manager = h.buildSite("", "ml-central", "us-central1", false)
	h.workers = []*site{h.buildSite("worker-a", "ml-americas", "us-east4", spokes > 0), h.buildSite("worker-b", "ml-europe", "europe-west4", spokes > 1)}
	h.finishesOrphans = h.plot.oneIn(2)
	h.note("fleet", "has a Kueue that finishes orphaned Workloads: %t", h.finishesOrphans)
}

func (h *history) buildSite(name, project, region string, hasSpoke bool) *site {
	s := &site{
		name: name, identity: v1alpha1.ClusterIdentity{Project: project, Location: region + "-b", Name: "gke-" + project}, region: region, spoke: noSpoke,
		kinds: append(record.ManagerKinds(nil), store.Kind()), streams: map[string]*stream{}, holders: map[kind]*instance{},
	}
	if s.models = []string{s.String() + "-h100", s.String() + "-a100"}; name != "" {
		s.kinds = slices.Concat(record.WorkerKinds(nil, origin))
	}
	s.serve("jobsets", "trainjobs", "jobs", "leaderworkersets", "workloads", "resourceflavors", "mlruns", "namespaces")
	if name == "" {
		team := s.meta(namespace, "namespace", h.now())
		team.Namespace = ""
		s.publish("namespaces", fields{"metadata": team}, event{})
	}
	if s.publishFlavors(h.now()); hasSpoke {
		s.spoke = pick(h.plot, oldSpoke, newSpoke, newSpoke)
		s.serve("jobsetreports", "spokestatuses")
		s.publishSpoke(h.now())
	}
	h.note("fleet", "has %s, spoke: %s", s, s.spoke)
	return s
}

// second returns the time as an API server stores it.
func (h *history) second() time.Time { return h.now().Truncate(time.Second) }
