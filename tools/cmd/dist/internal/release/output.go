package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const checksumsFile = "SHA256SUMS"

// output gathers a release's files aside, so that a failed build leaves the last release whole.
type output struct {
	dir, staging string
	sums         map[string][]byte
}

func newOutput(dir string) (*output, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	staging, err := os.MkdirTemp(dir, ".staging-") // On the same file system, for the renames.
	return &output{dir: dir, staging: staging, sums: map[string][]byte{}}, err
}

func (o *output) add(name string, write func(io.Writer) error) error {
	file, err := os.Create(filepath.Join(o.staging, name))
	if err != nil {
		return err
	}
	digest := sha256.New()
	if err := errors.Join(write(io.MultiWriter(file, digest)), file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	o.sums[name] = digest.Sum(nil)
	return nil
}

// publish replaces the folder's last release, and returns the names of the new files.
func (o *output) publish() ([]string, error) {
	if err := o.removeLastRelease(); err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(o.sums))
	var list []byte
	for _, name := range names {
		if err := os.Rename(filepath.Join(o.staging, name), filepath.Join(o.dir, name)); err != nil {
			return nil, err
		}
		list = fmt.Appendf(list, "%x  %s\n", o.sums[name], name)
	}
	return append(names, checksumsFile), os.WriteFile(filepath.Join(o.dir, checksumsFile), list, 0o644)
}

// removeLastRelease goes by its checksums file, since the folder is the user's choice and may hold more.
func (o *output) removeLastRelease() error {
	list, err := os.ReadFile(filepath.Join(o.dir, checksumsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, match := range regexp.MustCompile(`(?m)^[0-9a-f]{64}  (runhub[\w.-]+)$`).FindAllSubmatch(list, -1) {
		if err := os.Remove(filepath.Join(o.dir, string(match[1]))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
