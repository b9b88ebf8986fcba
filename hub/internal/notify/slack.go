package notify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

const (
	// A message tells of maxDetailed events in full. More are summed up in maxLines, with maxNames examples each.
	maxDetailed, maxLines, maxNames = 5, 10, 3
	maxLogLine                      = 300
)

// inert formats users' text as code, in which Slack finds no mentions and no links. It also breaks up each @ and URL
// with a zero-width space, for the other programs that accept Slack's format.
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
	text += slackLink(m.URL, "Open its page") + "\n" + inert(m.Summary) + lostText("\nTime lost so far: ", m.TimeLost)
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
	if lost.AcceleratorHours >= 0.01 {
		text += fmt.Sprintf(", or %.2f accelerator-hours", lost.AcceleratorHours)
	}
	return text
}

// slackDigest has a line for each topic, the commonest first.
func slackDigest(messages []message, hubURL string) string {
	var topics []topic
	groups, lostByRun := map[topic][]*message{}, map[string]timeLost{}
	for i := range messages {
		m := &messages[i]
		if groups[m.topic] == nil {
			topics = append(topics, m.topic)
		}
		groups[m.topic], lostByRun[m.subject()] = append(groups[m.topic], m), ptr.Deref(m.TimeLost, timeLost{})
	}
	slices.SortStableFunc(topics, func(a, b topic) int { return len(groups[b]) - len(groups[a]) })
	var lines []string
	rest := len(messages)
	for _, t := range topics[:min(len(topics), maxLines)] {
		line := fmt.Sprintf("*%s*", t.event)
		if t.why != "" {
			line += " " + inert(t.why)
		}
		if rest -= len(groups[t]); len(groups[t]) > 1 {
			line += fmt.Sprintf(", %d in all", len(groups[t]))
		}
		line += ": " + examplesOf(groups[t])
		if hubURL != "" && t.namespace != "" && len(groups[t]) > maxNames {
			line += slackLink(hubURL+"/?"+url.Values{"namespace": {t.namespace}, "q": {t.why}}.Encode(), "List them")
		}
		lines = append(lines, line)
	}
	if rest > 0 {
		lines = append(lines, fmt.Sprintf("And %d more.%s", rest, slackLink(hubURL, "Open runhub")))
	}
	var sum timeLost
	for _, lost := range lostByRun {
		sum.Seconds, sum.AcceleratorHours = sum.Seconds+lost.Seconds, sum.AcceleratorHours+lost.AcceleratorHours
	}
	return strings.Join(lines, "\n") + lostText("\nTime that these runs have lost so far: ", &sum)
}

// examplesOf names the first few runs of a group.
func examplesOf(group []*message) string {
	var names []string
	subjects := sets.New[string]()
	for _, m := range group {
		if !subjects.Has(m.subject()) && len(names) < maxNames {
			names = append(names, m.slackName()+slackLink(m.URL, "page"))
		}
		subjects.Insert(m.subject())
	}
	if more := subjects.Len() - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more.", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ") + "."
}
