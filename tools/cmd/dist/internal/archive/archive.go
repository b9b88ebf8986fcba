// Package archive writes tar files whose bytes depend on nothing but their entries and a date.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

// Entry is a file, a symbolic link or a folder.
type Entry struct {
	kind byte
	mode int64
	data []byte
	link string
}

// File is a file that all may read.
func File(data []byte) Entry { return Entry{kind: tar.TypeReg, mode: 0o644, data: data} }

// Program is a file that all may run.
func Program(data []byte) Entry { return Entry{kind: tar.TypeReg, mode: 0o755, data: data} }

// Link is a symbolic link.
func Link(target string) Entry { return Entry{kind: tar.TypeSymlink, mode: 0o777, link: target} }

// TempDir is a folder that all may write, as /tmp is.
func TempDir() Entry { return Entry{kind: tar.TypeDir, mode: 0o1777} }

// Data returns a file's content.
func (e Entry) Data() []byte { return e.data }

// Tree has entries by their slash-separated paths. The folders above them are implied.
type Tree map[string]Entry

// Add copies a file, or all files below a folder. It follows links, whose targets may not be in the tree.
func (t Tree) Add(source fs.FS, name string) error {
	info, err := fs.Stat(source, name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		data, err := fs.ReadFile(source, name)
		t[name] = File(data)
		return err
	}
	children, err := fs.ReadDir(source, name)
	for _, child := range children {
		err = errors.Join(err, t.Add(source, path.Join(name, child.Name())))
	}
	return err
}

// Under returns the same entries inside a folder.
func (t Tree) Under(folder string) Tree {
	moved := Tree{}
	for name, entry := range t {
		moved[path.Join(folder, name)] = entry
	}
	return moved
}

// WriteTar writes the entries in order of path, owned by root.
func (t Tree) WriteTar(to io.Writer, date time.Time) error {
	all := Tree{}
	for name := range t {
		for dir := path.Dir(name); path.Dir(dir) != dir; dir = path.Dir(dir) {
			all[dir] = Entry{kind: tar.TypeDir, mode: 0o755}
		}
	}
	maps.Copy(all, t)

	w := tar.NewWriter(to)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		entry := all[name]
		header := &tar.Header{Typeflag: entry.kind, Name: name, Linkname: entry.link, Mode: entry.mode, Size: int64(len(entry.data)), ModTime: date}
		if entry.kind == tar.TypeDir {
			header.Name += "/"
		}
		if err := w.WriteHeader(header); err != nil {
			return fmt.Errorf("archiving %s: %w", name, err)
		}
		if _, err := w.Write(entry.data); err != nil {
			return fmt.Errorf("archiving %s: %w", name, err)
		}
	}
	return w.Close()
}

// WriteTarGz is WriteTar, compressed.
func (t Tree) WriteTarGz(to io.Writer, date time.Time) error {
	w := gzip.NewWriter(to)
	return errors.Join(t.WriteTar(w, date), w.Close())
}
