package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestWriteTar(t *testing.T) {
	date := time.Unix(1_700_000_000, 0)
	var out bytes.Buffer
	tree := Tree{"z": Program([]byte("code")), "a/b/c": File([]byte("text")), "l": Link("z"), "tmp": TempDir(), "tmp/x": File(nil)}
	if err := tree.Under("top").WriteTar(&out, date); err != nil {
		t.Fatal(err)
	}
	var got []string
	for r := tar.NewReader(&out); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if !h.ModTime.Equal(date) || h.Uid != 0 || h.Gid != 0 {
			t.Errorf("%s is dated %v and owned by %d:%d", h.Name, h.ModTime, h.Uid, h.Gid)
		}
		data, _ := io.ReadAll(r)
		got = append(got, fmt.Sprintf("%s %o [%s%s]", h.Name, h.Mode, h.Linkname, data))
	}
	want := []string{
		"top/ 755 []", "top/a/ 755 []", "top/a/b/ 755 []", "top/a/b/c 644 [text]", "top/l 777 [z]", "top/tmp/ 1777 []", "top/tmp/x 644 []", "top/z 755 [code]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("entries (-want +got):\n%s", diff)
	}
}

func TestAddFollowsLinks(t *testing.T) {
	source := fstest.MapFS{
		"crd/a.yaml":  {Data: []byte("a"), Mode: 0o600},
		"chart/crds":  {Data: []byte("../crd"), Mode: fs.ModeSymlink},
		"chart/b":     {Data: []byte("../crd/a.yaml"), Mode: fs.ModeSymlink},
		"broken/link": {Data: []byte("../nowhere"), Mode: fs.ModeSymlink},
	}
	got := Tree{}
	if err := got.Add(source, "chart"); err != nil {
		t.Fatal(err)
	}
	want := Tree{"chart/crds/a.yaml": File([]byte("a")), "chart/b": File([]byte("a"))}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Entry{})); diff != "" {
		t.Errorf("tree (-want +got):\n%s", diff)
	}
	if err := got.Add(source, "broken"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a broken link gave %v", err)
	}
}
