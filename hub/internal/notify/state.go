package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
)

// What has been delivered is kept on the manager, where the next leader finds it: on each MLRun for its
// own events, and in one ConfigMap for the rest.
const (
	// StateConfigMap has a key for each destination, with its state in JSON.
	StateConfigMap = "runhub-notifications"
	// receiptPrefix and a destination's name make the key of an annotation, which lists the IDs of the events delivered there.
	receiptPrefix = "notified.runhub.dev/"
)

// state is what is stored about one destination.
type state struct {
	// Selection is a digest of the destination's selectors. Since has when the destination first asked for each type of
	// event with those selectors. No earlier event is sent.
	Selection string                         `json:"selection"`
	Since     map[config.EventType]time.Time `json:"since"`
	// Suspects has the nodes that are now suspects, by cluster and name.
	Suspects map[string]suspicion `json:"suspects,omitempty"`
}

type suspicion struct {
	At   time.Time `json:"at"`
	Sent bool      `json:"sent,omitempty"`
}

// renewed returns the state that fits a destination as it is configured now. It is pure.
func (s state) renewed(d *config.Destination, now time.Time) state {
	next := state{Selection: idOf(fmt.Sprint(d.Namespaces, d.Selector, d.Kinds, d.Clusters, d.OptInNamespaces, d.StuckAfter)), Since: map[config.EventType]time.Time{}, Suspects: s.Suspects}
	for _, event := range d.Events {
		if next.Since[event] = s.Since[event]; next.Selection != s.Selection || next.Since[event].IsZero() {
			next.Since[event] = now.Truncate(time.Second).UTC()
		}
	}
	return next
}

// wants reports whether the destination asked for this type of event before the event happened, and the event is not too old.
func (s state) wants(e Event, now time.Time) bool {
	since, asked := s.Since[e.Type]
	return asked && !e.At.Before(since) && now.Sub(e.At) <= maxAge
}

// editStates lets change modify all destinations' states, and writes them if that has changed any.
func editStates(ctx context.Context, configMaps corev1client.ConfigMapInterface, change func(map[string]state)) (states map[string]state, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := configMaps.Get(ctx, StateConfigMap, metav1.GetOptions{})
		if err != nil {
			return err
		}
		states = map[string]state{}
		for name, text := range stored.Data {
			var s state
			_ = json.Unmarshal([]byte(text), &s) // An unreadable state starts afresh.
			states[name] = s
		}
		change(states)
		data := map[string]string{}
		for name, s := range states {
			text, _ := json.Marshal(s) // It holds only text and times.
			data[name] = string(text)
		}
		if !maps.Equal(data, stored.Data) {
			stored.Data = data
			_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{})
		}
		return err
	})
	return states, err
}

func receiptsOf(run *v1alpha1.MLRun, destination string) sets.Set[string] {
	return sets.New(strings.Fields(run.Annotations[receiptPrefix+destination])...)
}
