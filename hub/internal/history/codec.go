package history

import (
	"cmp"
	"fmt"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/usage"
)

func corrupt(err error) error {
	if err == nil {
		return nil
	}
	return &FaultError{Kind: Corrupt, Err: fmt.Errorf("a run cannot be read: %w", err)}
}

func (db *DB) unpack(record []byte) (*v1alpha1.MLRun, error) {
	run, err := db.packer.Unpack(record)
	return run, corrupt(err)
}

// LiveSheet computes the usage sheet of a run that has not settled, and so has no stored sheet.
type LiveSheet func(*v1alpha1.MLRun) *usage.Sheet

// sheetColumns are what unpackSheet takes.
const sheetColumns = "sheet, CASE WHEN sheet IS NULL THEN " + recordColumn + " END"

func (db *DB) unpackSheet(settled, record []byte, live LiveSheet) (*usage.Sheet, error) {
	if len(settled) == 0 {
		run, err := db.unpack(record)
		if err != nil {
			return nil, err
		}
		return live(run), nil
	}
	bundles, err := usage.Decode(settled)
	if len(bundles) != 1 {
		return nil, corrupt(cmp.Or(err, usage.ErrMalformed))
	}
	return bundles[0].Sheet, nil
}
