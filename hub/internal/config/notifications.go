package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/internal/kinds"
)

// Format is that of a destination's messages.
type Format string

// The formats.
const (
	Slack       Format = "Slack"
	CloudEvents Format = "CloudEvents"
)

// EventType is something that a destination can be told of.
type EventType string

// The types of event.
const (
	Started     EventType = "Started"
	Interrupted EventType = "Interrupted"
	Failed      EventType = "Failed"
	Succeeded   EventType = "Succeeded"
	Cancelled   EventType = "Cancelled"
	Stray       EventType = "Stray"
	Stuck       EventType = "Stuck"
	SuspectNode EventType = "SuspectNode"
)

// EventTypes returns all event types.
func EventTypes() []EventType {
	return []EventType{Started, Interrupted, Failed, Succeeded, Cancelled, Stray, Stuck, SuspectNode}
}

const (
	maxDestinations, maxLogLines = 64, 200
	// AnyNamespace in OptInNamespaces matches every namespace.
	AnyNamespace = "*"
)

// Destination receives notifications.
type Destination struct {
	// Name identifies the destination in a job's `runhub.dev/notify` annotation.
	Name string `json:"name"`
	// Format is `Slack` or `CloudEvents`.
	Format Format `json:"format"`
	// URLFile has an HTTPS URL, or an HTTP one on loopback. It is read before each delivery.
	URLFile string `json:"urlFile"`
	// SecretFile signs CloudEvents. It has `whsec_` and 32 random bytes in base64, or two such lines during a change.
	SecretFile string `json:"secretFile,omitempty"`
	// Events are the event types to send.
	Events []EventType `json:"events"`
	// Namespaces selects runs by namespace. A run has to meet every selector that is set.
	Namespaces []string `json:"namespaces,omitempty"`
	// Selector selects by the job's labels.
	Selector string `json:"selector,omitempty"`
	// Kinds selects by kind.
	Kinds kinds.Names `json:"kinds,omitempty"`
	// Clusters selects by worker.
	Clusters []string `json:"clusters,omitempty"`
	// OptInNamespaces are the namespaces whose jobs may ask for this destination, or `*`. If no selector is set, the
	// destination gets only jobs that ask.
	OptInNamespaces []string `json:"optInNamespaces,omitempty"`
	// StuckAfter is how long a run may wait before it is stuck. The default is 30m.
	StuckAfter Duration `json:"stuckAfter,omitzero"`
	// LogLines is how many of a failed container's last lines a message has, up to 200.
	LogLines int `json:"logLines,omitempty"`
}

func validateNotifications(all []Destination, r *report) {
	if len(all) > maxDestinations {
		r.add("notifications", fmt.Sprintf("has %d destinations; keep %d at most", len(all), maxDestinations))
		return
	}
	for i := range all {
		d, key := &all[i], fmt.Sprintf("notifications[%d]", i)
		if len(validation.IsDNS1123Label(d.Name)) > 0 {
			r.add(key+".name", fmt.Sprintf("is %.80q; use lower-case letters, digits and dashes", d.Name))
		} else if first := slices.IndexFunc(all, func(other Destination) bool { return other.Name == d.Name }); first < i {
			r.add(key+".name", fmt.Sprintf("%q is also the name of notifications[%d]; give each its own", d.Name, first))
		}
		validateDelivery(d, key, r)
		validateSelection(d, key, r)
	}
}

func validateDelivery(d *Destination, key string, r *report) {
	switch {
	case d.Format != Slack && d.Format != CloudEvents:
		r.add(key+".format", fmt.Sprintf("is %.80q; set it to Slack or CloudEvents", d.Format))
	case d.Format == CloudEvents && d.SecretFile == "":
		r.add(key+".secretFile", "is missing; CloudEvents are signed, so name a file that has whsec_ and the output of `openssl rand -base64 32`")
	case d.Format == Slack && d.SecretFile != "":
		r.add(key+".secretFile", "is of no use to Slack, whose URL is the secret; leave it out")
	case strings.HasPrefix(d.SecretFile, "whsec_"):
		r.add(key+".secretFile", "is a secret; put that into a file, and name the file here")
	}
	if d.URLFile == "" || strings.Contains(d.URLFile, "://") {
		r.add(key+".urlFile", "has to name a file; put the receiver's URL into one, since that can be a secret")
	}
	if d.LogLines < 0 || d.LogLines > maxLogLines {
		r.add(key+".logLines", fmt.Sprintf("is %d; set it to a number up to %d", d.LogLines, maxLogLines))
	}
}

func validateSelection(d *Destination, key string, r *report) {
	if len(d.Events) == 0 || slices.ContainsFunc(d.Events, func(e EventType) bool { return !slices.Contains(EventTypes(), e) }) {
		r.add(key+".events", fmt.Sprintf("is %.200s; list some of %v, between commas", fmt.Sprint(d.Events), EventTypes()))
	}
	for field, names := range map[string][]string{"namespaces": d.Namespaces, "optInNamespaces": d.OptInNamespaces} {
		for j, name := range names {
			if name != AnyNamespace || field == "namespaces" {
				validateNamespace(name, fmt.Sprintf("%s.%s[%d]", key, field, j), r)
			}
		}
	}
	if _, err := labels.Parse(d.Selector); err != nil {
		r.add(key+".selector", "is not a label selector; write one such as team=vision,stage!=test")
	}
	for j, name := range d.Kinds {
		if !strings.Contains(name, ".") && !slices.ContainsFunc(append(kinds.All(), kinds.For(schema.GroupKind{Kind: "Pod"}), kinds.For(kinds.WorkloadKind())), func(k kinds.Kind) bool { return kinds.IsCalled(k.GroupKind(), name) }) {
			r.add(fmt.Sprintf("%s.kinds[%d]", key, j), fmt.Sprintf("%.80q is no kind that runhub knows; check its spelling, or write it with its group, as in StatefulSet.apps", name))
		}
	}
	if d.StuckAfter.Duration != 0 {
		atLeast(d.StuckAfter, time.Second, key+".stuckAfter", r)
	}
}
