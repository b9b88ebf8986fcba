package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// server is an API server, with no library in between.
type server struct {
	config *rest.Config
	client *http.Client
}

// connect gives each server a connection of its own, as separate clusters would have.
func connect(kubeconfig string) (server, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return server{}, err
	}
	config.QPS, config.Dial = -1, (&net.Dialer{}).DialContext
	client, err := rest.HTTPClientFor(config)
	return server{config, client}, err
}

// glimpse is the little that the floor and the load read of a JobSet, an MLRun or a pod.
type glimpse struct {
	Metadata struct {
		Namespace       string `json:"namespace"`
		Name            string `json:"name"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Status struct {
		Restarts int `json:"restarts"`
		Attempts []struct {
			Restarts int `json:"restarts"`
		} `json:"attempts"`
	} `json:"status"`
}

// watch returns once the server reports the changes to a collection from now on. They go to handle
// when follow is called, until ctx ends.
func (s server) watch(ctx context.Context, collection string) (follow func(handle func(*glimpse)) error, err error) {
	var list glimpse
	content, err := fetch(ctx, s.client, http.MethodGet, s.config.Host+collection+"?limit=1", "", nil)
	if err == nil {
		err = json.Unmarshal(content, &list)
	}
	if err != nil {
		return nil, err
	}
	version := list.Metadata.ResourceVersion
	open := func() (io.ReadCloser, error) {
		return send(ctx, s.client, http.MethodGet, s.config.Host+collection+"?watch=true&resourceVersion="+version, "", nil)
	}
	trial, err := open() // A server refuses while it fills its cache of a new kind.
	if err != nil {
		return nil, err
	}
	_ = trial.Close()
	stream := func(handle func(*glimpse)) error {
		body, err := open()
		if err != nil {
			return err
		}
		defer body.Close()
		for events := json.NewDecoder(body); events.More(); {
			var event struct {
				Object glimpse `json:"object"`
			}
			if err := events.Decode(&event); err != nil {
				return fmt.Errorf("watching %s: %w", collection, err)
			}
			version = event.Object.Metadata.ResourceVersion
			handle(&event.Object)
		}
		return nil // The server ends a watch that falls behind.
	}
	return func(handle func(*glimpse)) error {
		for ctx.Err() == nil {
			if err := stream(handle); err != nil && ctx.Err() == nil {
				return err
			}
		}
		return nil
	}, nil
}
