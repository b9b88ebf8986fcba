package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"path"

	"runhub.dev/runhub/tools/sandbox"
)

// batchSize stays within etcd's limits of 128 operations and 1.5 MiB.
const batchSize = 64

// record is an object as an API server stores it. One without a value deletes it.
type record struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

func recordOn(cluster *sandbox.Cluster, value []byte, key ...string) record {
	return record{Key: []byte(path.Join("/", cluster.Name, path.Join(key...))), Value: value}
}

// storage writes behind the API servers, which then serve the objects as any others. A write through
// one costs more than all that the hub does about it, and would hide the hub behind the load's own cost.
type storage struct {
	url    string
	client *http.Client
}

func newStorage(box *sandbox.Sandbox) *storage {
	return &storage{url: box.EtcdURL() + "/v3/kv/txn", client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: inFlight}}}
}

func (s *storage) putAll(ctx context.Context, records iter.Seq[record]) error {
	var batch []record
	for r := range records {
		if batch = append(batch, r); len(batch) == batchSize {
			if err := s.put(ctx, batch...); err != nil {
				return err
			}
			batch = nil
		}
	}
	// A batch shares one revision, so a server would pass for current once it had a part of the last.
	return errors.Join(s.put(ctx, batch...), s.put(ctx, record{[]byte("/bench/filled"), []byte("true")}))
}

func (s *storage) put(ctx context.Context, records ...record) error {
	type operation struct {
		Put    *record `json:"requestPut,omitempty"`
		Delete *record `json:"requestDeleteRange,omitempty"`
	}
	var operations []operation
	for _, r := range records {
		if r.Value == nil {
			operations = append(operations, operation{Delete: &r})
		} else {
			operations = append(operations, operation{Put: &r})
		}
	}
	body, err := json.Marshal(map[string][]operation{"success": operations})
	if err != nil {
		return err
	}
	_, err = fetch(ctx, s.client, http.MethodPost, s.url, "application/json", body)
	return err
}

func send(ctx context.Context, client *http.Client, method, url, contentType string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, text)
	}
	return response.Body, nil
}

func fetch(ctx context.Context, client *http.Client, method, url, contentType string, body []byte) ([]byte, error) {
	answer, err := send(ctx, client, method, url, contentType, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}
