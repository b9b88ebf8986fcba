package gke

import (
	"hash/crc32"
	"net/http"
	"strconv"
	"strings"
)

// ProjectNumber returns the number of a project that is given by its ID or its number.
func ProjectNumber(project string) string {
	if strings.Trim(project, "0123456789") == "" {
		return project
	}
	return strconv.FormatUint(1e11+uint64(crc32.ChecksumIEEE([]byte(project))), 10)
}

func sameProject(a, b string) bool { return ProjectNumber(a) == ProjectNumber(b) }

func getProject(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, map[string]string{"name": "projects/" + ProjectNumber(r.PathValue("project")), "state": "ACTIVE"})
}
