package page

import (
	"embed"
	"html/template"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/present"
)

//go:embed static templates
var assets embed.FS

type views struct{ list, run, logs, usage, reliability, fleet, failed, gate *template.Template }

func parseViews() views {
	parse := func(name string) *template.Template {
		functions := template.FuncMap{
			"age": present.Age, "utc": utc, "count": count, "sentence": sentence, "prose": prose, "look": look,
			"runPath": api.PagePath, "hours": hours, "ratio": ratio, "wait": wait,
			"periods": func() []string { return []string{"hour", "day", "week", "month", "quarter"} },
		}
		return template.Must(template.New("frame.html").Funcs(functions).ParseFS(assets, "templates/frame.html", "templates/parts.html", "templates/"+name))
	}
	return views{
		parse("list.html"), parse("run.html"), parse("logs.html"), parse("usage.html"), parse("reliability.html"), parse("fleet.html"), parse("failure.html"), parse("gate.html"),
	}
}

type gateView struct {
	frame
	Gate Gate
}

func render[View listView | runView | logsView | usageView | reliabilityView | fleetView | gateView | frame](w http.ResponseWriter, status int, page *template.Template, view View) {
	var html strings.Builder
	if err := page.Execute(&html, view); err != nil {
		http.Error(w, "This view cannot be drawn, which is a bug in runhub: "+err.Error(), http.StatusInternalServerError)
		return
	}
	// Escaping leaves control characters and changes of direction, by which text can pose as other text.
	lines := strings.Split(html.String(), "\n")
	for i, line := range lines {
		lines[i] = present.PlainLine(line)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, strings.Join(lines, "\n")) // The browser may have gone.
}

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) }

// hours formats a number of hours as the table of `runhub usage` does.
func hours(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }

func ratio(value *float64) string {
	if value == nil {
		return "–"
	}
	return present.Percent(*value)
}

func wait(seconds float64) string { return (time.Duration(seconds) * time.Second).String() }

// count formats a number with commas between the thousands.
func count(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// sentence turns an error's text into a sentence. It capitalizes only known opening words, so a name or an
// address keeps its spelling.
func sentence(text string) string {
	for _, opening := range []string{"you ", "no ", "cannot ", "the ", "there ", "more ", "stack ", "its ", "your ", "too "} {
		if strings.HasPrefix(text, opening) {
			text = strings.ToUpper(text[:1]) + text[1:]
		}
	}
	return strings.TrimSuffix(text, ".") + "."
}

type phrase struct {
	Text string
	Code bool
}

// prose finds the commands that a message sets in backticks.
func prose(text string) (phrases []phrase) {
	if strings.Count(text, "`")%2 == 1 {
		return []phrase{{Text: text}}
	}
	for i, part := range strings.Split(text, "`") {
		phrases = append(phrases, phrase{part, i%2 == 1})
	}
	return phrases
}

// look returns the style that sets the color and the icon of a phase, or of an attempt's state or end reason.
func look(word string) string {
	switch word {
	case "Queued", "Dispatching", "Requeued":
		return "waiting"
	case "Starting", "Running", "Suspended", "Succeeded", "Failed":
		return strings.ToLower(word)
	case "Cancelled", "Deleted", "Superseded":
		return "stopped"
	}
	return "other"
}
