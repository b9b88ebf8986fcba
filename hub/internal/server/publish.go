package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/internal/api"
)

const (
	// publishInterval is how soon an entry that was lost, or a new certificate, is published.
	publishInterval = 30 * time.Second
	// publishRetry is the pause after a failure to publish.
	publishRetry = 5 * time.Second
	// maxPublished bounds the entries, since a hub that is killed leaves its own behind.
	maxPublished = 16
	// withdrawTimeout has to fit into the hub's shutdown.
	withdrawTimeout = 500 * time.Millisecond
)

// Publish keeps the hub's entry in a ConfigMap on the manager until ctx ends. It writes only if the entry is missing or
// out of date.
func (e *Endpoint) Publish(ctx context.Context, configMaps corev1client.ConfigMapInterface, clock clock.Clock, log logr.Logger) {
	host, _ := os.Hostname() // The address alone still tells hubs on one machine apart.
	key := fmt.Sprintf("%.8x", sha256.Sum256([]byte(host+"/"+e.address)))
	for failing := false; ctx.Err() == nil; {
		entry, _ := json.Marshal(e.Hub()) // It holds only text and a time.
		pause := publishInterval
		err := edit(ctx, configMaps, func(entries map[string]string) { entries[key] = string(entry); dropOldest(entries, key) })
		if err != nil && ctx.Err() == nil {
			if pause = publishRetry; !failing {
				log.Error(err, "Commands cannot find this hub's history; run `runhub install manager --context MANAGER`, unless the manager is down")
			}
		}
		failing = err != nil
		if server := e.server.Load(); server != nil {
			if options, err := server.access.verifyOptions(ctx); err == nil {
				e.clientCAs.Store(options.Roots)
			}
		}
		select {
		case <-ctx.Done():
		case <-clock.After(pause):
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	_ = edit(ctx, configMaps, func(entries map[string]string) { delete(entries, key) }) // Clients skip a dead hub's entry.
}

func edit(ctx context.Context, configMaps corev1client.ConfigMapInterface, change func(map[string]string)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		published, err := configMaps.Get(ctx, api.HubsConfigMap, metav1.GetOptions{})
		if err != nil {
			return err
		}
		entries := map[string]string{}
		maps.Copy(entries, published.Data)
		if change(entries); maps.Equal(entries, published.Data) {
			return nil
		}
		published.Data = entries
		_, err = configMaps.Update(ctx, published, metav1.UpdateOptions{})
		return err
	})
}

// dropOldest trims the entries to maxPublished, sparing this hub's own. A dropped hub that is still alive publishes its
// entry again.
func dropOldest(entries map[string]string, own string) {
	startedAt := func(key string) time.Time {
		var hub api.Hub
		_ = json.Unmarshal([]byte(entries[key]), &hub) // An unreadable entry is dropped first.
		return hub.StartedAt
	}
	for _, key := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int { return startedAt(a).Compare(startedAt(b)) }) {
		if len(entries) > maxPublished && key != own {
			delete(entries, key)
		}
	}
}
