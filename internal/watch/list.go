package watch

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	pageSize = 500
	// maxWaits is how often a request is repeated when the server asks for a delay. client-go has the same limit.
	maxWaits = 10
)

// errBrokenList means that a list began to arrive, but did not end.
var errBrokenList = errors.New("the list broke off")

// List returns a kind's present objects in all namespaces.
//
// It is consistent, since what is listed gets written down. It asks for the whole first, which the
// server has in its cache. Only pages are sure to fit within the server's time limit, but before
// Kubernetes 1.34 they come from etcd.
func (c *Client) List(ctx context.Context, kind Kind) (*metainternalversion.List, error) {
	var earlier []runtime.Object
	for query := selecting(kind); ; {
		switch page, err := c.Page(ctx, kind, metav1.NamespaceAll, query); {
		case errors.Is(err, errBrokenList) && !query.Has("limit"):
			query.Set("limit", strconv.Itoa(pageSize))
		case err != nil:
			return nil, err
		case page.Continue != "":
			earlier = append(earlier, page.Items...)
			query.Set("continue", page.Continue)
		default:
			page.Items = slices.Concat(earlier, page.Items)
			return page, nil
		}
	}
}

func selecting(kind Kind) url.Values {
	if kind.Selector == "" {
		return url.Values{}
	}
	return url.Values{"labelSelector": {kind.Selector}}
}

// Page makes one request for a list. It reduces each item as it arrives, so that only one is ever whole.
func (c *Client) Page(ctx context.Context, kind Kind, namespace string, query url.Values) (*metainternalversion.List, error) {
	body, err := c.Get(ctx, PathOf(kind.Resource, namespace), query)
	// An API server answers 429 with a delay while it fills its cache of a new kind.
	for range maxWaits {
		seconds, asked := apierrors.SuggestsClientDelay(err)
		if !asked || !apierrors.IsTooManyRequests(err) {
			break
		}
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
		case <-ctx.Done():
			return nil, err
		}
		body, err = c.Get(ctx, PathOf(kind.Resource, namespace), query)
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	readItem := func(stream *jsontext.Decoder, item *runtime.Object) error {
		raw, err := stream.ReadValue()
		if err == nil {
			*item = kind.Decode(raw)
		}
		return err
	}
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []runtime.Object `json:"items"`
	}
	if err := json.UnmarshalRead(body, &list, lenient(), json.WithUnmarshalers(json.UnmarshalFromFunc(readItem))); err != nil || list.Metadata.ResourceVersion == "" {
		return nil, errBrokenList // The cause is left out, since it may quote a proxy's page.
	}
	return &metainternalversion.List{ListMeta: list.Metadata, Items: list.Items}, nil
}
