package placement

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
)

// maxMessage is the longest message that a report's schema allows.
const maxMessage = 768

// Rules are the operator's settings.
type Rules struct {
	// ReportOnly deletes nothing.
	ReportOnly bool
	// Uncounted deletes misplaced pods that have no node yet in a way that their Job does not count as a failure.
	Uncounted bool
	// SettleTime is how long a violation among bound pods must last before it is repaired, since a node
	// pool is relabeled one node at a time.
	SettleTime time.Duration
	// Namespaces, if set, are the only ones in which pods are deleted.
	Namespaces []string
	// SharedDomainKeys are the topology keys for which a Job is moved out of another Job's domain. The
	// list is empty by default, since a tenant can choose any key.
	SharedDomainKeys []string
}

// Situation is all that a decision about one Job rests on.
type Situation struct {
	Job *Job
	// Pods are the Job's own pods. Leftovers are the pods of other Jobs that have had the same name.
	Pods, Leftovers []*Pod
	Nodes           Nodes
	// RepairPolicy is the value of the JobSet's RepairAnnotation.
	RepairPolicy string
	Losses       Losses
	// Neighbour is another Job in the same domain: the earliest, if there are several.
	Neighbour *Neighbour
	// Noticed is carried over from the previous Decision about this Job.
	Noticed Noticed
	// CappedUntil is in the future if a cap allows no further repair for now.
	CappedUntil time.Time
	Now         time.Time
}

// SetPods sorts the pods that have the Job's key into its own and leftovers. The key outlives a Job,
// and labels can be copied, so only the owner's UID counts.
func (s *Situation) SetPods(pods []*Pod) {
	s.Pods = filter(pods, func(p *Pod) bool { return p.JobUID == s.Job.UID })
	s.Leftovers = filter(pods, func(p *Pod) bool { return p.JobUID != s.Job.UID })
}

// Neighbour is a Job that shares a domain.
type Neighbour struct {
	*Job
	// Earlier is true if the neighbor was in the domain before the Job that is being judged.
	Earlier bool
}

// Noticed has the time at which each lasting condition was first seen. The keys are pod UIDs, and
// words for conditions of the whole Job.
type Noticed map[string]time.Time

// Decision is what to report and do about one Job.
type Decision struct {
	Verdict  Verdict
	Findings []Finding
	// Repair is nil unless pods are to be deleted now.
	Repair *Repair
	// Noticed is for the next Situation.
	Noticed Noticed
	// RecheckAfter, if positive, is when time alone may change the decision.
	RecheckAfter time.Duration
}

// Finding is a problem with a Job. A tentative finding has not lasted long enough to be reported, but
// keeps the same problem on the report if it is there already.
type Finding struct {
	v1alpha1.Problem
	Tentative bool
}

// Repair is one pass of pod deletions. The Job sees the Counted pods as failed, but not the Uncounted
// pods. A leader is deleted last.
type Repair struct {
	Kind               v1alpha1.RepairKind
	Uncounted, Counted []*Pod
}

// Pods returns all that the repair deletes. A nil repair has none.
func (r *Repair) Pods() []*Pod {
	if r == nil {
		return nil
	}
	return slices.Concat(r.Uncounted, r.Counted)
}

// Begun reports whether the repair finishes an interrupted one, and so does not count as a new repair.
// UntrackedAnnotation alone proves nothing, since a pod template can carry it, so the Job's finalizer must be gone too.
func (r *Repair) Begun() bool {
	return slices.ContainsFunc(r.Uncounted, func(p *Pod) bool { return p.Untracked && !p.Tracked })
}

// deliberation is the working state of one call to Decide.
type deliberation struct {
	Situation
	rules Rules
	Decision
}

// Decide judges one Job, explains what is wrong with it, and chooses at most one repair.
func Decide(rules Rules, s Situation) Decision {
	if !s.Job.Running {
		return Decision{}
	}
	d := &deliberation{Situation: s, rules: rules}
	d.Verdict = Judge(s.Job, s.Pods, s.Nodes)
	d.considerSharedDomain()
	d.considerOffenders()
	d.explain()
	return d.Decision
}

