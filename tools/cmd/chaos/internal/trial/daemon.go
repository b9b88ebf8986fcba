package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/tools/sandbox"
)

// The kinds of daemon. Each has a Lease, named runhub-KIND.
const (
	hubKind   = "hub"
	spokeKind = "spoke"
)

// daemon keeps a hub or a spoke running, as systemd or a kubelet would.
type daemon struct {
	// name is that of its log and, for a hub, of its links.
	name, kind string
	// home has its Lease.
	home    *sandbox.Cluster
	journal *journal
	start   starter
	// kills carries orders to kill it, each with how long it is to stay down.
	kills chan time.Duration
	// ready can be received from while a process is ready.
	ready chan struct{}
}

// starter returns a process once that is ready.
type starter func(context.Context) (*sandbox.Process, error)

func (t *trial) addDaemons(hubEnv ...string) {
	newDaemon := func(name, kind string, home *sandbox.Cluster, start starter) *daemon {
		return &daemon{name, kind, home, t.journal, start, make(chan time.Duration), make(chan struct{})}
	}
	options := sandbox.HubOptions{Name: hubKind, Binary: filepath.Join(t.Bin, "runhub"), Config: fmt.Sprintf(hubConfig, t.cloud.Endpoint()), Env: hubEnv}
	t.hub = newDaemon(options.Name, hubKind, t.fleet.Manager, func(ctx context.Context) (*sandbox.Process, error) {
		hub, err := t.fleet.StartHub(ctx, options)
		if err != nil {
			return nil, err
		}
		return hub.Process, nil
	})
	for _, worker := range t.fleet.Workers {
		t.spokes[worker.Name] = newDaemon(worker.Name+"-spoke", spokeKind, worker, func(ctx context.Context) (*sandbox.Process, error) {
			spoke, err := worker.StartSpoke(ctx, filepath.Join(t.Bin, "runhub-spoke"))
			if err != nil {
				return nil, err
			}
			return spoke.Process, nil
		})
	}
}

func (t *trial) daemons() []*daemon {
	return slices.AppendSeq([]*daemon{t.hub}, maps.Values(t.spokes))
}

// kill waits for a process that is ready, and has that killed.
func (d *daemon) kill(ctx context.Context, stayDown time.Duration) error {
	select {
	case d.kills <- stayDown:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("%s does not start", d.name)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *daemon) awaitReady(ctx context.Context) error {
	select {
	case <-d.ready:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("%s does not start", d.name)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// restart kills a process, and waits until the next is ready.
func (d *daemon) restart(ctx context.Context, stayDown time.Duration) error {
	if err := d.kill(ctx, stayDown); err != nil {
		return err
	}
	return d.awaitReady(ctx)
}

func (d *daemon) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		stayDown := time.Second
		if process, err := d.start(ctx); err == nil {
			stayDown = d.attend(ctx, process)
		} else if ctx.Err() == nil {
			d.journal.count("Starts of a " + d.kind + " that failed, and were repeated")
		}
		_ = pause(ctx, stayDown) // The loop looks at ctx.
	}
}

// attend returns once the process has ended, with how long to wait for the next.
func (d *daemon) attend(ctx context.Context, process *sandbox.Process) (stayDown time.Duration) {
	defer process.Kill()
	for {
		select {
		case d.ready <- struct{}{}:
		case stayDown = <-d.kills:
			return stayDown
		case <-ctx.Done():
			return 0
		case <-process.Done():
			if d.kind == spokeKind && strings.Contains(process.Output(), "leader election lost") {
				d.journal.count("Exits of a spoke that lost its Lease")
			} else {
				d.journal.violate("%s exited by itself", d.name)
			}
			return time.Second
		}
	}
}

func (d *daemon) lease(ctx context.Context) (coordinationv1.LeaseSpec, error) {
	var lease coordinationv1.Lease
	err := d.home.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.HubNamespace, Name: "runhub-" + d.kind}, &lease)
	return lease.Spec, err
}

// checkLogs finds the panics that a controller recovered from, or that ended a start.
func (t *trial) checkLogs() error {
	logs := os.DirFS(filepath.Join(t.Dir, "logs"))
	files, err := fs.ReadDir(logs, ".")
	if err != nil {
		return err
	}
	ours, crash := regexp.MustCompile(`^(hub|.*-spoke)\.log`), regexp.MustCompile(`panic|fatal error`)
	for _, file := range files {
		if !ours.MatchString(file.Name()) {
			continue
		}
		content, err := fs.ReadFile(logs, file.Name())
		if err != nil {
			return err
		}
		if crash.Match(content) {
			t.journal.violate("%s shows a crash", file.Name())
		}
	}
	if err := sandbox.Alarms(t.Dir); err != nil {
		t.journal.violate("%v", err)
	}
	return nil
}

// awaitLeaders waits until every Lease has been taken after a time.
func (t *trial) awaitLeaders(ctx context.Context, after time.Time) error {
	for _, d := range t.daemons() {
		if err := persist(ctx, func(ctx context.Context) error {
			lease, err := d.lease(ctx)
			if taken := lease.AcquireTime; err == nil && (taken == nil || !taken.After(after)) {
				return errors.New("no new process holds it")
			}
			return err
		}); err != nil {
			return fmt.Errorf("waiting for the Lease of %s: %w", d.name, err)
		}
	}
	return nil
}
