package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/tools/sandbox"
	"runhub.dev/runhub/tools/synthetic"
)

// requestInterval keeps a reader within the hub's limit of 20 requests a second.
const requestInterval = 51 * time.Millisecond

// reader is one user of one hub's API.
type reader struct {
	url    string
	client *http.Client
	// namespace is empty for the administrator, who asks about all.
	namespace string
	limiter   *rate.Limiter
}

// readersOf returns the administrator, and a tenant who may read the largest team's namespace.
func (f *fleet) readersOf(ctx context.Context, h *hub) (map[string]*reader, error) {
	namespace := synthetic.Namespace(0)
	kubeconfig, err := f.manager.CertificateKubeconfig("tenant")
	if err := errors.Join(err, client.IgnoreAlreadyExists(f.manager.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "tenant"}, Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "tenant"}},
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "runhub-viewer"},
	}))); err != nil {
		return nil, err
	}
	tenant, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	readers := map[string]*reader{"admin": {}, "tenant": {namespace: namespace}}
	return readers, await(ctx, h.Process, func(ctx context.Context) error {
		var published corev1.ConfigMap
		err := f.manager.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.HubNamespace, Name: api.HubsConfigMap}, &published)
		hubs := api.HubsIn(&published)
		i := slices.IndexFunc(hubs, func(hub api.Hub) bool { return hub.URL == "https://"+h.api })
		if i < 0 {
			return errors.Join(err, errors.New("it has not published its address"))
		}
		for name, config := range map[string]*rest.Config{"admin": f.admin.config, "tenant": tenant} {
			r := readers[name]
			r.url, r.limiter = hubs[i].URL, rate.NewLimiter(rate.Every(requestInterval), 20)
			if r.client, err = hubs[i].Client(config); err != nil {
				return err
			}
		}
		return nil
	})
}

// get returns how many seconds a request took, until the last byte of its answer.
func (r *reader) get(ctx context.Context, path string, values url.Values) (answer []byte, seconds float64, err error) {
	if err := r.limiter.Wait(ctx); err != nil {
		return nil, 0, err
	}
	began := time.Now()
	answer, err = fetch(ctx, r.client, http.MethodGet, r.url+path+"?"+values.Encode(), "", nil)
	return answer, time.Since(began).Seconds(), err
}

// page is the little that is read of a list.
type page struct {
	Items []json.RawMessage
	Next  string
}

// list takes parameters in pairs, and adds the reader's namespace.
func (r *reader) list(ctx context.Context, path string, pairs ...string) (p page, seconds float64, err error) {
	values := url.Values{"namespace": {r.namespace}}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	answer, seconds, err := r.get(ctx, path, values)
	if err == nil {
		err = json.Unmarshal(answer, &p)
	}
	return p, seconds, err
}