// considerSharedDomain proposes to delete all the pods of the later of two Jobs in one domain. If only
// the leader were deleted, its followers would stay, and draw the next leader into the same domain.
func (d *deliberation) considerSharedDomain() {
	if d.Neighbour == nil || d.Verdict.Domain.Value == "" {
		return
	}
	other := "a Job of another namespace"
	if d.Neighbour.Namespace == d.Job.Namespace {
		other = "Job " + d.Neighbour.Name
	}
	what := fmt.Sprintf("It shares %s with %s", d.domainText(), other)
	settled := d.lasted("shared/"+string(d.Neighbour.UID), d.rules.SettleTime)
	switch {
	case !d.Neighbour.Earlier:
		d.find(v1alpha1.DomainShared, !settled, "%s, which came later.", what)
	case !slices.Contains(d.rules.SharedDomainKeys, d.Verdict.Domain.Key):
		d.find(v1alpha1.DomainShared, !settled, "%s, which came first. Restart this Job, or have the spoke do so: add the key to its --shared-domain-keys.", what)
	case !slices.ContainsFunc(d.Pods, func(p *Pod) bool { return p.Leader && p.Live() }):
		// JobSet would refuse to replace the followers.
		d.find(v1alpha1.DomainShared, !settled, "%s, which came first. It is not moved while it has no leader.", what)
	default:
		whole := filter(d.Pods, (*Pod).Live)
		slices.SortStableFunc(whole, func(a, b *Pod) int { return cmp.Compare(rank(a), rank(b)) })
		d.propose(v1alpha1.RepairSharedDomain, whole, settled, v1alpha1.DomainShared, what+", which came first")
	}
}

func rank(p *Pod) int {
	if p.Leader {
		return 1
	}
	return 0
}

func (d *deliberation) considerOffenders() {
	unbound, settling := d.Verdict.Unbound, d.Verdict.Bound
	if !d.rules.Uncounted {
		unbound, settling = nil, slices.Concat(unbound, settling)
	}
	what := "Followers are outside " + d.domainText() + ", where their leader is"
	if d.Verdict.Leader == nil {
		what = "Followers wait for the domain of a leader that is gone"
	}
	if len(unbound) > 0 {
		d.propose(v1alpha1.RepairUnbound, unbound, true, v1alpha1.PodsMisplaced, what)
	}
	if len(settling) == 0 {
		return
	}
	// All go in one batch, since each batch costs the Job a replacement delay.
	settled, kind := true, v1alpha1.RepairUnbound
	for _, pod := range settling {
		settled = d.lasted(string(pod.UID), d.rules.SettleTime) && settled
		if pod.Bound() {
			kind = v1alpha1.RepairBound
		}
	}
	d.propose(kind, settling, settled, v1alpha1.PodsMisplaced, what)
}

// propose makes a repair the decision if nothing stands in its way, and reports it either way.
func (d *deliberation) propose(kind v1alpha1.RepairKind, pods []*Pod, settled bool, reason v1alpha1.ProblemReason, what string) {
	repair := &Repair{Kind: kind}
	for _, pod := range pods {
		// A podFailurePolicy sees even an untracked pod, if somebody has marked it as disrupted.
		if d.rules.Uncounted && !pod.Bound() && (!pod.Disrupted || len(d.Job.FailureRules) == 0) {
			repair.Uncounted = append(repair.Uncounted, pod)
		} else {
			repair.Counted = append(repair.Counted, pod)
		}
	}
	if obstacle := d.obstacleTo(repair); obstacle != "" {
		d.find(v1alpha1.RepairWithheld, !settled, "%s. %s", what, obstacle)
		return
	}
	delayed := len(repair.Counted) > 0 && d.missingPods() && !d.reached(d.Losses.replacedAt())
	now := settled && !delayed && d.Repair == nil
	if now {
		d.Repair = repair
	}
	// The finding stays tentative until the repair is delayed or overdue, so that a prompt repair reports no problem.
	overdue := d.lasted("unrepaired/"+string(kind), d.rules.SettleTime+patience)
	d.find(reason, !settled || !delayed && !overdue, "%s. The spoke will delete the pods, once the Job has replaced any that it lost earlier.", what)
}

