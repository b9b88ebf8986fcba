package ui

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
)

const pageSize = 50

// search is what the list's URL asks for.
type search struct {
	Text, Cluster, Namespace string
	Phase                    v1alpha1.Phase
	// from starts a later page. Unlike an offset, it holds the page still while runs are submitted.
	from *position
}

func parseSearch(values url.Values) search {
	s := search{Text: values.Get("q"), Cluster: values.Get("cluster"), Namespace: values.Get("namespace"), Phase: v1alpha1.Phase(values.Get("phase"))}
	seconds, uid, _ := strings.Cut(values.Get("from"), ".")
	if submitted, err := strconv.ParseInt(seconds, 10, 64); err == nil {
		s.from = &position{submitted, types.UID(uid)}
	}
	return s
}

// link leads to the page of the same search that starts at matches[first].
func (s search) link(matches []*summary, first int) string {
	values := url.Values{}
	for key, value := range map[string]string{"q": s.Text, "cluster": s.Cluster, "namespace": s.Namespace, "phase": string(s.Phase)} {
		if value != "" {
			values.Set(key, value)
		}
	}
	if first > 0 {
		values.Set("from", strconv.FormatInt(matches[first].Submitted, 10)+"."+string(matches[first].UID))
	}
	return (&url.URL{Path: "/", RawQuery: values.Encode()}).String()
}

type phaseCount struct {
	Phase v1alpha1.Phase
	Count int
}

// results are one page of a search, and the choices that would change it.
type results struct {
	Rows []summary
	// First and Last number the rows, from 1, among the Matches. Total counts every run.
	First, Last, Matches, Total int
	// Newer and Older link to the neighbouring pages, if there are any.
	Newer, Older string
	// Phases count what would match under each phase, and AnyPhase under none.
	Phases               []phaseCount
	AnyPhase             int
	Clusters, Namespaces []string

	// openOn has the workers on which any run has an open attempt. A run that is stale may be
	// missing from the matches for that very reason.
	openOn []string
}

func (s search) run(runs []*summary) (r results) {
	words := strings.Fields(strings.ToLower(s.Text))
	// What the URL asks for stays among the choices, even if no run has it.
	clusters, namespaces, openOn := sets.New(s.Cluster), sets.New(s.Namespace), sets.New[string]()
	counts := map[v1alpha1.Phase]int{s.Phase: 0}
	var matches []*summary
	for _, run := range runs {
		clusters.Insert(run.Cluster)
		namespaces.Insert(run.Namespace)
		openOn.Insert(run.openOn...)
		if s.Cluster != "" && run.Cluster != s.Cluster && !slices.Contains(run.openOn, s.Cluster) || s.Namespace != "" && run.Namespace != s.Namespace ||
			slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(run.text, word) }) {
			continue
		}
		r.AnyPhase++
		counts[run.Phase]++
		if s.Phase == "" || run.Phase == s.Phase {
			matches = append(matches, run)
		}
	}
	r.Total, r.Matches = len(runs), len(matches)
	r.Clusters, r.Namespaces, r.openOn = sets.List(clusters.Delete("")), sets.List(namespaces.Delete("")), sets.List(openOn)
	newer := sets.KeySet(counts).Delete(api.Phases()...).Delete("") // A later hub may know more phases.
	for _, phase := range append(api.Phases(), sets.List(newer)...) {
		r.Phases = append(r.Phases, phaseCount{phase, counts[phase]})
	}
	s.cut(matches, &r)
	return r
}

func (s search) cut(matches []*summary, r *results) {
	first := 0
	if s.from != nil {
		first, _ = slices.BinarySearchFunc(matches, *s.from, func(run *summary, from position) int { return run.compare(from) })
	}
	if first == len(matches) { // The page's runs are gone.
		first = max(0, first-pageSize)
	}
	r.First, r.Last = first+1, min(first+pageSize, len(matches))
	for _, run := range matches[first:r.Last] {
		r.Rows = append(r.Rows, *run)
	}
	if first > 0 {
		r.Newer = s.link(matches, first-pageSize)
	}
	if r.Last < len(matches) {
		r.Older = s.link(matches, r.Last)
	}
}
