// Package doctor checks a hub's set-up with the hub's own credentials, and changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

const (
	concurrentChecks = 16
	// maxExamples keeps a list of offenders readable.
	maxExamples = 5
)

// Result is how a check came out.
type Result string

// The results of a check.
const (
	OK Result = "OK"
	// Warning means that the hub can work, but knows less than it could, or will soon need attention.
	Warning Result = "Warning"
	// Failed means that some runs are not recorded, or not exported.
	Failed Result = "Failed"
)

// Check is one finding about one cluster, project or destination.
type Check struct {
	// Subject is "manager", or a kind and a name, such as "worker worker-a".
	Subject string `json:"subject"`
	Name    string `json:"check"`
	Result  Result `json:"result"`
	Message string `json:"message"`
	// Fix is set unless the result is OK.
	Fix string `json:"fix,omitempty"`
}

// finding is a check that has yet to be given its subject and name.
type finding struct {
	result       Result
	message, fix string
}

func ok(format string, args ...any) finding { return finding{OK, fmt.Sprintf(format, args...), ""} }

func unchecked(err error) finding {
	return finding{Failed, fmt.Sprintf("Could not check: %v.", err), "Mend the failures above, and run this again."}
}

// chart collects the checks of one subject.
type chart struct {
	subject string
	checks  []Check
}

func (c *chart) note(name string, f finding) {
	c.checks = append(c.checks, Check{Subject: c.subject, Name: name, Result: f.result, Message: f.message, Fix: f.fix})
}

// Unreachable is the whole diagnosis when the manager cannot even be addressed.
func Unreachable(err error) []Check {
	manager := chart{subject: managerSubject}
	manager.note("connection", finding{Failed, "The manager cannot be reached.", sentence(err.Error())})
	return manager.checks
}

// Doctor holds what the checks need.
type Doctor struct {
	Config *config.Config
	// Manager, Reader and Client are clients for the manager. Server, Identity and Expiry describe the manager and its
	// credentials.
	Manager    kubernetes.Interface
	Reader     client.Reader
	Client     *watch.Client
	Server     string
	Identity   v1alpha1.ClusterIdentity
	Expiry     providers.Expiry
	Provider   *providers.Provider
	Policy     *export.Policy
	Cloud      *mldiag.Client
	History    history.Location
	ManagerUID types.UID
	// Notify names the destinations that are to be sent a test message.
	Notify []string
	Clock  clock.PassiveClock
}

// Run returns every check: the manager's, then those of Google's listings, the history, the page's login,
// the notifications, the workers and the export destinations.
func (d *Doctor) Run(ctx context.Context) []Check {
	manager := &chart{subject: managerSubject}
	known, reachable := d.checkManager(ctx, manager)
	manager.noteExpiry(d.Expiry, !reachable, d.Clock.Now())
	if !reachable {
		return manager.checks
	}
	d.recallClusters(ctx)
	inspections := d.Provider.Inspect(ctx, known.members)
	charts := []*chart{manager}
	for _, listing := range d.Provider.Listings() {
		charts = append(charts, checkListing(listing))
	}

	var group errgroup.Group
	group.SetLimit(concurrentChecks)
	start := func(subject string, check func(*chart)) {
		c := &chart{subject: subject}
		charts = append(charts, c)
		group.Go(func() error { check(c); return nil })
	}
	start("history", func(c *chart) { d.checkHistory(ctx, c) })
	if d.Config.Server.OIDC.Enabled() {
		start("page", func(c *chart) { c.note("login", d.checkProvider(ctx)) })
	}
	for i := range d.Config.Notifications {
		destination := &d.Config.Notifications[i]
		start("notifications "+destination.Name, func(c *chart) { d.checkNotification(ctx, c, destination) })
	}
	identities := map[string]v1alpha1.ClusterIdentity{}
	for i, member := range known.members {
		identities[member.Name] = v1alpha1.ClusterIdentity(inspections[i].Status.Identification.Identity)
		start("worker "+member.Name, func(c *chart) { d.checkWorker(ctx, c, member, inspections[i], known) })
	}
	for _, destination := range d.destinations(identities) {
		start("export "+destination.Project+"/"+destination.Region, func(c *chart) { d.checkDestination(ctx, c, destination) })
	}
	_ = group.Wait()

	var checks []Check
	for _, c := range charts {
		checks = append(checks, c.checks...)
	}
	return checks
}

// recallClusters gives the provider the cluster UID that the hub recorded for each worker. If two workers lead to one
// cluster, the provider can then blame the worker whose UID changed. The manager's checks report a failure to list.
func (d *Doctor) recallClusters(ctx context.Context) {
	var workers v1alpha1.WorkerClusterList
	_ = d.Reader.List(ctx, &workers)
	for i := range workers.Items {
		if worker := &workers.Items[i]; !worker.Status.Removed {
			d.Provider.Remember(worker.Name, worker.Status.ClusterUID)
		}
	}
}

func checkListing(listing providers.Listing) *chart {
	c := &chart{subject: "project " + listing.Project}
	if listing.Fleet {
		c.subject = "fleet " + listing.Project
	}
	if listing.Problem != "" {
		c.note("listing", finding{Failed, "Its clusters cannot all be listed.", sentence(listing.Problem)})
	} else {
		c.note("listing", ok("Clusters listed: %d.", listing.Clusters))
	}
	return c
}

// sentence ends an error's text with a full stop.
func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

// examples names the first few of a list.
func examples(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) > maxExamples {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxExamples], ", "), len(names)-maxExamples)
	}
	return strings.Join(names, ", ")
}
