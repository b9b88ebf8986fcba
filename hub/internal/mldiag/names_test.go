package mldiag

import "testing"

func TestRegionOf(t *testing.T) {
	for name, tc := range map[string]struct{ location, want string }{
		"a region":   {"us-east4", "us-east4"},
		"a zone":     {"europe-west4-b", "europe-west4"},
		"two digits": {"europe-west10-a", "europe-west10"},
		"an AI zone": {"us-central1-ai1a", "us-central1"},
		"unknown":    {"", ""},
	} {
		t.Run(name, func(t *testing.T) { want(t, "region", tc.want, RegionOf(tc.location)) })
	}
}

func TestClusterMayBe(t *testing.T) {
	known := Cluster{Project: "ml", Location: "us-east4-a", Name: "gke"}
	for name, tc := range map[string]struct {
		path string
		want bool
	}{
		"as we write it":          {known.String(), true},
		"slashes around it":       {"/projects/ml/locations/us-east4-a/clusters/gke/", true},
		"a project number":        {"projects/123456/locations/us-east4-a/clusters/gke", true},
		"a bare name":             {"gke", true},
		"its zone's region":       {"projects/ml/locations/us-east4/clusters/gke", true},
		"another region":          {"projects/ml/locations/us-east1/clusters/gke", false},
		"another project":         {"projects/ml2/locations/us-east4-a/clusters/gke", false},
		"another, with a service": {"//container.googleapis.com/projects/ml2/locations/us-east4-a/clusters/gke", false},
		"another zone":            {"projects/123456/zones/us-east4-b/clusters/gke", false},
		"another name":            {"projects/ml/locations/us-east4-a/clusters/gke2", false},
		"none":                    {"", false},
	} {
		t.Run(name, func(t *testing.T) { want(t, "may be", tc.want, parseCluster(tc.path).MayBe(known)) })
	}
}

func TestNamesAreEscaped(t *testing.T) {
	name := Name{Destination{Project: "example.com:ml", Region: "us-east4"}, "a/b?"}
	want(t, "path", "projects/example.com:ml/locations/us-east4/machineLearningRuns/a%2Fb%3F", name.path())
	want(t, "link", "https://console.cloud.google.com/kubernetes/aiml/run/us-east4/a%2Fb%3F?project=example.com%3Aml", name.ConsoleLink())
}
