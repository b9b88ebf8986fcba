package report

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/internal/inventory"
	"runhub.dev/runhub/spoke/internal/stall"
)

// refusalLifetime spaces out the reads of one job's Events.
const refusalLifetime = 30 * time.Second

// addStall adds a finding about the step at which a job is stuck, unless package placement already has
// findings about its Jobs. It returns when to look again.
func (r *reconciler) addStall(ctx context.Context, account *inventory.Account) time.Duration {
	if account.Job == nil || !account.Assessed || len(account.Findings) > 0 || !account.DeletedAt.IsZero() {
		return 0
	}
	situation := stall.Situation{Job: account.Job, Pods: account.Pods, Jobs: account.Jobs, Now: r.Clock.Now()}
	verdict := stall.Explain(situation)
	if verdict.LacksPods {
		situation.Refusal = r.refusalOf(ctx, account.Job)
		verdict = stall.Explain(situation)
		verdict.RecheckAfter = refusalLifetime
	}
	if verdict.Reason != "" {
		account.Findings = append(account.Findings, verdict.Finding)
	}
	return verdict.RecheckAfter
}

// refusalOf quotes the latest Event, since a job was resumed, in which the job's controller failed to create
// something. Controllers report that nowhere else. The result is empty if the spoke may not read Events.
func (r *reconciler) refusalOf(ctx context.Context, job *model.Job) (refusal string) {
	cached, _ := r.refusals.Get(job.UID)
	if refusal, found := cached.(string); found {
		return refusal
	}
	var events corev1.EventList
	_ = r.live.List(ctx, &events, client.InNamespace(job.Namespace), client.MatchingFields{"involvedObject.uid": string(job.UID), "type": corev1.EventTypeWarning})
	latest := job.Suspension.At.Add(-model.ClockSkew)
	for _, event := range events.Items {
		at := model.Later(event.LastTimestamp.Time, event.EventTime.Time)
		if event.Series != nil {
			at = event.Series.LastObservedTime.Time
		}
		if strings.Contains(event.Reason, "Creat") && at.After(latest) {
			latest, refusal = at, event.Reason+": "+model.Clip(event.Message, model.MaxQuote)
		}
	}
	r.refusals.Add(job.UID, refusal, refusalLifetime-time.Second)
	return refusal
}
