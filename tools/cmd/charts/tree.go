package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// tree is the config folder. Paths within it have slashes.
type tree struct {
	dir string
	// check turns every change into an error.
	check bool
}

func (t tree) path(name string) string { return filepath.Join(t.dir, filepath.FromSlash(name)) }

func (t tree) glob(pattern string) ([]string, error) { return fs.Glob(os.DirFS(t.dir), pattern) }

// sync writes the wanted files, and removes any other that matches owned.
func (t tree) sync(wanted map[string][]byte, owned string) error {
	present, err := t.glob(owned)
	errs := []error{err}
	for _, name := range present {
		if _, keep := wanted[name]; !keep {
			errs = append(errs, t.change(name, os.Remove))
		}
	}
	for name, content := range wanted {
		if current, err := os.ReadFile(t.path(name)); err != nil || !bytes.Equal(current, content) {
			errs = append(errs, t.change(name, func(path string) error {
				return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
			}))
		}
	}
	return errors.Join(errs...)
}

func (t tree) change(name string, do func(path string) error) error {
	if t.check {
		return fmt.Errorf("%s is out of date: run make generate", t.path(name))
	}
	return do(t.path(name))
}
