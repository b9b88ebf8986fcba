package history

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/usage"
)

// codec turns runs and their sheets into columns, and back. It is safe for concurrent use.
type codec struct {
	packer   *zstd.Encoder
	unpacker *zstd.Decoder
}

func newCodec() codec {
	// Only a bad option fails. A small window keeps the heap small, and suits runs of a few kilobytes.
	packer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<16))
	unpacker, _ := zstd.NewReader(nil)
	return codec{packer, unpacker}
}

func corrupt(err error) error {
	return &FaultError{Kind: Corrupt, Err: fmt.Errorf("a run cannot be read: %w", err)}
}

func (c codec) pack(text []byte) []byte { return c.packer.EncodeAll(text, nil) }

func (c codec) unpack(record []byte) (*v1alpha1.MLRun, error) {
	text, err := c.unpacker.DecodeAll(record, nil)
	if err != nil {
		return nil, corrupt(err)
	}
	return decode(text)
}

func decode(text []byte) (*v1alpha1.MLRun, error) {
	run := &v1alpha1.MLRun{}
	if err := json.Unmarshal(text, run); err != nil {
		return nil, corrupt(err)
	}
	return run, nil
}

// packSheet returns a null for a run that has no settled sheet.
func packSheet(run *v1alpha1.MLRun) (column sql.Null[[]byte], err error) {
	if sheet := usage.SettledSheetOf(run); sheet != nil {
		column.V, err = cbor.Marshal(sheet)
		column.Valid = true
	}
	return column, err
}

// LiveSheet makes the sheet of a run that has no settled one.
type LiveSheet func(*v1alpha1.MLRun) *usage.Sheet

// sheetColumns are what unpackSheet takes.
const sheetColumns = "sheet, CASE WHEN sheet IS NULL THEN " + recordColumn + " END"

func (c codec) unpackSheet(settled, record []byte, live LiveSheet) (*usage.Sheet, error) {
	if len(settled) == 0 {
		run, err := c.unpack(record)
		if err != nil {
			return nil, err
		}
		return live(run), nil
	}
	sheet := &usage.Sheet{}
	if err := cbor.Unmarshal(settled, sheet); err != nil {
		return nil, corrupt(err)
	}
	return sheet, nil
}
