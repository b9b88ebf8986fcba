// Package integration writes whole releases, images included, around stand-ins for the programs.
package integration

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"runhub.dev/runhub/tools/cmd/dist/internal/errtest"
	"runhub.dev/runhub/tools/cmd/dist/internal/release"
)

const (
	chartFile     = "config/charts/hub/Chart.yaml"
	checksumsFile = "SHA256SUMS"
)

func programs() []string { return []string{"runhub", "runhub-spoke"} }

func sampleSource() fstest.MapFS {
	return fstest.MapFS{
		"README.md": {}, "CHANGELOG.md": {}, "CONTRIBUTING.md": {}, "examples/a": {}, "docs/alerts.md": {}, "config/monitoring/a": {}, "config/samples/a": {}, "config/systemd/a": {},
		"config/embed.go": {},
		"config/fleet/a":  {Data: []byte("image: REGISTRY/runhub-spoke:VERSION")},
		chartFile:         {Data: []byte("apiVersion: v2\n# A comment.\nversion: 0.0.0\nappVersion: devel\nkubeVersion: '>=1.30'\n")},
	}
}

// sample has programs that only say what they are.
func sample(t *testing.T, platforms string) release.Release {
	t.Helper()
	chosen, err := release.ParsePlatforms(platforms)
	errtest.Must(t, err)
	return release.Release{
		Version: "v1.2.3", Date: time.Unix(1_700_000_000, 0), Platforms: chosen, Source: sampleSource(), Progress: io.Discard,
		Compile: func(_ context.Context, version release.Version, platform release.Platform, dir string) (err error) {
			for _, program := range programs() {
				err = errors.Join(err, os.WriteFile(filepath.Join(dir, program), fmt.Appendf(nil, "%s %s %s", program, version, platform), 0o600))
			}
			return err
		},
	}
}

// write returns what the folder holds afterwards.
func write(t *testing.T, r release.Release, dir string) map[string]string {
	t.Helper()
	errtest.Must(t, r.Write(t.Context(), dir))
	return readFolder(t, dir)
}

func readFolder(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	errtest.Must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		errtest.Must(t, err)
		files[entry.Name()] = string(data)
	}
	return files
}

// unpack returns an archive's files and links, whether or not it is compressed.
func unpack(t *testing.T, archive string) map[string]string {
	t.Helper()
	r := tar.NewReader(strings.NewReader(archive))
	if plain, err := gzip.NewReader(strings.NewReader(archive)); err == nil {
		r = tar.NewReader(plain)
	}
	files := map[string]string{}
	for header, err := r.Next(); !errors.Is(err, io.EOF); header, err = r.Next() {
		errtest.Must(t, err)
		data, err := io.ReadAll(r)
		errtest.Must(t, err)
		if header.Typeflag != tar.TypeDir {
			files[header.Name] = string(data) + header.Linkname
		}
	}
	return files
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestArchivesAndChecksums(t *testing.T) {
	files := write(t, sample(t, ""), t.TempDir())
	var sums bytes.Buffer
	for _, name := range []string{
		"runhub-spoke_v1.2.3_image.tar", "runhub_v1.2.3_config.tar.gz", "runhub_v1.2.3_darwin_amd64.tar.gz", "runhub_v1.2.3_darwin_arm64.tar.gz",
		"runhub_v1.2.3_image.tar", "runhub_v1.2.3_linux_amd64.tar.gz", "runhub_v1.2.3_linux_arm64.tar.gz",
	} {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256([]byte(files[name])), name)
	}
	wantEqual(t, "checksums", files[checksumsFile], sums.String())
	wantEqual(t, "a platform's archive", unpack(t, files["runhub_v1.2.3_darwin_arm64.tar.gz"]), map[string]string{
		"runhub_v1.2.3_darwin_arm64/runhub":                  "runhub v1.2.3 darwin/arm64",
		"runhub_v1.2.3_darwin_arm64/runhub-spoke":            "runhub-spoke v1.2.3 darwin/arm64",
		"runhub_v1.2.3_darwin_arm64/kubectl-runhub":          "runhub",
		"runhub_v1.2.3_darwin_arm64/kubectl_complete-runhub": "runhub",
	})
	const top = "runhub_v1.2.3_config/"
	wantEqual(t, "the config archive", unpack(t, files["runhub_v1.2.3_config.tar.gz"]), map[string]string{
		top + "README.md": "", top + "CHANGELOG.md": "", top + "CONTRIBUTING.md": "", top + "examples/a": "", top + "docs/alerts.md": "", top + "config/monitoring/a": "", top + "config/samples/a": "", top + "config/systemd/a": "",
		top + "config/fleet/a": "image: REGISTRY/runhub-spoke:v1.2.3",
		top + chartFile:        "apiVersion: v2\n# A comment.\nkubeVersion: '>=1.30'\nversion: \"1.2.3\"\nappVersion: \"v1.2.3\"\n",
	})
}

