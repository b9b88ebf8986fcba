package notify

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/config"
)

const (
	sendTimeout = 15 * time.Second
	// The bounds of a secret, by Standard Webhooks.
	minSecret, maxSecret = 24, 64
)

// sendError says why a try failed. Its text has no part of the URL, which can be a secret.
type sendError struct {
	cause string
	// status is zero if there was no answer. retryAfter is zero if the answer asked for no pause.
	status     int
	retryAfter time.Duration
}

func (e *sendError) Error() string { return e.cause }

// aboutMessage reports whether the receiver refused this message in particular, and so may well take another.
func (e *sendError) aboutMessage() bool {
	return e.status == http.StatusBadRequest || e.status == http.StatusRequestEntityTooLarge || e.status == http.StatusUnprocessableEntity || e.status == http.StatusConflict
}

// sender posts to one destination.
type sender struct {
	*config.Destination
	client *http.Client
	// source is the source attribute of the CloudEvents. It is the same on every hub of a manager.
	source, hubURL string
}

func newSender(d *config.Destination, manager types.UID, hubURL string) *sender {
	return &sender{Destination: d, source: "urn:uuid:" + string(manager), hubURL: hubURL, client: &http.Client{
		Timeout: sendTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// credentials reads the files each time, so that a change needs no restart. There can be several secrets, while one replaces another.
func (s *sender) credentials() (address string, signers []*webhooks.Webhook, err error) {
	if address, err = config.ReadSecret(s.URLFile); err != nil {
		return "", nil, err
	} else if err := config.CheckEndpoint(address); err != nil {
		return "", nil, fmt.Errorf("the content of %s %w; put the URL there, alone on one line", s.URLFile, err)
	} else if s.SecretFile == "" {
		return address, nil, nil
	}
	secrets, err := config.ReadSecret(s.SecretFile)
	for secret := range strings.FieldsSeq(secrets) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minSecret || len(key) > maxSecret {
			return "", nil, fmt.Errorf("%s has a line that is not whsec_ and %d to %d bytes in base64; make one with `openssl rand -base64 32`", s.SecretFile, minSecret, maxSecret)
		}
		signer, _ := webhooks.NewWebhookRaw(key) // It fails for no key of that size.
		signers = append(signers, signer)
	}
	return address, signers, err
}

func (s *sender) cloudEvent(m message) ([]byte, error) {
	kind := "dev.runhub.run." + strings.ToLower(string(m.Event))
	if m.Run == nil {
		kind = map[config.EventType]string{config.SuspectNode: "dev.runhub.node.suspect", testEvent: "dev.runhub.test"}[m.Event]
	}
	return json.Marshal(struct {
		SpecVersion     string    `json:"specversion"`
		ID              string    `json:"id"`
		Source          string    `json:"source"`
		Type            string    `json:"type"`
		Subject         string    `json:"subject,omitempty"`
		Time            time.Time `json:"time"`
		DataContentType string    `json:"datacontenttype"`
		Data            message   `json:"data"`
	}{"1.0", m.id, s.source, kind, m.subject(), m.at.UTC(), "application/json", m})
}

func (s *sender) request(ctx context.Context, messages []message, now time.Time) (*http.Request, error) {
	address, signers, err := s.credentials()
	if err != nil {
		return nil, err
	}
	var body []byte
	header := http.Header{"User-Agent": {"runhub"}, "Content-Type": {"application/json"}}
	if s.Format == config.Slack {
		body, err = slackBody(messages, s.hubURL)
	} else {
		body, err = s.cloudEvent(messages[0])
		var signatures []string
		for _, signer := range signers {
			signature, _ := signer.Sign(messages[0].id, now, body) // It never fails.
			signatures = append(signatures, signature)
		}
		header.Set("Content-Type", "application/cloudevents+json")
		header.Set(webhooks.HeaderWebhookID, messages[0].id)
		header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body)) // The address has been parsed.
	request.Header = header
	return request, err
}

// send takes one message for CloudEvents, and any number for Slack.
func (s *sender) send(ctx context.Context, messages []message, now time.Time) *sendError {
	request, err := s.request(ctx, messages, now)
	if err != nil {
		return &sendError{cause: err.Error()}
	}
	response, err := s.client.Do(request)
	if err != nil {
		return &sendError{cause: causeOf(err)}
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code >= http.StatusOK && code < http.StatusMultipleChoices {
		return nil
	}
	failure := &sendError{cause: fmt.Sprintf("the receiver answers HTTP %d", code), status: code}
	if code < http.StatusBadRequest {
		failure.cause += ", and the hub follows no redirect; put the final URL into " + s.URLFile
	}
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		failure.retryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		failure.retryAfter = at.Sub(now)
	}
	return failure
}

// causeOf describes a failure to reach a receiver. The error's own text is not used, since it has the URL, which can be a secret.
func causeOf(err error) string {
	_, unknown := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case unknown:
		return "the receiver's name cannot be resolved"
	case untrusted:
		return "the receiver's certificate is not trusted"
	case os.IsTimeout(err):
		return fmt.Sprintf("the receiver does not answer within %s", sendTimeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the receiver refuses the connection"
	}
	return "the connection to the receiver failed"
}

// Check says what is wrong with a destination's files. Its error holds no secret, and can be shown to users.
func Check(d *config.Destination) error {
	_, _, err := newSender(d, "", "").credentials()
	return err
}

// SendTest sends a destination a test message. Its error holds no secret, and can be shown to users.
func SendTest(ctx context.Context, d *config.Destination, manager types.UID, hubURL string, now time.Time) error {
	m := message{id: idOf(rand.Text()), at: now, Event: testEvent, URL: hubURL, Summary: fmt.Sprintf("This is a test of the destination %s, from runhub doctor.", d.Name)}
	if failure := newSender(d, manager, hubURL).send(ctx, []message{m}, now); failure != nil {
		return failure
	}
	return nil
}
