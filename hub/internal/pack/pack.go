// Package pack makes a run small, for the history and for the hub's memory: JSON, compressed with Zstandard.
package pack

import (
	_ "embed"
	jsonv1 "encoding/json"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// dictionary has the texts that most runs share, which halves their size. Histories have been written
// with it, so it must never change: a better one gets a new ID, and the decoder keeps both.
//
//go:embed dictionary-1.txt
var dictionary []byte

const dictionaryID = 1

// Packer is safe for concurrent use.
type Packer struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

// New returns a packer.
func New() Packer {
	// Only a bad option fails. A small window keeps the heap small, and suits runs of a few kilobytes.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderDictRaw(dictionaryID, dictionary), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<16))
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderDictRaw(dictionaryID, dictionary))
	return Packer{encoder, decoder}
}

// Marshal returns a run's JSON, as the API server has it.
func Marshal(run *v1alpha1.MLRun) ([]byte, error) { return jsonv1.Marshal(run) }

// Unmarshal is the reverse of Marshal. It takes half the time that package encoding/json does.
func Unmarshal(text []byte) (*v1alpha1.MLRun, error) {
	run := &v1alpha1.MLRun{}
	return run, json.Unmarshal(text, run)
}

// Compress compresses the JSON that Marshal returns.
func (p Packer) Compress(text []byte) []byte { return p.encoder.EncodeAll(text, nil) }

// Expand is the reverse of Compress.
func (p Packer) Expand(packed []byte) ([]byte, error) { return p.decoder.DecodeAll(packed, nil) }

// Unpack returns the run in what Compress has returned.
func (p Packer) Unpack(packed []byte) (*v1alpha1.MLRun, error) {
	text, err := p.Expand(packed)
	if err != nil {
		return nil, err
	}
	return Unmarshal(text)
}
