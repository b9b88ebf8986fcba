package emulator

import (
	"cmp"
	"slices"
	"time"
)

// Run is the part of a stored run that tests look at.
type Run struct {
	Project      string // always the ID
	Region       string
	ID           string
	Phase        string
	DisplayName  string
	RunGroup     string // runSet, or else runGroup
	GCSPath      string
	ErrorDetails string
	Labels       map[string]string // nil if there are none
	Tools        []string          // sorted
	Workload     Workload
}

// Workload is the GKE workload that a run describes.
type Workload struct {
	Cluster   string // projects/ID/locations/LOCATION/clusters/NAME
	Namespace string
	Kind      string
	Name      string
	CreatedAt time.Time // in UTC
}

// Request is one request that the server received.
type Request struct {
	Method     string // the HTTP method
	Project    string // always the ID
	Region     string
	RunID      string // empty for lists and for polls of operations
	Rival      bool   // sent by a Rival
	Authorized bool   // had an Authorization header
	Status     int    // the HTTP status; 0 while unanswered, or if dropped
}

// Runs returns the runs that a client could read now, sorted by project,
// region and ID.
func (s *Server) Runs() []Run { return s.runs(func(*revision) bool { return true }) }

// RunsIn returns those of Runs whose workload is in a namespace.
func (s *Server) RunsIn(namespace string) []Run {
	return s.runs(func(r *revision) bool { return text(r.fields, "workloadDetails", "gke", "namespace") == namespace })
}

func (s *Server) runs(wanted func(*revision) bool) []Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.publishDue(s.clock.Now())
	var runs []Run
	for _, r := range s.store.readable {
		if wanted(r) {
			runs = append(runs, summarise(r))
		}
	}
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Region, b.Region), cmp.Compare(a.ID, b.ID))
	})
	return runs
}

// Requests returns every request so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func summarise(r *revision) Run {
	run := Run{
		Project: r.key.project, Region: r.key.region, ID: r.key.id,
		Phase:        text(r.fields, "runPhase"),
		DisplayName:  text(r.fields, "displayName"),
		RunGroup:     cmp.Or(text(r.fields, "runSet"), text(r.fields, "runGroup")),
		GCSPath:      text(r.fields, "artifacts", "gcsPath"),
		ErrorDetails: text(r.fields, "errorDetails"),
		Tools:        toolNames(r.fields),
		Workload:     workloadOf(r.fields),
	}
	if labels := child(r.fields, "labels"); len(labels) > 0 {
		run.Labels = map[string]string{}
		for key := range labels {
			run.Labels[key] = text(labels, key)
		}
	}
	return run
}

// workloadOf returns a value that is fit for ==, since its time is in UTC.
func workloadOf(run object) Workload {
	gke := child(run, "workloadDetails", "gke")
	created, _ := time.Parse(time.RFC3339, text(gke, "createTime")) // zero for a run outside GKE
	return Workload{
		Cluster: text(gke, "cluster"), Namespace: text(gke, "namespace"),
		Kind: text(gke, "kind"), Name: text(gke, "id"), CreatedAt: created.UTC(),
	}
}
