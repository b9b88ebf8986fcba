package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/internal/usage"
)

// Opener is a way to a hub's API, as some user. A refusal is a Kubernetes StatusError.
type Opener interface {
	// Open returns the body of an answer, which the caller closes.
	Open(ctx context.Context, path string, values url.Values) (io.ReadCloser, error)
}

// Get returns the answer at a path.
func Get[T any](ctx context.Context, hub Opener, path string, values url.Values) (result T, err error) {
	body, err := hub.Open(ctx, path, values)
	if err != nil {
		return result, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&result)
	return result, err
}

// Refusal returns an error like those of an Opener.
func Refusal(code int32, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// UsageValues returns the parameters of a usage report.
func UsageValues(filter Filter, by usage.Grouping, zone *time.Location) url.Values {
	values := filter.Values()
	values.Set("by", by.String())
	values.Set("timeZone", zone.String())
	return values
}

// RunPath returns the API path of one run.
func RunPath(namespace, name string) string {
	return RunsPath + "/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

// PagePath returns the path of one run's web page.
func PagePath(namespace, name string) string {
	return "/runs/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

// Link lets the user who asked for it log in to the page, once.
type Link struct {
	// Path is appended to the hub's address to form the link.
	Path      string    `json:"path"`
	ExpiresAt time.Time `json:"expiresAt"`
}
