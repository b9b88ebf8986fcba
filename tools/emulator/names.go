package emulator

import (
	"hash/fnv"
	"regexp"
	"strconv"
)

var (
	numberPattern  = regexp.MustCompile(`^[0-9]+$`)
	clusterPattern = regexp.MustCompile(`^/?projects/([^/]+)/(locations/([^/]+)/clusters/[^/]+)$`)
)

// projects maps the number of each project seen so far to its ID.
type projects map[string]string

// id returns the ID of a project given by ID or number. A number that the
// server never handed out stands for a project of its own.
func (p projects) id(project string) string {
	if id, known := p[project]; known {
		return id
	}
	p[projectNumber(project)] = project
	return project
}

// projectNumber derives twelve digits from an ID, the same in every server.
func projectNumber(id string) string {
	if numberPattern.MatchString(id) {
		return id
	}
	h := fnv.New64a()
	h.Write([]byte(id))
	return strconv.FormatUint(1e11+h.Sum64()%9e11, 10)
}

// mapClusterProject rewrites the project in the path of a run's cluster, and
// drops the path's optional leading slash.
func mapClusterProject(run object, rewrite func(string) string) {
	gke := child(run, "workloadDetails", "gke")
	if m := clusterPattern.FindStringSubmatch(text(gke, "cluster")); m != nil {
		gke["cluster"] = "projects/" + rewrite(m[1]) + "/" + m[2]
	}
}

// clusterOf returns the project and location of a run's cluster, if it has one.
func clusterOf(run object) (project, location string) {
	m := clusterPattern.FindStringSubmatch(text(run, "workloadDetails", "gke", "cluster"))
	if m == nil {
		return "", ""
	}
	return m[1], m[3]
}

func (s *Server) projectInAnswers(id string) string {
	if s.behaviour.ProjectIDInAnswers {
		return id
	}
	return projectNumber(id)
}

func (s *Server) parentName(d destination) string {
	return "projects/" + s.projectInAnswers(d.project) + "/locations/" + d.region
}

func (s *Server) runName(key runKey) string {
	return s.parentName(key.destination) + "/machineLearningRuns/" + key.id
}
