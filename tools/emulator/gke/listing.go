package gke

import (
	"net/http"
)

// ListingFault is what is wrong with a project's listings, of clusters and of memberships alike. The
// zero value is health.
type ListingFault struct {
	// Missing is a location that is left out, and reported as such.
	Missing string
	// Code, if set, is the HTTP status of every answer. The page quotes the request's token, as a
	// proxy's may.
	Code int
	// Hang holds each request until the fault changes.
	Hang bool
}

// SetListingFault applies to the listings that follow, and to those that hang.
func (s *Server) SetListingFault(project string, fault ListingFault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[ProjectNumber(project)] = fault
	close(s.faultChanged)
	s.faultChanged = make(chan struct{})
}

// Listings returns how many listings of a project have begun, whatever became of them.
func (s *Server) Listings(project string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listings[ProjectNumber(project)]
}

// listing counts a request and applies its project's fault, leaving the missing location to list.
func (s *Server) listing(list func(w http.ResponseWriter, r *http.Request, missing string)) http.HandlerFunc {
	return s.authenticated(func(w http.ResponseWriter, r *http.Request) {
		project := ProjectNumber(r.PathValue("project"))
		if r.FormValue("pageToken") == "" {
			s.mu.Lock()
			s.listings[project]++
			s.mu.Unlock()
		}
		fault, changed := s.faultOf(project)
		for ; fault.Hang; fault, changed = s.faultOf(project) {
			select {
			case <-changed:
			case <-r.Context().Done():
				return
			}
		}
		if fault.Code != 0 {
			http.Error(w, "Cannot serve the request with Authorization: "+r.Header.Get("Authorization"), fault.Code)
			return
		}
		list(w, r, fault.Missing)
	})
}

func (s *Server) faultOf(project string) (fault ListingFault, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults[project], s.faultChanged
}
