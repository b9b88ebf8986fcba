package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// probeTimeout is how long a hub that is dead can delay a command.
const probeTimeout = 2 * time.Second

// CheckURL refuses an address to which credentials must not be sent.
func CheckURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil ||
		strings.Trim(parsed.Path, "/") != "" || strings.ContainsAny(address, "?#") {
		return errors.New("is not the address of a hub; write https://HOST or https://HOST:PORT, with nothing else")
	}
	return nil
}

// Client returns a client that presents the credentials of config to the hub, and to no server that it redirects to.
func (h Hub) Client(config *rest.Config) (*http.Client, error) {
	if err := CheckURL(h.URL); err != nil {
		return nil, fmt.Errorf("it %w", err)
	}
	config = rest.CopyConfig(config)
	config.Host, config.Proxy = h.URL, nil
	config.CAData, config.CAFile, config.ServerName, config.Insecure = []byte(h.CA), "", "", false
	transport, err := rest.TransportFor(config)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, err
}

// Probe asks for the hub's status, without credentials.
func (h Hub) Probe(ctx context.Context) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client, err := h.Client(&rest.Config{})
	if err != nil {
		return status, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(h.URL, "/")+StatusPath, nil)
	if err != nil {
		return status, err
	}
	request.Close = true
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return status, failure.Err
	} else if err != nil {
		return status, err
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&status) != nil || status.History == "" {
		return status, fmt.Errorf("it answers HTTP %d, and not as a hub does", response.StatusCode)
	}
	return status, nil
}

// Sharing merges the hubs that share an address into one entry, which trusts the CAs of all of them.
func Sharing(hubs []Hub) (shared []Hub) {
	index := map[string]int{}
	for _, hub := range hubs {
		if i, found := index[hub.URL]; found {
			shared[i].CA += "\n" + hub.CA
		} else {
			index[hub.URL], shared = len(shared), append(shared, hub)
		}
	}
	return shared
}
