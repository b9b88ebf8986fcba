package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	_ "modernc.org/sqlite"

	"runhub.dev/runhub/tools/sandbox"
	"runhub.dev/runhub/tools/synthetic"
)

// archive is one history, in SQLite or in PostgreSQL.
type archive struct {
	// One of these is set.
	stateDir, urlFile string
}

// syntheticNamespaces have the UIDs that the synthetic runs belong to. That of kube-system names the manager.
func syntheticNamespaces(manager *sandbox.Cluster) iter.Seq[record] {
	return func(yield func(record) bool) {
		for team := -1; team < synthetic.Teams; team++ {
			name := synthetic.Namespace(team)
			namespace := &corev1.Namespace{
				TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
				ObjectMeta: metav1.ObjectMeta{Name: name, UID: synthetic.NamespaceUID(name), CreationTimestamp: metav1.NewTime(synthetic.End().AddDate(-30, 0, 0))},
			}
			if team < 0 {
				namespace.Name, namespace.UID = metav1.NamespaceSystem, managerUID
			}
			content, _ := json.Marshal(namespace) // An API type always can be.
			if !yield(recordOn(manager, content, "namespaces", namespace.Name)) {
				return
			}
		}
	}
}

const managerUID = "5eeded00-0000-4000-8000-000000000000"

// seedArchives returns a history of so many runs in each database, by the database's name. They take minutes
// to make, so they are kept for the next benchmark, which first deletes the live runs of this one.
func (b *bench) seedArchives(ctx context.Context, postgres *sandbox.Postgres, runs int) (map[string]archive, error) {
	name := fmt.Sprintf("runs_%d_seed_%d", runs, b.Seed)
	dir := filepath.Join(b.dir, "history", "seeded", name)
	marker := filepath.Join(dir, "complete")
	_, missing := os.Stat(marker)
	urlFile, err := postgres.Database(ctx, name, missing != nil)
	if err != nil {
		return nil, err
	}
	archives := map[string]archive{"sqlite": {stateDir: dir}, "postgres": {urlFile: urlFile}}
	if missing == nil {
		return archives, errors.Join(archives["sqlite"].dropLiveRuns(ctx), archives["postgres"].dropLiveRuns(ctx))
	}
	b.say(fmt.Sprintf("Making histories of %d runs (once; kept in %s)", runs, filepath.Join(b.dir, "history")))
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	seed := exec.CommandContext(ctx, b.binary("seed"), "--manager="+managerUID, fmt.Sprint("--days=", runs/synthetic.RunsPerDay), fmt.Sprint("--seed=", b.Seed),
		"--state-dir="+dir, "--postgres-url-file="+urlFile)
	seed.Env = []string{"GOGC=800"}
	if out, err := seed.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("seeding: %w: %s", err, out)
	}
	return archives, os.WriteFile(marker, nil, 0o644)
}

func (a archive) options(name string) hubOptions {
	if a.urlFile != "" {
		return hubOptions{name: name, config: fmt.Sprintf("history: {postgres: {urlFile: %q}}", a.urlFile)}
	}
	return hubOptions{name: name, stateDir: a.stateDir}
}

// open uses the hub's own drivers.
func (a archive) open() (*sql.DB, error) {
	if a.urlFile == "" {
		return sql.Open("sqlite", filepath.Join(a.stateDir, "history.db")+"?_pragma=busy_timeout(10000)")
	}
	address, err := os.ReadFile(a.urlFile)
	if err != nil {
		return nil, err
	}
	return sql.Open("pgx", strings.TrimSpace(string(address)))
}

func (a archive) dropLiveRuns(ctx context.Context) error {
	db, err := a.open()
	if err != nil {
		return err
	}
	defer db.Close()
	const live = "manager IN (SELECT id FROM managers) AND namespace > 'team'"
	_, err = db.ExecContext(ctx, "DELETE FROM holdings WHERE name IN (SELECT name FROM runs WHERE "+live+"); DELETE FROM runs WHERE "+live+"; DELETE FROM records WHERE "+live)
	return err
}

// bytes returns its size on disk, with its indexes and its rollups.
func (a archive) bytes(ctx context.Context, db *sql.DB) (size float64, err error) {
	query := "SELECT pg_database_size(current_database())"
	if a.urlFile == "" {
		query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
	}
	err = db.QueryRowContext(ctx, query).Scan(&size)
	return size, err
}
