package present

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kubectl"
	"runhub.dev/runhub/internal/model"
)

// Description is one run's page in a terminal.
type Description struct {
	Run *v1alpha1.MLRun
	// Warnings say why the run may be stale.
	Warnings []string
	// Contexts has, by attempt number, a context of the user's that reaches a stray copy.
	Contexts map[int32]string
	Now      time.Time
	// SeenUntil says up to when the hub has seen each cluster.
	SeenUntil model.SeenUntil

	text strings.Builder
}

// Print writes the description, with what needs attention first.
func (d *Description) Print(to io.Writer) error {
	d.summary()
	d.problems()
	d.timeline()
	for i := range d.Run.Status.Attempts {
		d.attempt(&d.Run.Status.Attempts[i])
	}
	if links := d.Run.Status.Links; links != (v1alpha1.Links{}) {
		d.heading("Links")
		d.field("  JobSet", links.JobSet)
		d.field("  Diagnostics", links.Diagnostics)
	}
	_, err := io.WriteString(to, d.text.String())
	return err
}

func (d *Description) heading(text string) { fmt.Fprintf(&d.text, "\n%s\n", Plain(text)) }

// field prints a name and its value, unless the value is empty.
func (d *Description) field(name, value string) {
	if value != "" {
		fmt.Fprintf(&d.text, "%-17s %s\n", Plain(name)+":", Plain(value))
	}
}

func (d *Description) summary() {
	run, status := d.Run, &d.Run.Status
	phase := cmp.Or(string(status.Phase), "Not recorded yet")
	if status.Reason != "" {
		phase += " (" + string(status.Reason) + ")"
	}
	if status.EndedAt != nil {
		phase += ", " + Age(status.EndedAt.Time, d.Now) + " ago"
	}
	var pods []string
	for _, set := range status.PodSets {
		pods = append(pods, fmt.Sprintf("%d x %s", set.Pods, set.Name))
	}
	d.field("Name", run.Name)
	d.field("Namespace", run.Namespace)
	d.field("Source", fmt.Sprintf("%s %s, submitted %s ago", run.Spec.Source.Kind, run.Spec.Source.Name, Age(run.Spec.Source.CreatedAt.Time, d.Now)))
	if run.FromReport() {
		d.field("Note", "No hub saw this job. Its run is from a spoke's report, and begins with its first copy.")
	}
	d.field("User", status.User)
	d.field("Phase", phase)
	d.field("Why", status.Message)
	d.field("Cluster", Where(run))
	d.field("Queue", status.Queue)
	d.field("Pods", strings.Join(pods, ", "))
	d.field("Accelerators", AcceleratorText(run, status.Canonical()))
	if status.Totals.Evictions > 0 {
		d.field("Evictions", strconv.Itoa(int(status.Totals.Evictions)))
	}
	for _, detail := range Efficiency(run, d.Now, d.SeenUntil) {
		d.field(detail.Name, detail.Value)
	}
	d.field("Labels", labels.Set(status.Labels).String())
	d.field("Namespace labels", labels.Set(status.NamespaceLabels).String())
	d.field("Run ID", status.RunID)
	for _, warning := range d.Warnings {
		d.field("Warning", warning)
	}
}

// Problem is a condition that asks for a person's attention.
type Problem struct {
	Title, Text string
	// Command, if set, is a shell command that fixes the problem.
	Command string
}

// Problems returns a run's strays, and then its other troubles. contexts is as in Description.
func Problems(run *v1alpha1.MLRun, contexts map[int32]string) (problems []Problem) {
	for i := range run.Status.Attempts {
		if a := &run.Status.Attempts[i]; a.Stray {
			problems = append(problems, Problem{
				Title: "Stray copy",
				Text: fmt.Sprintf("Attempt %d still runs on %s and holds %s, although nobody waits for it. Unless Kueue is about to reconnect and take its result, remove it.",
					a.Number, a.Place(), cmp.Or(AcceleratorText(run, a), "its CPUs, but no accelerators")),
				Command: kubectl.RemoveCopy(run, a, contexts[a.Number]),
			})
		}
	}
	for _, condition := range run.Status.Conditions {
		holds := condition.Status == metav1.ConditionTrue
		switch condition.Type {
		case v1alpha1.ConditionFinished, v1alpha1.ConditionStrayCopy, v1alpha1.ConditionDeactivatedByKueue:
			// DeactivatedByKueue repeats the run's message.
		case v1alpha1.ConditionExported:
			if !holds && condition.Reason != v1alpha1.ExportPending {
				problems = append(problems, Problem{Title: "Not exported", Text: condition.Reason + ": " + condition.Message})
			}
		default:
			if holds {
				problems = append(problems, Problem{Title: condition.Type, Text: condition.Reason + ": " + condition.Message})
			}
		}
	}
	return problems
}

