package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

const (
	// A message tells of maxDetailed events in full. More are summed up in maxLines, with maxNames examples each.
	maxDetailed, maxLines, maxNames = 3, 10, 3
	maxLogLine                      = 300
)

// inert returns users' text as code, in which Slack finds no mention and no link. A space of no width also
// hides an @ and an address from the other programs that take this format.
func inert(text string) string {
	return "`" + defuse(cmp.Or(text, "-")) + "`"
}

func defuse(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.").Replace(present.Plain(text))
}

func slackLink(address, title string) string {
	if address == "" {
		return ""
	}
	return " <" + strings.ReplaceAll(address, "&", "&amp;") + "|" + title + ">"
}

// slackBody makes one message of several.
func slackBody(messages []message, hubURL string) ([]byte, error) {
	var parts []string
	if len(messages) > maxDetailed {
		parts = []string{slackDigest(messages, hubURL)}
	} else {
		for i := range messages {
			parts = append(parts, slackDetail(&messages[i]))
		}
	}
	return json.Marshal(struct {
		Text        string `json:"text"`
		Parse       string `json:"parse"`
		UnfurlLinks bool   `json:"unfurl_links"`
	}{Text: strings.Join(parts, "\n\n"), Parse: "none"})
}

func (m *message) slackName() string {
	if m.Run != nil {
		return inert(m.Run.Namespace + "/" + m.Run.Job)
	}
	return inert(cmp.Or(m.subject(), "runhub"))
}

func slackDetail(m *message) string {
	text := fmt.Sprintf("*%s*: %s", m.Event, m.slackName())
	if m.Run != nil && m.Run.User != "" {
		text += " of " + inert(m.Run.User)
	}
	text += slackLink(m.URL, "Open its page") + "\n" + inert(m.Summary) + lostText("\nTime lost: ", m.TimeLost)
	if m.LogLines != nil {
		lines := make([]string, len(m.LogLines))
		for i, line := range m.LogLines {
			lines[i] = defuse(model.Clip(line, maxLogLine))
		}
		text += "\n```\n" + strings.Join(lines, "\n") + "\n```"
	}
	return text
}

func lostText(lead string, lost *timeLost) string {
	if lost == nil || lost.Seconds == 0 {
		return ""
	}
	text := lead + (time.Duration(lost.Seconds) * time.Second).String()
	if lost.AcceleratorHours > 0 {
		text += fmt.Sprintf(", or %.2f accelerator-hours", lost.AcceleratorHours)
	}
	return text
}

// slackDigest has a line for each type of event, namespace and cause, the commonest first.
func slackDigest(messages []message, hubURL string) string {
	type key struct {
		event     config.EventType
		namespace string
		cause     v1alpha1.Cause
	}
	var keys []key
	groups := map[key][]*message{}
	for i := range messages {
		m := &messages[i]
		k := key{m.Event, ptr.Deref(m.Run, runFacts{}).Namespace, m.Cause}
		if groups[k] == nil {
			keys = append(keys, k)
		}
		groups[k] = append(groups[k], m)
	}
	slices.SortStableFunc(keys, func(a, b key) int { return len(groups[b]) - len(groups[a]) })
	var lines []string
	rest := len(messages)
	for _, k := range keys[:min(len(keys), maxLines)] {
		line := fmt.Sprintf("*%s*, %d times", k.event, len(groups[k]))
		if rest -= len(groups[k]); len(groups[k]) == 1 {
			line = fmt.Sprintf("*%s*", k.event)
		}
		if k.cause != "" {
			line += ", by " + inert(string(k.cause))
		}
		line += ": " + examplesOf(groups[k])
		if hubURL != "" && k.namespace != "" && len(groups[k]) > maxNames {
			line += slackLink(hubURL+"/?"+url.Values{"namespace": {k.namespace}, "q": {string(k.cause)}}.Encode(), "List them")
		}
		lines = append(lines, line)
	}
	if rest > 0 {
		lines = append(lines, fmt.Sprintf("And %d more.%s", rest, slackLink(hubURL, "Open runhub")))
	}
	return strings.Join(lines, "\n")
}

// examplesOf names the first few runs of a group, and adds up what all of them lost.
func examplesOf(group []*message) string {
	var names []string
	latest := map[string]timeLost{}
	for _, m := range group {
		if _, known := latest[m.subject()]; !known && len(names) < maxNames {
			names = append(names, m.slackName()+slackLink(m.URL, "page"))
		}
		latest[m.subject()] = ptr.Deref(m.TimeLost, timeLost{}) // Each has its run's total so far.
	}
	var sum timeLost
	for _, lost := range latest {
		sum.Seconds, sum.AcceleratorHours = sum.Seconds+lost.Seconds, sum.AcceleratorHours+lost.AcceleratorHours
	}
	text := strings.Join(names, ", ")
	if more := len(latest) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text + lostText(". Time lost: ", &sum) + "."
}
