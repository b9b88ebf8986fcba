package ui

import "net/http"

type listView struct {
	frame
	results
	Search search
}

func (s *Server) serveList(w http.ResponseWriter, r *http.Request) {
	view := listView{frame: s.newFrame("Runs", "runs"), Search: parseSearch(r.URL.Query())}
	s.index.read(func(runs []*summary) { view.results = view.Search.run(runs) })
	view.warnAboutWorkers(view.openOn)
	render(w, http.StatusOK, s.views.list, view)
}
