package emulator

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
)

const maxLabels = 64

var (
	// The real rule for IDs is unknown; this one admits every ID seen in public.
	runIDPattern      = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,254}$`)
	labelKeyPattern   = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	labelValuePattern = regexp.MustCompile(`^[a-z0-9_-]{0,63}$`)
	bucketPathPattern = regexp.MustCompile(`^gs://[^/]+`)
)

// schema holds the writable fields that are known, to check types and values.
type schema struct {
	DisplayName  string              `json:"displayName"`
	RunSet       string              `json:"runSet"`
	RunGroup     string              `json:"runGroup"`
	RunPhase     string              `json:"runPhase"`
	ErrorDetails string              `json:"errorDetails"`
	Orchestrator string              `json:"orchestrator"`
	Tools        []map[string]object `json:"tools"`
	Labels       map[string]string   `json:"labels"`
	Configs      struct {
		User     map[string]string `json:"userConfigs"`
		Software map[string]string `json:"softwareConfigs"`
		Hardware map[string]string `json:"hardwareConfigs"`
	} `json:"configs"`
	Artifacts *struct {
		GCSPath string `json:"gcsPath"`
	} `json:"artifacts"`
	WorkloadDetails struct {
		GKE     *gkeSchema `json:"gke"`
		Targets []object   `json:"targets"`
	} `json:"workloadDetails"`
}

type gkeSchema struct {
	ID             string            `json:"id"`
	Kind           string            `json:"kind"`
	Cluster        string            `json:"cluster"`
	Namespace      string            `json:"namespace"`
	CreateTime     time.Time         `json:"createTime"`
	ParentWorkload string            `json:"parentWorkload"`
	Labels         map[string]string `json:"labels"`
}

// decodeRun returns the writable fields of a request's body, and its etag.
func decodeRun(body []byte) (run object, etag string, err error) {
	if err := json.Unmarshal(body, &run); err != nil {
		return nil, "", fmt.Errorf("invalid JSON payload: %w", err)
	}
	if run == nil {
		return nil, "", errors.New("the body must be a run")
	}
	etag = text(run, "etag")
	for _, name := range []string{"@type", "name", "etag", "state", "metrics", "createTime", "updateTime", "endTime"} {
		delete(run, name)
	}
	dropNulls(run)

	artifacts := child(run, "artifacts")
	if path, snake := artifacts["gcs_path"]; snake {
		if _, camel := artifacts["gcsPath"]; camel {
			return nil, "", errors.New("artifacts has both gcsPath and gcs_path")
		}
		artifacts["gcsPath"] = path
		delete(artifacts, "gcs_path")
	}
	return run, etag, nil
}

// dropNulls follows protobuf's JSON mapping, in which null means unset.
func dropNulls(o object) {
	for name, value := range o {
		switch value := value.(type) {
		case nil:
			delete(o, name)
		case object:
			dropNulls(value)
		}
	}
}

func validateRun(run object) error {
	encoded, err := json.Marshal(run)
	if err != nil {
		return err
	}
	var r schema
	if err := json.Unmarshal(encoded, &r); err != nil {
		return fmt.Errorf("invalid JSON payload: %w", err)
	}
	switch {
	case !slices.Contains([]string{"GKE", "GCE", "SLURM", "CUSTOM"}, r.Orchestrator):
		return fmt.Errorf("orchestrator must be GKE, GCE, SLURM or CUSTOM, not %q", r.Orchestrator)
	case !slices.Contains([]string{"", "RUN_PHASE_UNSPECIFIED", phaseActive, phaseCompleted, phaseFailed}, r.RunPhase):
		return fmt.Errorf("runPhase must be ACTIVE, COMPLETED or FAILED, not %q", r.RunPhase)
	case slices.ContainsFunc(r.Tools, func(tool map[string]object) bool { return len(tool) != 1 }):
		return errors.New("each item of tools must hold one tool")
	case r.Artifacts != nil && !bucketPathPattern.MatchString(r.Artifacts.GCSPath):
		return fmt.Errorf("artifacts.gcsPath must start with gs://BUCKET, not %q", r.Artifacts.GCSPath)
	case r.Orchestrator == "GKE" && r.WorkloadDetails.GKE == nil:
		return errors.New("workloadDetails.gke is required with the orchestrator GKE")
	}
	return errors.Join(validateLabels(r.Labels), validateGKE(r.WorkloadDetails.GKE))
}

func validateLabels(labels map[string]string) error {
	if len(labels) > maxLabels {
		return fmt.Errorf("a run may have %d labels, not %d", maxLabels, len(labels))
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !labelKeyPattern.MatchString(key) {
			return fmt.Errorf("label key %q must match %s", key, labelKeyPattern)
		}
		if !labelValuePattern.MatchString(labels[key]) {
			return fmt.Errorf("value %q of label %s must match %s", labels[key], key, labelValuePattern)
		}
	}
	return nil
}

func validateGKE(gke *gkeSchema) error {
	switch {
	case gke == nil:
		return nil
	case gke.ID == "", gke.Kind == "", gke.Namespace == "", gke.CreateTime.IsZero():
		return errors.New("workloadDetails.gke requires id, kind, namespace and createTime")
	case !clusterPattern.MatchString(gke.Cluster):
		return fmt.Errorf("workloadDetails.gke.cluster must be projects/*/locations/*/clusters/*, not %q", gke.Cluster)
	}
	return nil
}
