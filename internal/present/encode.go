package present

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/internal/usage"
)

// Format is a value of the -o flag.
type Format string

// The formats. Each command takes some of them.
const (
	Default Format = ""
	Wide    Format = "wide"
	JSON    Format = "json"
	YAML    Format = "yaml"
	Name    Format = "name"
	CSV     Format = "csv"
)

// Encoded reports whether the format is for programs.
func (f Format) Encoded() bool { return f == JSON || f == YAML || f.Templated() }

// Templated reports whether the format is jsonpath=TEMPLATE or go-template=TEMPLATE.
func (f Format) Templated() bool {
	return strings.HasPrefix(string(f), "jsonpath=") || strings.HasPrefix(string(f), "go-template=")
}

// Printer returns kubectl's printer for a format that is Templated.
func (f Format) Printer() (printers.ResourcePrinter, error) {
	language, template, _ := strings.Cut(string(f), "=")
	if language == "go-template" {
		return printers.NewGoTemplatePrinter([]byte(template))
	}
	printer, err := printers.NewJSONPathPrinter(template)
	if err != nil {
		return nil, err
	}
	printer.AllowMissingKeys(true)
	return printer, nil
}

func printTemplate[T any](to io.Writer, format Format, value T) error {
	printer, err := format.Printer()
	if err != nil {
		return err
	}
	var (
		object unstructured.Unstructured
		text   strings.Builder
	)
	content, err := json.Marshal(value)
	if err := cmp.Or(err, utiljson.Unmarshal(content, &object.Object)); err != nil {
		return err
	}
	if err := printer.PrintObj(&object, &text); err != nil {
		return err
	}
	_, err = io.WriteString(to, PlainLines(text.String()))
	return err
}

// Encode prints one value in a format that is Encoded. kubectl's own JSON and YAML printers would
// leave control characters raw, and cannot print a list in parts.
func Encode[T any](to io.Writer, format Format, value T) error {
	if format.Templated() {
		return printTemplate(to, format, value)
	}
	text, err := encode(format, value, "")
	if err == nil {
		_, err = io.WriteString(to, text+"\n")
	}
	return err
}

func encode[T any](format Format, value T, indent string) (string, error) {
	content, err := json.MarshalIndent(value, indent, "  ")
	if err != nil {
		return "", err
	}
	text := escapeRaw(format, string(content))
	if format == JSON {
		return text, nil
	}
	block, err := yaml.JSONToYAML([]byte(text))
	// The YAML encoder does not escape characters that change the text's direction. JSON is valid YAML and has
	// them escaped, so it is the fallback.
	if err != nil || bytes.ContainsFunc(block, steers) {
		return text, err
	}
	return strings.ReplaceAll(strings.TrimSuffix(string(block), "\n"), "\n", "\n"+indent), nil
}

func steers(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }

// escapeRaw escapes the unprintable characters that JSON allows unescaped, such as 8-bit terminal controls
// and characters that change the text's direction.
func escapeRaw(format Format, document string) string {
	var text strings.Builder
	for _, r := range document {
		switch {
		case !steers(r):
			text.WriteRune(r)
		case format == YAML && r > 0xffff: // YAML has no surrogates.
			fmt.Fprintf(&text, `\U%08x`, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&text, `\u%04x`, unit)
			}
		}
	}
	return text.String()
}

// List prints a Kubernetes List an item at a time.
type List[T any] struct {
	To     io.Writer
	Format Format
	// Completeness, if set, is added to the list.
	Completeness *usage.Completeness
	items        int
	// held are the items for a template, which needs all at once.
	held []T
}

// Add prints one item.
func (l *List[T]) Add(item T) error {
	if l.Format.Templated() {
		l.held = append(l.held, item)
		return nil
	}
	opening, separator, indent := "apiVersion: v1\nkind: List\nitems:\n- ", "\n- ", "  "
	if l.Format == JSON {
		opening, separator, indent = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [\n    ", ",\n    ", "    "
	}
	text, err := encode(l.Format, item, indent)
	if err != nil {
		return err
	}
	if l.items++; l.items == 1 {
		separator = opening
	}
	_, err = io.WriteString(l.To, separator+text)
	return err
}

// Close ends the list. An unclosed list is not valid JSON, so output that was cut short cannot pass for a whole list.
func (l *List[T]) Close() error {
	if l.items == 0 {
		return Encode(l.To, l.Format, struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Items      []T    `json:"items"`
			*usage.Completeness
		}{"v1", "List", append([]T{}, l.held...), l.Completeness})
	}
	ending, closing := "\n", ""
	if l.Format == JSON {
		ending, closing = "\n  ]", "\n}\n"
	}
	if l.Completeness != nil {
		fields, err := encode(l.Format, l.Completeness, "")
		if err != nil {
			return err
		}
		if closing = fields + "\n"; l.Format == JSON {
			closing = "," + strings.TrimPrefix(closing, "{")
		}
	}
	_, err := io.WriteString(l.To, ending+closing)
	return err
}

// Cell keeps a spreadsheet from running text as a formula.
func Cell(text string) string {
	text = Plain(text)
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) {
		return "'" + text
	}
	return text
}
