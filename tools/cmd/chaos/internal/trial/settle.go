package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
)

const (
	// settleTimeout allows for the two minutes in which export looks for the run of an ended attempt.
	settleTimeout = 3*time.Minute + 30*time.Second
	judgeInterval = 5 * time.Second
	// quietFor is as long as the hub's longest wait for evidence.
	quietFor = 30 * time.Second
)

// settle waits for a clean verdict, checks that writes have ceased, and prints the summary.
func (t *trial) settle(ctx context.Context) error {
	t.journal.say("The fleet is at rest; waiting for the record to settle")
	settled, err := t.awaitCleanVerdict(ctx)
	if settled {
		err = t.checkQuiet(ctx)
	}
	if err := errors.Join(err, t.checkLogs()); err != nil {
		return err
	}
	evidence, err := t.gather(ctx)
	if err != nil {
		return err
	}
	v := verdict.Judge(evidence)
	t.journal.addTo(&v)
	v.Violations = append(v.Violations, t.cloud.Violations()...)
	if v.Dispatched < t.plan.MinDispatched() {
		v.Violations = append(v.Violations, fmt.Sprintf("only %d JobSets ran, and the trial needs %d", v.Dispatched, t.plan.MinDispatched()))
	}
	fmt.Fprintln(t.Out)
	v.Print(t.Out)
	if len(v.Violations) > 0 {
		err = errors.New("the trial failed")
	}
	return errors.Join(err, t.keep(evidence))
}

// awaitCleanVerdict gives up without an error, since the last verdict says what is wrong.
func (t *trial) awaitCleanVerdict(ctx context.Context) (settled bool, err error) {
	for start := time.Now(); time.Since(start) < settleTimeout; {
		if err := pause(ctx, judgeInterval); err != nil {
			return false, err
		}
		evidence, err := t.gather(ctx)
		if err != nil {
			return false, err
		}
		if len(verdict.Judge(evidence).Violations) == 0 {
			t.journal.say("Settled after %s", time.Since(start).Round(time.Second))
			return true, nil
		}
	}
	t.journal.violate("the record did not settle in %s", settleTimeout)
	return false, nil
}

// checkQuiet expects no write at rest, nor from new processes of every daemon.
func (t *trial) checkQuiet(ctx context.Context) error {
	before, err := t.versions(ctx)
	if err != nil {
		return err
	}
	if err := pause(ctx, quietFor); err != nil {
		return err
	}
	t.journal.say("Restarting the hub and the spokes, which must write nothing")
	killedAt := time.Now()
	for _, d := range t.daemons() {
		if err := d.kill(ctx, 0); err != nil {
			return err
		}
	}
	if err := t.awaitLeaders(ctx, killedAt); err != nil {
		return err
	}
	if err := pause(ctx, quietFor); err != nil {
		return err
	}
	after, err := t.versions(ctx)
	for name, version := range after {
		if before[name] != version {
			t.journal.violate("%s was written at rest", name)
		}
	}
	return err
}

// versions returns a value, for each thing that is judged, which any write changes.
func (t *trial) versions(ctx context.Context) (map[string]string, error) {
	evidence, err := t.gather(ctx)
	versions := map[string]string{}
	for _, run := range evidence.Runs {
		versions["MLRun "+run.Name] = run.ResourceVersion
	}
	for _, report := range evidence.Reports {
		versions["JobSetReport "+report.Name] = report.ResourceVersion
	}
	for i, request := range t.cloud.Requests() {
		if !request.Rival && request.Method != http.MethodGet {
			versions["cloud run "+request.RunID] = strconv.Itoa(i)
		}
	}
	return versions, err
}

func (t *trial) gather(ctx context.Context) (e verdict.Evidence, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		var runs v1alpha1.MLRunList
		errs := []error{t.fleet.Manager.Client.List(ctx, &runs)}
		filed, tails, err := t.filed()
		e, errs = verdict.Evidence{Runs: runs.Items, Filed: filed, Tails: tails, CloudRuns: t.cloud.Runs()}, append(errs, err)
		for _, worker := range t.fleet.Workers {
			var reports spokeapi.JobSetReportList
			errs = append(errs, worker.Client.List(ctx, &reports))
			e.Reports = append(e.Reports, reports.Items...)
		}
		return errors.Join(errs...)
	})
	e.Sources, e.Copies = t.witness.all()
	e.Injections = t.witness.injected()
	return e, err
}

// keep saves the evidence, since the clusters' data goes with the sandbox.
func (t *trial) keep(evidence verdict.Evidence) error {
	content, err := json.MarshalIndent(evidence, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(t.Dir, "evidence.json"), content, 0o600)
}
