package login

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A browser takes a cookie whose name has this prefix only over HTTPS, and only from this very host.
const (
	sessionCookie = "__Host-runhub-session"
	flowCookie    = "__Host-runhub-login"
	nextCookie    = "__Host-runhub-next"

	// A browser keeps 4 KB of a cookie, which a few hundred groups exceed.
	partSize, maxParts = 3800, 6
)

var errTooLarge = errors.New("you are in more groups than a session can hold; ask the hub's operator to have fewer put into the token")

// sealed is what a cookie holds. Only a hub can read or make one.
type sealed[T any] struct {
	Value     T         `json:"value"`
	ExpiresAt time.Time `json:"expiresAt"`
}

func cipherOf(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key) // The vault has checked its size.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// setCookie sets a cookie, or deletes it if the value is empty. SameSite is Lax, because Strict would withhold the
// cookie after a click on a link in a chat.
func setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{Name: name, Value: value, Path: "/", MaxAge: int(lifetime.Seconds()), Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// setParts splits a value over numbered cookies, and deletes any parts that remain from a longer value.
func setParts(w http.ResponseWriter, r *http.Request, name, value string, lifetime time.Duration) {
	for i := range maxParts {
		part := value[min(i*partSize, len(value)):min((i+1)*partSize, len(value))]
		if _, absent := r.Cookie(fmt.Sprint(name, "-", i)); part != "" || absent == nil {
			setCookie(w, fmt.Sprint(name, "-", i), part, lifetime)
		}
	}
}

func seal[T any](w http.ResponseWriter, r *http.Request, key []byte, name string, value T, now time.Time, lifetime time.Duration) error {
	plain, err := json.Marshal(sealed[T]{value, now.Add(lifetime)})
	// The name is authenticated too, so that one cookie cannot pass for another.
	text := base64.RawURLEncoding.EncodeToString(cipherOf(key).Seal(nil, nil, plain, []byte(name)))
	if len(text) > maxParts*partSize {
		return errTooLarge
	} else if err == nil {
		setParts(w, r, name, text, lifetime)
	}
	return err
}

func unseal[T any](r *http.Request, key []byte, name string, now time.Time) (found sealed[T], valid bool) {
	var text strings.Builder
	for i := range maxParts {
		if part, err := r.Cookie(fmt.Sprint(name, "-", i)); err == nil {
			text.WriteString(part.Value)
		}
	}
	raw, _ := base64.RawURLEncoding.DecodeString(text.String()) // A damaged value fails in Open below.
	plain, err := cipherOf(key).Open(nil, nil, raw, []byte(name))
	valid = err == nil && json.Unmarshal(plain, &found) == nil && now.Before(found.ExpiresAt)
	return found, valid
}
