package login

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
)

// SecretName names the Secret that the hubs share. The Secret has the key that seals all sessions, the links that have
// yet to be used, and the sessions that were ended early.
const SecretName = "runhub-sessions"

const (
	keyEntry, linkPrefix, endedPrefix = "key", "link.", "ended."
	keySize                           = 32
	// contentLifetime is how long the Secret is cached, and so how soon a hub honors a new key, or a logout on another hub.
	contentLifetime = 10 * time.Second
	requestTimeout  = 5 * time.Second
	// maxContent leaves room within a Secret's 1 MiB.
	maxContent = 768 << 10
)

var errFull = errors.New("too many links and logouts are on record; try again in a few minutes")

// ticket is an entry of the Secret, for an unused link or an ended session. It is dropped when it expires.
type ticket struct {
	ExpiresAt time.Time         `json:"expiresAt"`
	User      *user.DefaultInfo `json:"user,omitempty"`
	Next      string            `json:"next,omitempty"`
}

// content is the decoded Secret. It is shared between requests, and never modified once it is cached.
type content struct {
	key     []byte
	tickets map[string]ticket
}

// vault keeps what every replica has to agree on. It is safe for concurrent use.
type vault struct {
	secrets corev1client.SecretInterface
	clock   clock.PassiveClock
	// turn lets one request at a time ask the manager, and guards the rest.
	turn   *semaphore.Weighted
	kept   content
	keptAt time.Time
}

// read returns the Secret's content, cached for up to contentLifetime. It makes the key if there is none.
func (v *vault) read(ctx context.Context) (content, error) { return v.edit(ctx, nil) }

// edit lets change modify the tickets, and writes them. If another hub has written meanwhile, it tries again.
func (v *vault) edit(ctx context.Context, change func(map[string]ticket) error) (content, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := v.turn.Acquire(ctx, 1); err != nil {
		return content{}, err
	}
	defer v.turn.Release(1)
	if change == nil && v.kept.key != nil && v.clock.Since(v.keptAt) < contentLifetime {
		return v.kept, nil
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := v.secrets.Get(ctx, SecretName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		next := v.decode(secret.Data)
		if change != nil {
			if err := change(next.tickets); err != nil {
				return err
			}
		}
		if change != nil || !bytes.Equal(next.key, secret.Data[keyEntry]) {
			if secret.Data, err = next.encode(); err == nil {
				_, err = v.secrets.Update(ctx, secret, metav1.UpdateOptions{})
			}
		}
		if err == nil {
			v.kept, v.keptAt = next, v.clock.Now()
		}
		return err
	})
	return v.kept, err
}

func (v *vault) decode(data map[string][]byte) content {
	c := content{key: data[keyEntry], tickets: map[string]ticket{}}
	if len(c.key) != keySize {
		c.key = make([]byte, keySize)
		_, _ = rand.Read(c.key) // It never fails.
	}
	for name, text := range data {
		var t ticket
		if name != keyEntry && json.Unmarshal(text, &t) == nil && v.clock.Now().Before(t.ExpiresAt) {
			c.tickets[name] = t
		}
	}
	return c
}

func (c content) encode() (map[string][]byte, error) {
	data, size := map[string][]byte{keyEntry: c.key}, 0
	for name, t := range c.tickets {
		data[name], _ = json.Marshal(t) // It holds only text and a time.
		size += len(name) + len(data[name])
	}
	if size > maxContent {
		return nil, errFull
	}
	return data, nil
}
