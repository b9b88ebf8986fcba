package notify

import (
	"context"
	"errors"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// Archive has what an MLRun has no room for. It may fail at any time, which delays no notification.
type Archive interface {
	Whole(context.Context, *v1alpha1.MLRun) (*v1alpha1.MLRun, error)
	Tails(context.Context, *v1alpha1.MLRun, *v1alpha1.Attempt) ([]spoke.Tail, error)
	Nodes(context.Context, model.Span) (usage.NodeReport, error)
}

// HistoryArchive is the hub's history as an Archive.
type HistoryArchive struct {
	Filer     *history.Filer
	SeenUntil func(*v1alpha1.MLRun) model.SeenUntil
}

// Whole returns a run with the attempts and interruptions that its MLRun has trimmed.
func (h HistoryArchive) Whole(ctx context.Context, run *v1alpha1.MLRun) (*v1alpha1.MLRun, error) {
	store, err := h.Filer.Store()
	if err != nil {
		return nil, err
	}
	for filed, err := range store.Runs(ctx, history.Query{Namespace: run.Namespace, Name: run.Name}) {
		if err != nil {
			return nil, err
		}
		run = model.Whole(filed, run, model.TimeOf(run.Status.ExplainedAt))
	}
	return run, nil
}

// Tails implements Archive.
func (h HistoryArchive) Tails(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) ([]spoke.Tail, error) {
	store, err := h.Filer.Store()
	if err != nil {
		return nil, err
	}
	return store.Tails(ctx, run.Namespace, attempt.UID)
}

// Nodes implements Archive.
func (h HistoryArchive) Nodes(ctx context.Context, window model.Span) (usage.NodeReport, error) {
	store, err := h.Filer.Store()
	if err = errors.Join(err, h.Filer.Flush(ctx)); err != nil {
		return usage.NodeReport{}, err
	}
	return history.RankNodes(ctx, store, window, window.To, func(run *v1alpha1.MLRun) *usage.Sheet { return usage.SheetOf(run, window.To, h.SeenUntil(run)) })
}
