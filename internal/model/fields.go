package model

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// The limits of the MLRun's and the report's schemas, for text that others wrote.
const (
	MaxLabelValue = 63
	MaxReason     = 128
	MaxName       = 253
	MaxRemark     = 256
	MaxQuote      = 512
	MaxMessage    = 1024
)

// The limits of those schemas for labels.
const (
	MaxLabels       = 64
	MaxLabelChanges = 8
)

// ClockSkew allows for the clocks of two clusters, and for timestamps in whole seconds.
const ClockSkew = 2 * time.Second

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	if limit < len(mark) {
		return mark[:limit]
	}
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strings.TrimSpace(text[:end]) + mark
}

// ClipStart is like Clip, and keeps the end.
func ClipStart(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	return mark + strings.ToValidUTF8(text[len(text)-limit+len(mark):], "")
}

// Digest returns a short ID that depends only on these parts.
func Digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// ShortName cuts a DNS name so that it still is one.
func ShortName(name string, limit int) string {
	return strings.TrimRight(name[:min(len(name), limit)], "-.")
}

// Stamp returns a time as the API server will store it, or nil for the zero time.
func Stamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t.Truncate(time.Second)}
}

// TimeOf is the reverse of Stamp.
func TimeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}

// Identity keeps of an object's metadata only what names it.
func Identity(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion, CreationTimestamp: m.CreationTimestamp}
}

// WrittenAt returns when the API server last changed an object, which it notes in managedFields.
func WrittenAt(m *metav1.ObjectMeta) time.Time {
	latest := m.CreationTimestamp.Time
	for _, entry := range m.ManagedFields {
		latest = Later(latest, TimeOf(entry.Time))
	}
	return latest
}

// OlderVersion reports whether one resourceVersion of an object is known to precede another.
func OlderVersion(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}
