// Package release assembles the files of one runhub release.
package release

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"runhub.dev/runhub/tools/cmd/dist/internal/archive"
	"runhub.dev/runhub/tools/cmd/dist/internal/image"
)

// Release is all that the files' bytes depend on.
type Release struct {
	Version   Version
	Date      time.Time
	Platforms []Platform
	// Source is the checkout.
	Source fs.FS
	// Compile builds the programs into a folder.
	Compile func(ctx context.Context, version Version, platform Platform, dir string) error
	// Progress receives a line for each slow step, and for each file.
	Progress io.Writer
}

func programs() []string { return []string{"runhub", "runhub-spoke"} }

// Write builds the release into dir, in place of the last one there.
func (r Release) Write(ctx context.Context, dir string) error {
	out, err := newOutput(dir)
	if err != nil {
		return err
	}
	defer os.RemoveAll(out.staging)

	// First, because it fails fastest.
	config, err := configFiles(r.Source, r.Version)
	if err != nil {
		return err
	}
	if err := r.addArchive(out, "config", config); err != nil {
		return err
	}
	forImages := map[string][]image.Binary{}
	for _, platform := range r.Platforms {
		files, err := r.build(ctx, platform)
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		if err := r.addArchive(out, platform.OS+"_"+platform.Arch, files); err != nil {
			return err
		}
		if platform.OS == "linux" {
			for _, program := range programs() {
				forImages[program] = append(forImages[program], image.Binary{Arch: platform.Arch, Data: files[program].Data()})
			}
		}
	}
	for program, binaries := range forImages {
		i := image.Image{Program: program, Version: string(r.Version), Date: r.Date, Binaries: binaries}
		if err := out.add(fmt.Sprintf("%s_%s_image.tar", program, r.Version), i.Write); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	names, err := out.publish()
	for _, name := range names {
		fmt.Fprintln(r.Progress, filepath.Join(dir, name))
	}
	return err
}

func (r Release) build(ctx context.Context, platform Platform) (archive.Tree, error) {
	fmt.Fprintf(r.Progress, "Building %s for %s\n", r.Version, platform)
	dir, err := os.MkdirTemp("", "runhub-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := r.Compile(ctx, r.Version, platform, dir); err != nil {
		return nil, err
	}
	// Under these names on PATH, it is also `kubectl runhub`, and completes that.
	files := archive.Tree{"kubectl-runhub": archive.Link("runhub"), "kubectl_complete-runhub": archive.Link("runhub")}
	for _, program := range programs() {
		binary, err := os.ReadFile(filepath.Join(dir, program))
		if err != nil {
			return nil, err
		}
		files[program] = archive.Program(binary)
	}
	return files, nil
}

// addArchive writes files inside a folder that is named as the archive is.
func (r Release) addArchive(out *output, suffix string, files archive.Tree) error {
	name := fmt.Sprintf("runhub_%s_%s", r.Version, suffix)
	return out.add(name+".tar.gz", func(to io.Writer) error { return files.Under(name).WriteTarGz(to, r.Date) })
}
