package trial

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/sandbox"
)

// daemon keeps the hub or a spoke running, as systemd or a kubelet would.
type daemon struct {
	plan.Target
	journal *journal
	start   func(context.Context) (*sandbox.Process, error)
	// kills carries orders to kill it, each with how long it is to stay down.
	kills chan time.Duration
}

func (t *trial) newDaemons(hubEnv ...string) map[plan.Target]*daemon {
	daemons := map[plan.Target]*daemon{}
	add := func(part plan.Part, on *sandbox.Cluster, start func(context.Context) (*sandbox.Process, error)) {
		target := plan.Target{Part: part, Cluster: on.Name}
		daemons[target] = &daemon{target, t.journal, start, make(chan time.Duration)}
	}
	add(plan.Hub, t.fleet.Manager, func(ctx context.Context) (*sandbox.Process, error) {
		hub, err := t.fleet.StartHub(ctx, sandbox.HubOptions{Binary: filepath.Join(t.Bin, "runhub"), Config: fmt.Sprintf(hubConfig, t.cloud.Endpoint()), Env: hubEnv})
		if err != nil {
			return nil, err
		}
		return hub.Process, nil
	})
	for _, worker := range t.fleet.Workers {
		add(plan.Spoke, worker, func(ctx context.Context) (*sandbox.Process, error) {
			spoke, err := worker.StartSpoke(ctx, filepath.Join(t.Bin, "runhub-spoke"))
			if err != nil {
				return nil, err
			}
			return spoke.Process, nil
		})
	}
	return daemons
}

// kill waits for a process that is ready, and has that killed.
func (d *daemon) kill(ctx context.Context, stayDown time.Duration) error {
	select {
	case d.kills <- stayDown:
		return nil
	case <-time.After(patience):
		return fmt.Errorf("the %s does not start", d.Target)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *daemon) supervise(ctx context.Context) {
	for ctx.Err() == nil {
		stayDown := time.Second
		if process, err := d.start(ctx); err == nil {
			stayDown = d.attend(ctx, process)
		} else if ctx.Err() == nil {
			d.journal.count("Starts of a " + string(d.Part) + " that failed, and were repeated")
		}
		_ = pause(ctx, stayDown) // The loop looks at ctx.
	}
}

// attend returns once the process has ended, with how long to wait for the next.
func (d *daemon) attend(ctx context.Context, process *sandbox.Process) (stayDown time.Duration) {
	defer d.journal.beginLife(d.Target)()
	defer process.Kill()
	select {
	case stayDown = <-d.kills:
		return stayDown
	case <-ctx.Done():
	case <-process.Done():
		if d.Part == plan.Spoke && strings.Contains(process.Output(), "leader election lost") {
			d.journal.count("Exits of a spoke that lost its Lease")
		} else {
			d.journal.violate("the %s exited by itself", d.Target)
		}
	}
	return time.Second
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

// awaitLeaders waits until each daemon holds a Lease that it took after a time.
func (t *trial) awaitLeaders(ctx context.Context, after time.Time) error {
	for target := range t.daemons {
		if err := persist(ctx, func(ctx context.Context) error {
			var lease coordinationv1.Lease
			key := client.ObjectKey{Namespace: sandbox.HubNamespace, Name: "runhub-" + string(target.Part)}
			if err := t.cluster(target.Cluster).Client.Get(ctx, key, &lease); err != nil {
				return err
			}
			if taken := lease.Spec.AcquireTime; taken == nil || !taken.After(after) {
				return fmt.Errorf("no new process holds Lease %s", key)
			}
			return nil
		}); err != nil {
			return fmt.Errorf("waiting for the %s: %w", target, err)
		}
	}
	return nil
}
