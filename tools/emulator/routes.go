package emulator

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxBodyBytes = 1 << 20

// call is one request to the API.
type call struct {
	runKey
	operation  string
	permission string
	params     map[string]string // by camel-case name
	body       []byte
	malformed  error // what is wrong with params or body
	record     Request
	logIndex   int
}

// answer is the outcome of a call. With no status, the connection is dropped.
type answer struct {
	status   int
	body     object
	accepted bool // the call was a write, and it took or will take effect
}

func ok(body object) answer { return answer{status: http.StatusOK, body: body} }

// method is one method of the API. Its handler runs under the server's lock.
type method struct {
	permission string
	handle     func(*call) answer
	params     []string
}

func (s *Server) routes() http.Handler {
	const (
		parent = " /v1alpha/projects/{project}/locations/{region}"
		runs   = parent + "/machineLearningRuns"
		run    = runs + "/{run}"
		op     = parent + "/operations/{operation}"
	)
	mux := http.NewServeMux()
	for pattern, m := range map[string]method{
		"POST" + runs:  {"machineLearningRuns.create", s.create, []string{"machineLearningRunId"}},
		"GET" + runs:   {"machineLearningRuns.list", s.list, []string{"pageSize", "pageToken", "filter", "orderBy"}},
		"GET" + run:    {"machineLearningRuns.get", s.get, nil},
		"PATCH" + run:  {"machineLearningRuns.update", s.update, []string{"updateMask"}},
		"DELETE" + run: {"machineLearningRuns.delete", s.delete, []string{"force", "etag"}},
		"GET" + op:     {"operations.get", s.poll, nil},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c := s.receive(w, r, m)
			s.reply(w, c, s.dispatch(r.Context(), c, m))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.reply(w, s.receive(w, r, method{}), refuse(codeNotFound, "No method matches %s %s.", r.Method, r.URL.Path).answer())
	})
	return mux
}

// receive reads and logs a request. The body is read before any fault applies,
// because net/http notices a client's departure only after that.
func (s *Server) receive(w http.ResponseWriter, r *http.Request, m method) *call {
	c := &call{operation: r.PathValue("operation"), permission: "hypercomputecluster." + m.permission}
	c.params, c.malformed = parseParams(r.URL.RawQuery, m.params)
	var err error
	if c.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		c.malformed = fmt.Errorf("reading the body: %w", err)
	}
	c.region, c.id = r.PathValue("region"), r.PathValue("run")
	if r.Method == http.MethodPost {
		c.id = c.params["machineLearningRunId"]
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	c.project = s.projects.id(r.PathValue("project"))
	c.record = Request{
		Method: r.Method, Project: c.project, Region: c.region, RunID: c.id,
		Rival:      strings.HasPrefix(r.UserAgent(), rivalUserAgent),
		Authorized: r.Header.Get("Authorization") != "",
	}
	c.logIndex = len(s.requests)
	s.requests = append(s.requests, c.record)
	return c
}

func (s *Server) dispatch(ctx context.Context, c *call, m method) answer {
	fault := s.awaitFault(ctx, c.destination)
	if fault == Hang {
		return answer{}
	}
	if refusal := s.turnAway(c, fault); refusal != nil {
		return refusal.answer()
	}
	if c.malformed != nil {
		return invalid(c.malformed).answer()
	}
	if s.hookDrops(c, false) {
		return answer{}
	}
	a := s.handle(c, m)
	if a.accepted && s.hookDrops(c, true) {
		return answer{}
	}
	return a
}

func (s *Server) handle(c *call, m method) answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.publishDue(s.clock.Now())
	return m.handle(c)
}

func (s *Server) hookDrops(c *call, applied bool) bool {
	if c.record.Rival || (c.record.Method != http.MethodPost && c.record.Method != http.MethodPatch) {
		return false
	}
	s.mu.Lock()
	hook := s.onWrite
	s.mu.Unlock()
	return hook != nil && hook(c.record, applied)
}

func (s *Server) reply(w http.ResponseWriter, c *call, a answer) {
	if a.status == 0 {
		panic(http.ErrAbortHandler) // net/http's way to close a connection in silence
	}
	s.mu.Lock()
	s.requests[c.logIndex].Status = a.status
	s.mu.Unlock()

	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	if a.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a.body) // fails only if the client has left
}

// parseParams takes each known parameter in camel or snake case. Like Google's
// front end it refuses the rest, so that a misspelling does not go unnoticed.
func parseParams(rawQuery string, known []string) (map[string]string, error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("parsing the query: %w", err)
	}
	params := map[string]string{}
	for spelling, values := range query {
		name := camelCase(spelling)
		if !slices.Contains(known, name) && name != "alt" && name != "prettyPrint" {
			return nil, fmt.Errorf("cannot bind query parameter %q", spelling)
		}
		if _, seen := params[name]; seen || len(values) > 1 {
			return nil, fmt.Errorf("query parameter %q is given twice", name)
		}
		params[name] = values[0]
	}
	return params, nil
}

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
