package logs

import (
	"context"
	"io"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
)

// relay is the route through the hub.
type relay struct {
	hub  api.Opener
	path string
}

// Relayed returns an attempt's copy as reached through the hub. The error says why the hub cannot relay its logs.
func Relayed(ctx context.Context, hub api.Opener, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) (*Copy, error) {
	route := relay{hub, api.AttemptPath(run, attempt) + "/pods"}
	_, err := route.finished(ctx)
	return &Copy{route: route}, err
}

func get[T any](ctx context.Context, hub api.Opener, path string) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return api.Get[*T](ctx, hub, path, nil)
}

func (r relay) finished(ctx context.Context) (bool, error) {
	list, err := get[api.PodList](ctx, r.hub, r.path)
	if apierrors.IsGone(err) {
		return true, errNotThere
	}
	return err == nil && list.Finished, err
}

func (r relay) pods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := get[api.PodList](ctx, r.hub, r.path)
	if apierrors.IsGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (r relay) pod(ctx context.Context, name string) (*corev1.Pod, error) {
	pod, err := get[corev1.Pod](ctx, r.hub, r.path+"/"+url.PathEscape(name))
	if apierrors.IsGone(err) {
		err = apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	return pod, err
}

func (r relay) log(ctx context.Context, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	values, err := scheme.ParameterCodec.EncodeParameters(options, corev1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	return r.hub.Open(ctx, r.path+"/"+url.PathEscape(pod)+"/log", values)
}
