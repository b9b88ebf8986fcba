package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/watch"
)

// checkHistory checks the database directly, and also asks each hub about the hub's database, which may be on another disk.
func (d *Doctor) checkHistory(ctx context.Context, c *chart) {
	db, err := history.OpenExisting(ctx, d.History, "")
	if err == nil {
		err = errors.Join(db.CheckWritable(ctx), db.Close())
	}
	c.note("database", judgeDatabase(d.History, err))

	namespace := d.Config.LeaderElection.Namespace
	published, err := d.Manager.CoreV1().ConfigMaps(namespace).Get(ctx, api.HubsConfigMap, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		c.note("API", finding{Failed, "No hub can publish its address, so commands see only the MLRuns.", asAdministrator("manager", managerInstallCommand(namespace, ""))})
	case err != nil:
		c.note("API", unchecked(err))
	default:
		var answers []hubAnswer
		for _, hub := range api.Sharing(api.HubsIn(published)) {
			status, err := hub.Probe(ctx)
			answers = append(answers, hubAnswer{hub.URL, status.History, err})
		}
		c.note("API", judgeHubs(answers))
	}
}

func judgeDatabase(location history.Location, err error) finding {
	fault, isFault := errors.AsType[*history.FaultError](err)
	switch {
	case err == nil:
		return ok("The hub can read and write %s.", location)
	case errors.Is(err, history.ErrAbsent):
		return finding{Warning, capitalized(sentence(err.Error())), "The hub makes it at its first start. If one has run, give its own --state-dir and --config."}
	case isFault:
		return finding{Failed, capitalized(sentence(fault.Cause())), capitalized(sentence(fault.Kind.Fix()))}
	}
	return unchecked(err)
}

type hubAnswer struct {
	url, history string
	err          error
}

// judgeHubs ignores a silent hub as long as another hub answers, since a hub that was killed stays published.
func judgeHubs(answers []hubAnswer) finding {
	var ready, silent []string
	for _, a := range answers {
		switch {
		case a.err != nil:
			silent = append(silent, fmt.Sprintf("%s (%v)", a.url, a.err))
		case a.history == api.HistoryReady || a.history == api.HistoryOpening:
			ready = append(ready, a.url)
		default:
			return finding{Failed, fmt.Sprintf("The history of the hub at %s is %s, so runs wait in its memory.", a.url, a.history),
				capitalized(sentence(history.FaultKind(a.history).Fix()))}
		}
	}
	switch {
	case ready != nil:
		return ok("Served at %s.", examples(ready))
	case silent != nil:
		return finding{Warning, fmt.Sprintf("No hub answers from here, so commands see only the MLRuns: %s.", examples(silent)),
			"Start one, and set --serve-address and server.url so that users can reach it."}
	}
	return finding{Warning, "No hub has published its address, so commands see only the MLRuns.", "Start `runhub hub`, without --serve-address=0."}
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// checkSubmitter never warns, since the policy is optional.
func (d *Doctor) checkSubmitter(ctx context.Context, catalog watch.Catalog) finding {
	for _, kind := range record.PolicyKinds() {
		if kind.Resource.GroupResource() != admissionregistrationv1.Resource("mutatingadmissionpolicybindings") || !catalog.Serves(kind.Resource) {
			continue
		}
		if bindings, err := d.Client.List(ctx, kind); err == nil && len(bindings.Items) > 0 {
			return ok("The admission policy stamps it on each new job.")
		}
		return ok("Not recorded. To record it, run: %s --record-submitter", managerInstallCommand(d.Config.LeaderElection.Namespace, ""))
	}
	return ok("Not recorded: the manager does not serve MutatingAdmissionPolicies, which are on by default from Kubernetes 1.36.")
}
