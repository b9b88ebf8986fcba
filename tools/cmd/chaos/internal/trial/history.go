package trial

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// filedRuns reads the hub's history through `runhub backup`, while the hub runs.
func (t *trial) filedRuns() (runs []v1alpha1.MLRun, err error) {
	backup, err := t.box.Command(filepath.Join(t.Bin, "runhub"), "backup", "-", "--state-dir", t.fleet.StateDir(t.hub.name)).Output()
	if err != nil {
		return nil, fmt.Errorf("runhub backup: %w", err)
	}
	plain, err := gzip.NewReader(bytes.NewReader(backup))
	if err != nil {
		return nil, err
	}
	for lines := json.NewDecoder(plain); ; {
		var line struct{ Run *v1alpha1.MLRun }
		if err := lines.Decode(&line); errors.Is(err, io.EOF) {
			return runs, nil
		} else if err != nil {
			return nil, err
		} else if line.Run != nil {
			runs = append(runs, *line.Run)
		}
	}
}