func (d *Description) problems() {
	for _, problem := range Problems(d.Run, d.Contexts) {
		d.heading(problem.Title)
		fmt.Fprintf(&d.text, "  %s\n", Plain(problem.Text))
		if problem.Command != "" {
			fmt.Fprintf(&d.text, "    %s\n", Plain(problem.Command))
		}
	}
}

func (d *Description) timeline() {
	d.heading("Timeline")
	table := NewTable(&d.text, "TIME (UTC)", "AFTER", "ATTEMPT", "CLUSTER", "EVENT")
	table.indent = "  "
	for _, moment := range Timeline(d.Run) {
		attempt := ""
		if moment.Attempt > 0 {
			attempt = strconv.Itoa(int(moment.Attempt))
		}
		table.Row(moment.At.UTC().Format(time.DateTime), Age(d.Run.Spec.Source.CreatedAt.Time, moment.At), attempt, moment.Cluster, moment.What)
	}
	_ = table.Flush() // Writing to memory cannot fail.
}

// Detail is one named fact.
type Detail struct{ Name, Value string }

// Details returns what is known of an attempt, beyond its times.
func Details(run *v1alpha1.MLRun, a *v1alpha1.Attempt) []Detail {
	count := func(n int32) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(int(n))
	}
	var lastCause, lastHint string
	for i := range a.Interruptions {
		lastCause, lastHint = InterruptionText(&a.Interruptions[i]), a.Interruptions[i].Hint
	}
	given := model.Given(&run.Status, a)
	details := []Detail{
		{"Cluster", IdentityText(a.Identity)},
		{"Evidence", string(a.Evidence)},
		{"Run ID", a.RunID},
		{"Accelerators", AcceleratorText(run, a)},
		{"CPU", requestText(given, corev1.ResourceCPU)},
		{"Memory", requestText(given, corev1.ResourceMemory)},
		{"Flavors", flavorText(given)},
		{"Restarts", count(a.Restarts)},
		{"Result", joined(": ", string(a.Result.Phase), string(a.Result.Reason), a.Result.Message)},
		{"Last stop", lastCause},
		{"Hint", lastHint},
		{"First failure", failureText(a.FirstFailure)},
		{"Placement", strings.Join(a.Placement.Domains, ", ")},
		{"Pod problem", joined(": ", string(a.Placement.Problem), a.Placement.Message)},
		{"Repairs", count(a.Placement.Repairs)},
		{"Export", joined(", ", string(a.Export.State), string(a.Export.Outcome), joined("/", a.Export.Project, a.Export.Region, a.Export.ID))},
		{"Export problem", joined(": ", a.Export.Reason, a.Export.Message)},
	}
	return slices.DeleteFunc(details, func(d Detail) bool { return d.Value == "" })
}

func failureText(failure v1alpha1.PodFailure) string {
	if failure.Container == "" {
		return joined(": ", failure.Pod, failure.Reason)
	}
	return joined(": ", fmt.Sprintf("%s, container %s, exit code %d", failure.Pod, failure.Container, failure.ExitCode), failure.Reason)
}

func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func (d *Description) attempt(a *v1alpha1.Attempt) {
	title := fmt.Sprintf("Attempt %d on %s: %s", a.Number, a.Place(), cmp.Or(EndText(d.Run, a), string(a.State), "Open"))
	if a.Number == d.Run.Status.CanonicalAttempt && len(d.Run.Status.Attempts) > 1 {
		title += " (stands for the run)"
	}
	d.heading(title)
	for _, detail := range Details(d.Run, a) {
		d.field("  "+detail.Name, detail.Value)
	}
	if a.Number == d.Run.Status.CanonicalAttempt {
		d.field("  Logs", fmt.Sprintf("runhub logs %s -n %s", d.Run.Name, d.Run.Namespace))
	} else {
		d.field("  Logs", fmt.Sprintf("runhub logs %s -n %s --attempt %d", d.Run.Name, d.Run.Namespace, a.Number))
	}
}
