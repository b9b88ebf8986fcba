// Package image builds OCI images of one static program, with no base image, daemon or network.
package image

import (
	"bytes"
	"io"
	"os"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"runhub.dev/runhub/tools/cmd/dist/internal/archive"
)

// Image is one program, for one or more Linux architectures.
type Image struct {
	// Program is the binary's name, in the root folder.
	Program string
	// Version is also the tag.
	Version  string
	Date     time.Time
	Binaries []Binary
}

// Binary is the program for one architecture.
type Binary struct {
	// Arch is a GOARCH.
	Arch string
	Data []byte
}

// Write writes an OCI image layout as a tar file, which has one tagged index of all architectures.
func (i Image) Write(to io.Writer) error {
	var index v1.ImageIndex = empty.Index
	for _, binary := range i.Binaries {
		platform := &v1.Platform{OS: "linux", Architecture: binary.Arch}
		image, err := i.build(platform, binary.Data)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}

	dir, err := os.MkdirTemp("", "runhub-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := folder.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": i.Version})); err != nil {
		return err
	}
	files := archive.Tree{}
	if err := files.Add(os.DirFS(dir), "."); err != nil {
		return err
	}
	return files.WriteTar(to, i.Date)
}

func (i Image) build(platform *v1.Platform, binary []byte) (v1.Image, error) {
	created := v1.Time{Time: i.Date.UTC()}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: created, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: user, Entrypoint: []string{"/" + i.Program}, WorkingDir: "/",
			Labels: map[string]string{"org.opencontainers.image.title": i.Program, "org.opencontainers.image.version": i.Version},
		},
	})
	if err != nil {
		return nil, err
	}
	image = mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON)
	for _, files := range []archive.Tree{systemFiles(), {i.Program: archive.Program(binary)}} {
		layer, err := newLayer(files, i.Date)
		if err != nil {
			return nil, err
		}
		if image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: created, CreatedBy: "make dist"}}); err != nil {
			return nil, err
		}
	}
	return image, nil
}

func newLayer(files archive.Tree, date time.Time) (v1.Layer, error) {
	// Compressed here, once: the library would do it again for each read.
	var compressed bytes.Buffer
	if err := files.WriteTarGz(&compressed, date); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(compressed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}
