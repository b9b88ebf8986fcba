// Package integration runs one suite on SQLite and on a real PostgreSQL.
package integration

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/tools/sandbox"
)

// backend makes an empty database.
type backend func(*testing.T) history.Location

func sqlite(t *testing.T) history.Location {
	return history.Location{StateDir: filepath.Join(t.TempDir(), "a folder?#%41")}
}

func TestDatabases(t *testing.T) {
	box, err := sandbox.New(t.Context(), sandbox.Options{Dir: t.TempDir(), Progress: t.Output()})
	must(t, err)
	t.Cleanup(box.Stop)
	server, err := box.StartPostgres(t.Context())
	must(t, err)
	postgres := func(t *testing.T) history.Location {
		urlFile, err := server.NewDatabase(t.Context())
		must(t, err)
		return history.Location{PostgresURLFile: urlFile}
	}

	for name, pair := range map[string][2]backend{"SQLite": {sqlite, postgres}, "PostgreSQL": {postgres, sqlite}} {
		for what, test := range map[string]func(*testing.T, backend){
			"queries": queries, "several hubs": severalHubs, "twins": twins, "retention": retention, "a newer schema": newerSchema, "a lock": locked, "samples": samples, "evidence": evidence, "reports": reports,
			"rollups": rollups, "lists": lists, "a live holding": liveHolding,
			"backup": func(t *testing.T, from backend) { backup(t, from, pair[1]) },
		} {
			t.Run(name+"/"+what, func(t *testing.T) { test(t, pair[0]) })
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T any](t *testing.T, what string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func at(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }

func open(t testing.TB, location history.Location, manager types.UID) *history.DB {
	t.Helper()
	db, err := history.Open(t.Context(), location, manager)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// raw is another program's connection.
func raw(t testing.TB, location history.Location) *sql.DB {
	t.Helper()
	driver, address := "sqlite", "file:"+strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(location.String())
	if location.PostgresURLFile != "" {
		content, err := os.ReadFile(location.PostgresURLFile)
		must(t, err)
		driver, address = "pgx", strings.TrimSpace(string(content))
	}
	db, err := sql.Open(driver, address)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// ran returns a run of namespace team, which goes on if it ends before it begins.
func ran(job string, from, to int, changes ...func(*history.Entry)) history.Entry {
	e := history.Entry{NamespaceUID: "team-1", Run: &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: job + "-1", UID: "mlrun", ResourceVersion: "1"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{Kind: "JobSet", Name: job, UID: types.UID(job), CreatedAt: metav1.NewTime(at(from))}},
		Status: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, Message: "a\x00'; DROP TABLE runs; --", Attempts: []v1alpha1.Attempt{
			{Number: 1, UID: types.UID(job + "-copy"), CreatedAt: model.Stamp(at(from))},
		}},
	}}
	if status := &e.Run.Status; to >= from {
		status.Phase, status.EndedAt, status.Attempts[0].EndedAt = v1alpha1.PhaseSucceeded, model.Stamp(at(to)), model.Stamp(at(to))
	}
	for _, change := range changes {
		change(&e)
	}
	return e
}

func file(t testing.TB, db *history.DB, entries ...history.Entry) {
	t.Helper()
	must(t, db.File(t.Context(), entries, nil, at(50)))
}

// names returns those of the selected runs, newest first.
func names(t *testing.T, db *history.DB, q history.Query) string {
	t.Helper()
	if q.Limit == 0 {
		q.Limit = 10_000
	}
	var found []string
	for run, err := range db.Runs(t.Context(), q) {
		must(t, err)
		found = append(found, run.Name)
	}
	return strings.Join(found, " ")
}

func queries(t *testing.T, empty backend) {
	const hostile = "o'brien\" OR 1=1 --%s$1"
	db, b := open(t, empty(t), "manager"), ran("b", 3, 5, func(e *history.Entry) { e.Run.Status.User, e.Run.Status.Cluster = hostile, "worker-a" })
	file(t, db, ran("a", 1, 2), b, ran("c", 3, 0, func(e *history.Entry) { e.NamespaceUID = "team-2" }), ran("d", 8, 9, func(e *history.Entry) { e.Run.Namespace = "other" }))
	file(t, db.Of("another manager"), ran("a", 1, 0), ran("x", 1, 2))

	for expected, q := range map[string]history.Query{
		"d-1 c-1 b-1 a-1": {},
		"c-1 b-1 a-1":     {Namespace: "team"},
		"b-1 a-1":         {Namespace: "team", NamespaceUID: "team-1"},
		"a-1":             {Job: "a", Phases: []v1alpha1.Phase{v1alpha1.PhaseFailed, v1alpha1.PhaseSucceeded}},
		"b-1":             {Users: []string{hostile}, Cluster: "worker-a"},
		"d-1 c-1 a-1":     {Users: []string{""}},
		"c-1 b-1":         {Window: model.Span{From: at(4), To: at(8)}},
		"d-1 c-1":         {Limit: 2},
		"":                {Name: hostile},
	} {
		want(t, fmt.Sprintf("%+v", q), names(t, db, q), expected)
	}
	want(t, "the page after a tie", names(t, db, history.Query{After: history.PositionOf(ran("c", 3, 0).Run)}), "b-1 a-1")
	for run, err := range db.Runs(t.Context(), history.Query{Name: "b-1"}) {
		must(t, err)
		want(t, "the status", run.Status, b.Run.Status)
	}
	unsettled, err := db.Unsettled(t.Context(), func(types.NamespacedName) bool { return false })
	if must(t, err); len(unsettled) != 1 || unsettled[0].Name != "c-1" {
		t.Errorf("got the unsettled runs %v", unsettled)
	}
}

// severalHubs start on one empty database, and file the versions of one run in any order.
func severalHubs(t *testing.T, empty backend) {
	location := empty(t)
	var hubs errgroup.Group
	for hub := range 4 {
		hubs.Go(func() error {
			db, err := history.Open(t.Context(), location, "manager")
			for tries := 0; err != nil && tries < 100; tries++ { // As a Filer does, if another migrates the file just then.
				db, err = history.Open(t.Context(), location, "manager")
			}
			if err != nil {
				return err
			}
			defer db.Close()
			for i := 0; i < 20; i++ {
				version := (i*7+hub*5)%20 + 1
				err := db.File(t.Context(), []history.Entry{ran("a", 1, 0, func(e *history.Entry) {
					e.Run.ResourceVersion, e.Run.Status.Totals.Evictions = fmt.Sprint(version), int32(version)
				})}, model.Between(at(hub), at(hub+version)), at(50))
				if err != nil && history.KindOf(err) == history.Locked {
					i--
				} else if err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, hubs.Wait())
	db := open(t, location, "manager")
	want(t, "the runs", names(t, db, history.Query{}), "a-1")
	for run, err := range db.Runs(t.Context(), history.Query{}) {
		must(t, err)
		want(t, "the version", run.Status.Totals.Evictions, 20)
	}
	coverage, err := db.Coverage(t.Context())
	must(t, err)
	want(t, "the time that is not covered", model.Between(at(0), at(24)).Without(coverage.Spans), model.Between(at(23), at(24)))
}

func twins(t *testing.T, empty backend) {
	fromReport := func(e *history.Entry) { e.Run.Name, e.Run.Spec.Source.UID = e.Run.Spec.Source.Name+"-report", "" }
	db := open(t, empty(t), "manager")
	file(t, db, ran("a", 1, 2), ran("a", 1, 2, fromReport), ran("b", 3, 4, fromReport), ran("b", 3, 4))
	file(t, db, ran("c", 5, 6), ran("c", 6, 7, fromReport, func(e *history.Entry) { e.Run.Status.Attempts[0].UID = "the next job's" }))
	want(t, "the runs", names(t, db, history.Query{}), "c-report c-1 b-1 a-1")
}

func retention(t *testing.T, empty backend) {
	db := open(t, empty(t), "manager")
	file(t, db.Of("another manager"), ran("x", 1, 2))
	entries := []history.Entry{ran("live", 1, 0), ran("recent", 2, 9)}
	for i := range 250 {
		entries = append(entries, ran(fmt.Sprint("old", i), 1, 2))
	}
	file(t, db, entries...)
	for more := true; more; {
		var err error
		more, err = db.Expire(t.Context(), at(5))
		must(t, err)
	}
	coverage, err := db.Coverage(t.Context())
	must(t, err)
	want(t, "what is left", []any{names(t, db, history.Query{}), names(t, db.Of("another manager"), history.Query{}), coverage.ExpiredBefore}, []any{"recent-1 live-1", "x-1", at(5)})
}

func newerSchema(t *testing.T, empty backend) {
	location := empty(t)
	running := open(t, location, "manager")
	_, err := raw(t, location).Exec("INSERT INTO runhub_schema (version_id, is_applied) VALUES (99, true)")
	must(t, err)
	_, err = history.Open(t.Context(), location, "manager")
	for _, err := range []error{err, running.File(t.Context(), []history.Entry{ran("a", 1, 2)}, nil, at(50))} {
		if history.KindOf(err) != history.NewerSchema || !strings.Contains(err.Error(), "version 99") {
			t.Errorf("got %v", err)
		}
	}
}

func locked(t *testing.T, empty backend) {
	location := empty(t)
	db := open(t, location, "manager")
	holder, err := raw(t, location).Begin()
	must(t, err)
	statement := "DELETE FROM runs"
	if location.PostgresURLFile != "" {
		statement = "LOCK TABLE runs IN SHARE MODE"
	}
	_, err = holder.Exec(statement)
	must(t, err)
	want(t, "the fault", history.KindOf(db.CheckWritable(t.Context())), history.Locked)
	want(t, "a read meanwhile", names(t, db, history.Query{}), "")
	must(t, errors.Join(holder.Rollback(), db.CheckWritable(t.Context())))
}

// busyWriter files a run in the middle of a backup.
type busyWriter struct {
	bytes.Buffer
	meanwhile func()
}

func (w *busyWriter) Write(p []byte) (int, error) {
	w.meanwhile()
	return w.Buffer.Write(p)
}

func backup(t *testing.T, from, to backend) {
	source, target := open(t, from(t), "manager"), open(t, to(t), "rebuilt")
	entries := []history.Entry{ran("live", 3, 0)}
	for i := range 250 {
		entries = append(entries, ran(fmt.Sprint("old", i), 1, 2, func(e *history.Entry) { e.NamespaceUID = "team-0" }))
	}
	must(t, source.File(t.Context(), entries, model.Between(at(1), at(4)), at(50)))
	file(t, source.Of("another manager"), ran("x", 1, 2))
	before := names(t, source, history.Query{})
	taken := &busyWriter{meanwhile: func() { file(t, source, ran("late", 5, 6)) }}
	runs, err := source.Backup(t.Context(), taken)
	must(t, err)
	want(t, "the runs in the backup", runs, len(entries))

	var edited bytes.Buffer // It is sound gzip, but has only the header.
	packer := gzip.NewWriter(&edited)
	_, err = fmt.Fprintln(packer, `{"kind": "HistoryBackup", "version": 1, "runs": 3}`)
	must(t, errors.Join(err, packer.Close()))
	for damage, content := range map[string][]byte{
		"cut short": taken.Bytes()[:taken.Len()-4], "not a file that": []byte("kind: List\n"), "has 3 runs, but is damaged or cut short after 0": edited.Bytes(),
	} {
		if _, err := target.Restore(t.Context(), bytes.NewReader(content), at(50)); err == nil || !strings.Contains(err.Error(), damage) {
			t.Errorf("got %v, want %q", err, damage)
		}
	}
	coverage, err := target.Coverage(t.Context())
	must(t, err)
	want(t, "the coverage of a part", coverage.Spans, nil)

	file(t, target, ran("live", 3, 7, func(e *history.Entry) { e.Run.ResourceVersion = "2" }))
	restored, err := target.Restore(t.Context(), taken, at(50))
	must(t, err)
	coverage, err = target.Coverage(t.Context())
	must(t, err)
	want(t, "what was restored", []any{restored, names(t, target, history.Query{}), coverage.Spans, names(t, target, history.Query{Phases: []v1alpha1.Phase{v1alpha1.PhaseRunning}})},
		[]any{history.Restored{Runs: len(entries), Manager: "manager", Namespaces: map[string]types.UID{"team": "team-1"}}, before, model.Between(at(1), at(4)), ""})
	must(t, target.Rebind(t.Context(), "team", "team-1", "team-2"))
	want(t, "the new namespace's runs", names(t, target, history.Query{NamespaceUID: "team-2"}), "live-1")
}

// samples opens what each release has stored. A version's databases hold what its backup does.
func samples(t *testing.T, empty backend) {
	for version := 1; version <= history.SchemaVersion; version++ {
		content, err := os.ReadFile(fmt.Sprintf("testdata/backup-v%d.jsonl.gz", version))
		must(t, err)
		restored := open(t, empty(t), "sample")
		_, err = restored.Restore(t.Context(), bytes.NewReader(content), at(50))
		must(t, err)
		want(t, fmt.Sprint("the lines of backup ", version), linesOf(t, backupOf(t, restored)), linesOf(t, content))

		location := empty(t)
		if location.PostgresURLFile != "" {
			dump, err := os.ReadFile(fmt.Sprintf("testdata/postgres-v%d.sql", version))
			must(t, err)
			_, err = raw(t, location).Exec(string(dump))
			must(t, err)
		} else {
			stored, err := os.ReadFile(fmt.Sprintf("testdata/sqlite-v%d.db", version))
			must(t, errors.Join(err, os.Mkdir(location.StateDir, 0o700), os.WriteFile(location.String(), stored, 0o600)))
		}
		want(t, fmt.Sprint("the runs of schema ", version), linesOf(t, backupOf(t, open(t, location, "sample"))), linesOf(t, content))
	}
}

func backupOf(t *testing.T, db *history.DB) []byte {
	t.Helper()
	var taken bytes.Buffer
	_, err := db.Backup(t.Context(), &taken)
	must(t, err)
	return taken.Bytes()
}

func linesOf(t *testing.T, backup []byte) (lines []map[string]any) {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(backup))
	must(t, err)
	for decoder := json.NewDecoder(plain); decoder.More(); {
		lines = append(lines, nil)
		must(t, decoder.Decode(&lines[len(lines)-1]))
	}
	want(t, "it has runs", len(lines) > 1, true)
	delete(lines[0], "version") // A backup is taken in the newest format.
	return lines
}

func TestACorruptFileIsNeverOverwritten(t *testing.T) {
	sound, err := os.ReadFile("testdata/sqlite-v1.db")
	must(t, err)
	const page = 4096
	for name, content := range map[string][]byte{
		"no database":    bytes.Repeat([]byte("text\n"), 1000),
		"damaged pages":  slices.Concat(sound[:3*page], bytes.Repeat([]byte{0xff}, 3*page), sound[6*page:]),
		"a missing half": sound[:len(sound)/2],
	} {
		location := history.Location{StateDir: t.TempDir()}
		must(t, os.WriteFile(location.String(), content, 0o600))
		_, err := history.Open(t.Context(), location, "sample")
		after, _ := os.ReadFile(location.String())
		if history.KindOf(err) != history.Corrupt || !bytes.Equal(after, content) {
			t.Errorf("%s: got %v, and the file is unchanged: %t", name, err, bytes.Equal(after, content))
		}
	}
}

func TestNoErrorShowsThePassword(t *testing.T) {
	for _, content := range []string{"postgres://u:hunter2@127.0.0.1:1/db", "postgres://u:hunter2%zz@[", "password=hunter2 port=x", "", "\xff\xfep\x00"} {
		location := history.Location{PostgresURLFile: filepath.Join(t.TempDir(), "url")}
		must(t, os.WriteFile(location.PostgresURLFile, []byte(content), 0o600))
		if _, err := history.Open(t.Context(), location, "manager"); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), location.PostgresURLFile) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
