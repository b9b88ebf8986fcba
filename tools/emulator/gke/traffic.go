package gke

import (
	"maps"
	"net/http"
	"path"
	"strings"
)

// Traffic counts what a cluster has been sent.
type Traffic struct {
	// Requests are all that arrived, the refused ones too.
	Requests map[Route]int
	// Writes are those among them that were not a GET.
	Writes int
	// Lists counts, by resource, the reads of a whole collection that reached the API server. A watch
	// that starts with the present state is one. A probe's list of one item is not.
	Lists map[string]int
	// Resumes counts, by resource and route, the watches that went on from a resourceVersion.
	Resumes map[string]map[Route]int
}

// Traffic returns the counts so far.
func (c *Cluster) Traffic() Traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.traffic
	t.Requests, t.Lists, t.Resumes = maps.Clone(t.Requests), maps.Clone(t.Lists), maps.Clone(t.Resumes)
	for resource, byRoute := range t.Resumes {
		t.Resumes[resource] = maps.Clone(byRoute)
	}
	return t
}

func (c *Cluster) countArrival(route Route, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.traffic.Requests[route]++
	if r.Method != http.MethodGet {
		c.traffic.Writes++
	}
}

// countRead looks only at /apis/GROUP/VERSION/RESOURCE, which is how the hub reads a worker.
func (c *Cluster) countRead(route Route, r *http.Request) {
	if r.Method != http.MethodGet || !strings.HasPrefix(r.URL.Path, "/apis/") || strings.Count(r.URL.Path, "/") != 4 {
		return
	}
	resource, query := path.Base(r.URL.Path), r.URL.Query()
	from := query.Get("resourceVersion")
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case query.Get("watch") == "true" && query.Get("sendInitialEvents") != "true" && from != "" && from != "0":
		if c.traffic.Resumes[resource] == nil {
			c.traffic.Resumes[resource] = map[Route]int{}
		}
		c.traffic.Resumes[resource][route]++
	case query.Get("limit") != "1" && !query.Has("continue"):
		c.traffic.Lists[resource]++
	}
}
