package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/usage"
)

// History says where runs are kept beyond their MLRuns, and for how long.
type History struct {
	Postgres Postgres `json:"postgres,omitzero"`
	// Retention is how long a run is kept after its end. Zero is for ever.
	Retention Duration `json:"retention"`
}

// Postgres takes the place of SQLite.
type Postgres struct {
	// URLFile has the database's URL. Without it, the history is in SQLite.
	URLFile string `json:"urlFile"`
}

// Server describes the HTTPS API, and the page.
type Server struct {
	// URL is the hub's address as users reach it.
	URL string `json:"url,omitempty"`
	// CertFile replaces the certificate that the hub makes at each start. It is read again when it changes.
	CertFile string `json:"certFile,omitempty"`
	// KeyFile has that certificate's private key.
	KeyFile string `json:"keyFile,omitempty"`
	// SessionLifetime is how long a login to the page lasts.
	SessionLifetime Duration `json:"sessionLifetime"`
	OIDC            OIDC     `json:"oidc,omitzero"`
}

var currencyPattern = regexp.MustCompile(`^[A-Za-z]{1,16}$`)

func validateHistory(c *Config, r *report) {
	if retention := c.History.Retention.Duration; retention != 0 && retention < c.Retention.Duration {
		r.add("history.retention", "is shorter than retention, which is for MLRuns; make it as long, or 0 for ever")
	}
	if strings.Contains(c.History.Postgres.URLFile, "://") {
		r.add("history.postgres.urlFile", "is a URL; put that into a file, and name the file here")
	}
}

func validateServer(server Server, r *report) {
	if err := api.CheckURL(server.URL); server.URL != "" && err != nil {
		r.add("server.url", err.Error())
	}
	if (server.CertFile == "") != (server.KeyFile == "") {
		r.add("server", "has only one of certFile and keyFile; give both, or neither for a certificate of the hub's own")
	}
	atLeast(server.SessionLifetime, time.Second, "server.sessionLifetime", r)
	validateOIDC(server, r)
}

func validatePrices(prices usage.Prices, r *report) {
	if prices.Currency != "" && !currencyPattern.MatchString(prices.Currency) {
		r.add("prices.currency", fmt.Sprintf("is %q; set it to a word such as USD or credits", prices.Currency))
	}
	for _, name := range slices.Sorted(maps.Keys(prices.Accelerators)) {
		if prices.Accelerators[name] == nil { // Within braces, 11,06 is the price 11 and then a model 06.
			r.add("prices.accelerators", fmt.Sprintf("has no price for %.80q; write one such as 3.25, with a point and not a comma", name))
		}
	}
}