// obstacleTo says why a repair may not be made, and how to allow it. The result is empty if the repair is allowed.
func (d *deliberation) obstacleTo(repair *Repair) string {
	switch {
	case d.rules.ReportOnly:
		return "The spoke runs with --repair=report. Delete the pods yourself, or ask for --repair=safe."
	case d.rules.Namespaces != nil && !slices.Contains(d.rules.Namespaces, d.Job.Namespace):
		return "This namespace is not in the spoke's --repair-namespaces. Delete the pods yourself, or ask for it to be added."
	case d.RepairPolicy == v1alpha1.RepairReport:
		return fmt.Sprintf("The JobSet has the annotation %s: report. Remove that to allow a repair.", v1alpha1.RepairAnnotation)
	case d.RepairPolicy != "" && d.RepairPolicy != v1alpha1.RepairAlways:
		return fmt.Sprintf("The JobSet's annotation %s is %q. Set it to always or report, or remove it.", v1alpha1.RepairAnnotation, model.Clip(d.RepairPolicy, 40))
	}
	if why := danger(d.Job, d.Pods, repair.Counted); why != "" && d.RepairPolicy != v1alpha1.RepairAlways {
		return fmt.Sprintf("Deleting the pods could fail the Job: %s. Submit it with restartPolicy: Never and, as the first rule, "+
			"podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}; or accept the risk with the JobSet annotation %s: always.",
			why, v1alpha1.RepairAnnotation)
	}
	if !repair.Begun() && !d.reached(d.CappedUntil) {
		return "The spoke has reached its cap on repairs, and will try again later. Look for what keeps moving the pods."
	}
	return ""
}

// missingPods reports whether the Job has fewer live pods than it wants.
func (d *deliberation) missingPods() bool {
	// A pod that has just succeeded is not in the Job's status yet.
	accounted := filter(d.Pods, func(p *Pod) bool { return p.Live() || p.Tracked && p.Phase == corev1.PodSucceeded })
	return len(accounted) < int(d.Job.WantedPods)
}

func (d *deliberation) domainText() string {
	return model.Clip(d.Verdict.Domain.Key, maxQuote/2) + "=" + d.Verdict.Domain.Value
}

func (d *deliberation) find(reason v1alpha1.ProblemReason, tentative bool, format string, args ...any) {
	finding := Finding{v1alpha1.Problem{Job: d.Job.Name, Reason: reason, Message: model.Clip(fmt.Sprintf(format, args...), maxMessage)}, tentative}
	if i := slices.IndexFunc(d.Findings, func(f Finding) bool { return f.Reason == reason }); i < 0 {
		d.Findings = append(d.Findings, finding)
	} else if d.Findings[i].Tentative && !tentative {
		d.Findings[i] = finding
	}
}

// lasted notes that a condition holds, and reports whether it has for that long.
func (d *deliberation) lasted(condition string, long time.Duration) bool {
	since, known := d.Situation.Noticed[condition]
	if !known {
		since = d.Now
	}
	if d.Decision.Noticed == nil {
		d.Decision.Noticed = Noticed{}
	}
	d.Decision.Noticed[condition] = since
	return d.reached(since.Add(long))
}

// reached reports whether it is that time yet, and otherwise asks for a recheck then.
func (d *deliberation) reached(at time.Time) bool {
	wait := at.Sub(d.Now)
	if wait > 0 && (d.RecheckAfter == 0 || wait < d.RecheckAfter) {
		d.RecheckAfter = wait
	}
	return wait <= 0
}
