package emulator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// rivalPatience bounds a Start or an Exit whose context has no deadline, so
// that a lasting fault fails a test instead of hanging it.
const rivalPatience = time.Minute

// ErrRunExists is how SDKLate2025 fails when its run or workload is taken.
var ErrRunExists = errors.New("the ML run already exists")

// Producer is a program, other than the client under test, that writes runs.
type Producer int

const (
	// SDKLate2025 is the Python SDK that fails if the run exists.
	SDKLate2025 Producer = iota
	// SDKGetsFirst is the SDK at commit 035166e. It reopens a FAILED run, leaves
	// any other as it is, and ignores conflicts.
	SDKGetsFirst
	// SDKFollowsConflict is a 2026 SDK. It takes over the run that a conflict
	// names: it sets the display name, bucket path and phase, and adds xprof.
	SDKFollowsConflict
	// SDKNewest is SDKFollowsConflict that also replaces labels and configs.
	SDKNewest
	// SDKLegacyID is SDKFollowsConflict with the unhashed ID of SDK 0.5.x, and
	// so with another ID for the same workload.
	SDKLegacyID
	// WorkloadMonitoring is GKE's agent. To an existing run it only adds smon.
	WorkloadMonitoring
	// XManager is XManager Cloud's JobSet reconciler. It adds the label
	// list_existing_sessions_only in a second write, and never closes a run.
	XManager
)

// String returns the name of the constant.
func (p Producer) String() string {
	names := [...]string{
		"SDKLate2025", "SDKGetsFirst", "SDKFollowsConflict", "SDKNewest", "SDKLegacyID", "WorkloadMonitoring", "XManager",
	}
	if p < 0 || int(p) >= len(names) {
		return "Producer(" + strconv.Itoa(int(p)) + ")"
	}
	return names[p]
}

// Exit is a way in which a workload ends.
type Exit int

const (
	// ExitClean is reported as COMPLETED.
	ExitClean Exit = iota
	// ExitException is reported as FAILED. The old SDKs (SDKLate2025,
	// SDKGetsFirst and SDKLegacyID) then report COMPLETED from their exit hook.
	ExitException
	// ExitSIGTERM is reported as FAILED.
	ExitSIGTERM
	// ExitKilled gives the SDK no time to report. WorkloadMonitoring reports FAILED.
	ExitKilled
	// ExitNonZero is sys.exit(1): FAILED, but COMPLETED for the old SDKs.
	ExitNonZero
)

// Rival acts as a producer beside the pods of one GKE cluster. It files runs in
// the cluster's project and region, over HTTP like any other client.
type Rival struct {
	Endpoint string // from Server.Endpoint
	Producer Producer
	Project  string
	Location string // a region or a zone
	Cluster  string // the short name
	// ScriptTime, if set, is what a launch script gives the SDK as the workload's
	// creation time. The other producers read the JobSet, and ignore it.
	ScriptTime time.Time
	// Transport, if set, replaces the network.
	Transport http.RoundTripper
}

// Process is a workload that a Rival has started to report on.
type Process struct {
	producer Producer
	client   rivalClient
	runID    string
}

// Start does what the producer does when js starts; js is the JobSet in the
// rival's own cluster. A run that is frozen, or that a conflict does not name,
// is no error: the workload carries on without its writes.
func (r Rival) Start(ctx context.Context, js *jobset.JobSet) (*Process, error) {
	if js.CreationTimestamp.IsZero() {
		return nil, fmt.Errorf("starting %s: JobSet %s/%s has no creation time", r.Producer, js.Namespace, js.Name)
	}
	if !r.ScriptTime.IsZero() && r.Producer != WorkloadMonitoring && r.Producer != XManager {
		js = js.DeepCopy()
		js.CreationTimestamp.Time = r.ScriptTime
	}
	ctx, cancel := context.WithTimeout(ctx, rivalPatience)
	defer cancel()
	p := &Process{producer: r.Producer, client: newRivalClient(r), runID: r.runID(js)}
	var err error
	switch r.Producer {
	case SDKLate2025, SDKGetsFirst, SDKFollowsConflict, SDKNewest, SDKLegacyID:
		err = p.startSDK(ctx, r.sdkRun(js))
	case WorkloadMonitoring:
		err = p.startMonitoring(ctx, r.monitoredRun(js))
	case XManager:
		err = p.startXManager(ctx, r.xmanagerRun(js))
	default:
		err = errors.New("no such producer")
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s for JobSet %s/%s: %w", r.Producer, js.Namespace, js.Name, err)
	}
	return p, nil
}

// RunID returns the run that the process writes to: the one it derived, unless
// it followed a conflict to another.
func (p *Process) RunID() string { return p.runID }

// Exit reports the end of the workload as the producer would. A run that is
// frozen or missing is no error.
func (p *Process) Exit(ctx context.Context, how Exit) error {
	ctx, cancel := context.WithTimeout(ctx, rivalPatience)
	defer cancel()
	for _, phase := range p.producer.phasesAt(how) {
		if err := p.update(ctx, func(run object) { run["runPhase"] = phase }); err != nil {
			return fmt.Errorf("reporting run %s as %s from %s: %w", p.runID, phase, p.producer, err)
		}
	}
	return nil
}

// phasesAt returns the phases that p writes, in order, when a workload ends.
func (p Producer) phasesAt(how Exit) []string {
	alwaysRunsExitHook := p == SDKLate2025 || p == SDKGetsFirst || p == SDKLegacyID
	switch {
	case p == XManager, how == ExitKilled && p != WorkloadMonitoring:
		return nil
	case how == ExitClean, how == ExitNonZero && alwaysRunsExitHook:
		return []string{phaseCompleted}
	case how == ExitException && alwaysRunsExitHook:
		return []string{phaseFailed, phaseCompleted}
	}
	return []string{phaseFailed}
}

func (p *Process) update(ctx context.Context, edit func(run object)) error {
	return p.client.update(ctx, p.runID, "*", edit)
}
