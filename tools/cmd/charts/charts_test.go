package main

import (
	"os"
	"strings"
	"testing"
)

func TestChartsFollowTheirSources(t *testing.T) {
	for name, tc := range map[string]struct {
		file, wantErr string
		fixable       bool
	}{
		"a changed role":         {"rbac/worker.yaml", "generated/worker/worker.yaml is out of date", true},
		"a changed CRD":          {"crd/runhub.dev_mlruns.yaml", "generated/manager/runhub.dev_mlruns.yaml is out of date", true},
		"changed templates":      {hubChart + sharedTemplates, workerChart + sharedTemplates + " is out of date", true},
		"a copy with no source":  {workerChart + "/generated/spoke/old.yaml", "old.yaml is out of date", true},
		"a source with no chart": {"rbac/new.yaml", "new.yaml is in no chart", false},
	} {
		t.Run(name, func(t *testing.T) {
			writer := tree{dir: t.TempDir()}
			checker := tree{dir: writer.dir, check: true}
			if err := os.CopyFS(writer.dir, os.DirFS("../../../config")); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(writer.path(tc.file), []byte("changed\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			for range 2 { // A check must not mend anything.
				if err := syncCharts(checker); err == nil || !strings.Contains(err.Error(), tc.wantErr) {
					t.Fatalf("got %v, want %q", err, tc.wantErr)
				}
			}
			for _, config := range []tree{writer, checker} {
				if err := syncCharts(config); (err == nil) != tc.fixable {
					t.Errorf("%+v: got %v, want success: %t", config, err, tc.fixable)
				}
			}
		})
	}
}
