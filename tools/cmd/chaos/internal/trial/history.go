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
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
)

// filed reads the hub's history through `runhub backup`, while the hub runs.
func (t *trial) filed() (runs []v1alpha1.MLRun, tails []spokeapi.Tail, err error) {
	backup, err := t.box.Command(filepath.Join(t.Bin, "runhub"), "backup", "-", "--state-dir", t.fleet.StateDir(t.hub.name)).Output()
	if err != nil {
		return nil, nil, fmt.Errorf("runhub backup: %w", err)
	}
	plain, err := gzip.NewReader(bytes.NewReader(backup))
	if err != nil {
		return nil, nil, err
	}
	for lines := json.NewDecoder(plain); ; {
		var line struct {
			Run  *v1alpha1.MLRun
			Tail *struct{ Tail spokeapi.Tail }
		}
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return runs, tails, nil
		case err != nil:
			return nil, nil, err
		case line.Run != nil:
			runs = append(runs, *line.Run)
		case line.Tail != nil:
			tails = append(tails, line.Tail.Tail)
		}
	}
}
