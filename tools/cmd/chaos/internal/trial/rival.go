package trial

import (
	"context"
	"errors"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/emulator"
)

// playRival does what the producer in a copy's pods would, if the plan gives it one.
func (t *trial) playRival(ctx context.Context, js startedCopy) {
	i := slices.IndexFunc(t.plan.Jobs, func(job plan.Job) bool { return job.Name == js.Name })
	if i < 0 || t.plan.Jobs[i].Rival == nil {
		return
	}
	if err := t.runRival(ctx, js, *t.plan.Jobs[i].Rival); err != nil && ctx.Err() == nil {
		t.journal.violate("the rival of %s failed: %v", js.Name, err)
	}
}

func (t *trial) runRival(ctx context.Context, js startedCopy, rival plan.Rival) error {
	over := func() bool { return t.witness.copyOf(js.UID).Over() }
	if err := pause(ctx, rival.Delay); err != nil || over() {
		return err
	}
	id := t.witness.copyOf(js.UID).Identity
	process, err := emulator.Rival{
		Endpoint: t.cloud.Endpoint(), Producer: rival.Producer, Project: id.Project, Location: id.Location, Cluster: id.Name,
	}.Start(ctx, js)
	if errors.Is(err, emulator.ErrRunExists) {
		return nil // That SDK gives up if the hub was first.
	} else if err != nil {
		return err
	}
	t.witness.noteRival(js.UID, process.RunID())
	if err := until(ctx, over); err != nil {
		return err
	}
	switch result := t.witness.copyOf(js.UID).Result; {
	case rival.Killed:
		return nil
	case result == v1alpha1.PhaseSucceeded:
		return process.Exit(ctx, emulator.ExitClean)
	case result == v1alpha1.PhaseFailed:
		return process.Exit(ctx, emulator.ExitException)
	}
	return process.Exit(ctx, emulator.ExitSIGTERM)
}