func TestImagesHaveEachLinuxArchitecture(t *testing.T) {
	files := write(t, sample(t, ""), t.TempDir())
	for _, program := range programs() {
		layout := unpack(t, files[program+"_v1.2.3_image.tar"])
		blob := func(d v1.Descriptor) string { return layout["blobs/sha256/"+d.Digest.Hex] }
		var top, index v1.IndexManifest
		errtest.Must(t, json.Unmarshal([]byte(layout["index.json"]), &top))
		wantEqual(t, "tag", top.Manifests[0].Annotations["org.opencontainers.image.ref.name"], "v1.2.3")
		errtest.Must(t, json.Unmarshal([]byte(blob(top.Manifests[0])), &index))
		var got []string
		for _, entry := range index.Manifests {
			var (
				manifest v1.Manifest
				config   v1.ConfigFile
			)
			errtest.Must(t, json.Unmarshal([]byte(blob(entry)), &manifest))
			errtest.Must(t, json.Unmarshal([]byte(blob(manifest.Config)), &config))
			wantEqual(t, "the configuration's platform", config.Platform(), entry.Platform)
			got = append(got, entry.Platform.String()+": "+unpack(t, blob(manifest.Layers[1]))[program])
		}
		wantEqual(t, "images", got, []string{"linux/amd64: " + program + " v1.2.3 linux/amd64", "linux/arm64: " + program + " v1.2.3 linux/arm64"})
	}
}

func TestReproducible(t *testing.T) {
	again := sample(t, "")
	again.Date = again.Date.In(time.FixedZone("elsewhere", 9*3600))
	source := sampleSource()
	source[chartFile].ModTime, source[chartFile].Mode = time.Now(), 0o600
	again.Source = source
	wantEqual(t, "checksums", write(t, again, t.TempDir())[checksumsFile], write(t, sample(t, ""), t.TempDir())[checksumsFile])
}

func TestReplacesOnlyTheLastRelease(t *testing.T) {
	dir := t.TempDir()
	errtest.Must(t, os.WriteFile(filepath.Join(dir, "runhub-notes"), nil, 0o600))
	write(t, sample(t, ""), dir)
	next := sample(t, "darwin/arm64")
	next.Version = "v2.0.0"
	wantEqual(t, "files", slices.Sorted(maps.Keys(write(t, next, dir))),
		[]string{checksumsFile, "runhub-notes", "runhub_v2.0.0_config.tar.gz", "runhub_v2.0.0_darwin_arm64.tar.gz"})
}

func TestFailureKeepsTheLastRelease(t *testing.T) {
	for mention, spoil := range map[string]func(*release.Release, fstest.MapFS){
		"building for linux/amd64: no compiler": func(r *release.Release, _ fstest.MapFS) {
			r.Compile = func(context.Context, release.Version, release.Platform, string) error {
				return errors.New("no compiler")
			}
		},
		"config/systemd": func(_ *release.Release, source fstest.MapFS) { delete(source, "config/systemd/a") },
	} {
		dir, r, source := t.TempDir(), sample(t, "linux/amd64"), sampleSource()
		before := write(t, r, dir)
		r.Version, r.Source = "v2.0.0", source
		spoil(&r, source)
		errtest.Want(t, r.Write(t.Context(), dir), mention)
		wantEqual(t, "the folder is as it was", maps.Equal(readFolder(t, dir), before), true)
	}
}
