package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/tools/emulator"
)

// rivalDelay lets every pending write become readable before the rival acts. It would wait for that
// in real time, on a clock that stands still.
const rivalDelay = 300 * time.Millisecond

// cloud is ML Diagnostics, and the producer in the workload's pods.
type cloud struct {
	h      *history
	policy *export.Policy
	// server is nil with export disabled.
	server    *emulator.Server
	behaviour emulator.Behaviour
	hasRival  bool
	producer  emulator.Producer

	// outages counts each region's faults, and sick has those that ever had one.
	outages map[string]int
	sick    map[string]bool
	// claimed has the runs that an MLRun has ever named, under its finalizer.
	claimed map[runName]bool
	// letGo has those that an inferred attempt adopted, and gave up once it had a copy with another ID.
	letGo map[runName]bool
	// closeDue has since when a copy has had both a result and a tracked run.
	closeDue map[types.UID]time.Time
}

type runName struct{ project, region, id string }

func newCloud(h *history) *cloud {
	c := &cloud{h: h, outages: map[string]int{}, sick: map[string]bool{}, claimed: map[runName]bool{}, letGo: map[runName]bool{}, closeDue: map[types.UID]time.Time{}}
	settings := config.Export{
		Mode:  pick(h.plot, config.ExportDisabled, config.ExportDisabled, config.ExportDisabled, config.ExportCreate, config.ExportCreate, config.ExportAdopt),
		Kinds: kinds.Names{"JobSet", "TrainJob"}, Since: config.Moment{At: h.began}, AllowedProjects: []string{h.manager.identity.Project, h.workers[0].identity.Project, h.workers[1].identity.Project},
		CreateAfter: config.Duration{Duration: pick(h.plot, time.Second, 10*time.Second, 2*time.Minute)}, CloseDeadline: config.Duration{Duration: 24 * time.Hour},
	}
	var err error
	c.policy, err = export.NewPolicy(settings)
	must(err)
	if settings.Mode == config.ExportDisabled {
		return c
	}
	c.behaviour = emulator.Behaviour{
		Conflicts:         pick(h.plot, emulator.ConflictByKind, emulator.ConflictAlways409, emulator.ConflictAlwaysCode6),
		StaleEtag:         pick(h.plot, emulator.StaleAborted, emulator.StaleCode10, emulator.StaleFailedPrecondition),
		Operations:        pick(h.plot, emulator.OperationsPending, emulator.OperationsImmediate, emulator.OperationsWithoutResponse),
		CompletedWritable: h.plot.oneIn(2), ProjectIDInAnswers: h.plot.oneIn(2), UnknownFields: h.plot.oneIn(4),
	}
	c.server = emulator.InProcess(c.behaviour, h.clock)
	c.hasRival = settings.Mode == config.ExportAdopt || h.plot.oneIn(2)
	c.producer = pick(h.plot, emulator.SDKLate2025, emulator.SDKGetsFirst, emulator.SDKFollowsConflict, emulator.SDKNewest, emulator.SDKLegacyID, emulator.WorkloadMonitoring)
	h.counts["histories with export"]++
	h.note("cloud", "mode %s after %s, %+v", settings.Mode, settings.CreateAfter.Duration, c.behaviour)
	return c
}

func (c *cloud) enabled() bool { return c.server != nil }

func (c *cloud) phaseOf(name runName) string {
	for _, run := range c.server.Runs() {
		if name == (runName{run.Project, run.Region, run.ID}) {
			return run.Phase
		}
	}
	return ""
}

func (c *cloud) takeDown(region string, lasting time.Duration) {
	c.outages[region]++
	c.sick[region] = true
	c.h.after(lasting, func() { c.outages[region]-- })
}

// launch starts the rival in a copy's pods.
func (c *cloud) launch(in *instance) {
	if !c.hasRival || !in.job.kind.exported() || in.process != nil {
		return
	}
	c.h.clock.Step(rivalDelay)
	c.h.counts["rival starts"]++
	c.h.note("rival", "%s starts in %s, whose ID is %.6s", c.producer, in, in.sdkID())
	at := in.site.identity
	rival := emulator.Rival{Endpoint: c.server.Endpoint(), Transport: c.server.Direct(), Producer: c.producer, Project: at.Project, Location: at.Location, Cluster: at.Name}
	var err error
	in.process, err = rival.Start(context.Background(), &jobset.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(in.createdAt)}})
	if !errors.Is(err, emulator.ErrRunExists) {
		must(err)
	}
}

func (c *cloud) exit(in *instance, how emulator.Exit) {
	if in.process == nil {
		return
	}
	c.h.clock.Step(rivalDelay)
	c.h.note("rival", "exits in %s", in)
	must(in.process.Exit(context.Background(), how))
	in.process = nil
}

// cloudLink is one process's way to the cloud.
type cloudLink struct{ process *process }

func (l cloudLink) RoundTrip(request *http.Request) (*http.Response, error) {
	p := l.process
	c := p.h.cloud
	c.h.counts["cloud requests"]++
	// The path is /v1alpha/projects/P/locations/R/COLLECTION, and then perhaps an ID.
	parts := append(strings.Split(request.URL.Path, "/"), request.URL.Query().Get("machineLearningRunId"))
	target := runName{project: parts[3], region: parts[5], id: parts[7]}
	if p.dead || c.outages[target.region] > 0 {
		return nil, errUnreachable
	}
	if request.Method == http.MethodGet {
		return c.server.Direct().RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	must(err)
	c.h.checkCloudWrite(p.name, request.Method, target, body)
	sent := request.Clone(request.Context())
	sent.Body = io.NopCloser(bytes.NewReader(body))
	response, err := c.server.Direct().RoundTrip(sent)
	must(err)
	c.h.counts["cloud writes"]++
	if err := p.wrote(); err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return response, nil
}
