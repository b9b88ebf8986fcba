package emulator

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	defaultPageSize = 10
	maxPageSize     = 1000
)

func (s *Server) get(c *call) answer {
	run := s.store.readable[c.runKey]
	if run == nil {
		return s.notFound(c)
	}
	return ok(s.renderRun(run))
}

func (s *Server) notFound(c *call) answer {
	return refuse(codeNotFound, "Resource '%s' was not found", s.runName(c.runKey)).answer()
}

func (s *Server) list(c *call) answer {
	size, sizeErr := parsePageSize(c.params["pageSize"])
	matches, filterErr := parseFilter(c.params["filter"])
	sorting, orderErr := parseOrder(c.params["orderBy"])
	query := c.params["filter"] + "\n" + c.params["orderBy"]
	after, tokenErr := parsePageToken(c.params["pageToken"], query)
	if err := errors.Join(sizeErr, filterErr, orderErr, tokenErr); err != nil {
		return invalid(err).answer()
	}

	var runs []*revision
	for key, run := range s.store.readable {
		if key.destination == c.destination && matches(run) &&
			(after == position{} || sorting.compare(sorting.position(run), after) > 0) {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b *revision) int { return sorting.compare(sorting.position(a), sorting.position(b)) })

	page := object{}
	if len(runs) > size {
		runs = runs[:size]
		page["nextPageToken"] = pageToken{Query: query, After: sorting.position(runs[size-1])}.String()
	}
	for _, run := range runs {
		page["machineLearningRuns"] = append(items(page, "machineLearningRuns"), s.renderRun(run))
	}
	return ok(page)
}

func parsePageSize(param string) (int, error) {
	size, err := strconv.Atoi(cmp.Or(param, "0"))
	if err != nil || size < 0 {
		return 0, fmt.Errorf("pageSize must be a number from 0 up, not %q", param)
	}
	return min(cmp.Or(size, defaultPageSize), maxPageSize), nil
}

// pageToken holds a position instead of an offset, so that writes between two
// pages neither repeat nor hide a run.
type pageToken struct {
	Query string
	After position
}

func (t pageToken) String() string {
	encoded, _ := json.Marshal(t) // strings always encode
	return base64.RawURLEncoding.EncodeToString(encoded)
}

func parsePageToken(param, query string) (position, error) {
	if param == "" {
		return position{}, nil
	}
	var token pageToken
	decoded, err := base64.RawURLEncoding.DecodeString(param)
	if err != nil || json.Unmarshal(decoded, &token) != nil || token.Query != query {
		return position{}, errors.New("pageToken does not belong to this filter and order")
	}
	return token.After, nil
}

// renderRun follows the documented samples, which have no state and whose
// endTime is unset even once a run is completed.
func (s *Server) renderRun(r *revision) object {
	run := clone(r.fields)
	mapClusterProject(run, s.projectInAnswers)
	run["name"] = s.runName(r.key)
	run["etag"] = r.etag
	run["createTime"] = timestamp(r.created)
	run["updateTime"] = timestamp(r.updated)
	run["endTime"] = "0001-01-01T00:00:00Z"
	return run
}

// timestamp has a fixed width, so its results sort as the times do.
func timestamp(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000000000Z")
}
