// Package history keeps every run whole, for years, in SQLite or PostgreSQL.
//
// A DB is one manager's part of a database. A Filer stands between the DB and the hub, so that a database outage delays
// nothing. The Filer holds the runs that have yet to be filed (written), and knows which periods the history lacks.
package history

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"k8s.io/apimachinery/pkg/types"
	_ "modernc.org/sqlite" // It registers the driver.
)

const (
	// FileName is the name of the SQLite database in the state folder.
	FileName = "history.db"
	// SchemaVersion is the number of the last migration.
	SchemaVersion = 2
	// versionTable is where goose notes the migrations that it has applied.
	versionTable = "runhub_schema"
	// requestTimeout is how long a database gets for a small request, before it counts as hung.
	requestTimeout = 10 * time.Second
	// migrationTimeout allows for a new index on millions of runs.
	migrationTimeout = 30 * time.Minute
	// maxConnections is enough to leave the Filer some connections while the API runs as many queries as it may.
	maxConnections = 8
)

//go:embed migrations
var migrations embed.FS

// ErrAbsent means that no hub has made the database yet.
var ErrAbsent = errors.New("there is no history")

// Location says where a database is.
type Location struct {
	// PostgresURLFile holds a connection URL. Without it, the database is a file in StateDir.
	PostgresURLFile, StateDir string
}

func (l Location) path() string { return filepath.Join(l.StateDir, FileName) }

// String names the database without its URL, which can hold a password.
func (l Location) String() string {
	if l.PostgresURLFile != "" {
		return "the PostgreSQL database in " + l.PostgresURLFile
	}
	return l.path()
}

// DB is one manager's history. It is safe for concurrent use.
type DB struct {
	Encoder
	location Location
	manager  types.UID
	sql      *sql.DB
	// file is the SQLite file that was opened, or nil for PostgreSQL.
	file fs.FileInfo
}

// Open makes the database if there is none, and brings its schema up to date. It writes nothing to
// one that is corrupt, or newer than this release.
func Open(ctx context.Context, location Location, manager types.UID) (*DB, error) {
	if location.PostgresURLFile == "" {
		if err := createFile(location); err != nil {
			return nil, diagnose(location, err)
		}
	}
	return open(ctx, location, manager, func(db *DB, ctx context.Context) error {
		if err := db.migrate(ctx); err != nil {
			return err
		}
		return db.refile(ctx)
	})
}

// OpenExisting changes nothing, and returns ErrAbsent if there is no database.
func OpenExisting(ctx context.Context, location Location, manager types.UID) (*DB, error) {
	return open(ctx, location, manager, func(db *DB, ctx context.Context) error {
		if exists, err := db.hasSchema(ctx); err != nil {
			return err
		} else if !exists {
			return ErrAbsent
		}
		return db.Ping(ctx)
	})
}

func open(ctx context.Context, location Location, manager types.UID, prepare func(*DB, context.Context) error) (*DB, error) {
	db := &DB{location: location, manager: manager, Encoder: NewEncoder(manager)}
	connect := db.connectSQLite
	if location.PostgresURLFile != "" {
		connect = db.connectPostgres
	}
	err := connect(ctx)
	if err == nil {
		db.sql.SetMaxOpenConns(maxConnections)
		db.sql.SetMaxIdleConns(maxConnections)
		err = prepare(db, ctx)
	}
	if err == nil {
		return db, nil
	}
	if db.sql != nil {
		_ = db.sql.Close() // The first error says more.
	}
	if errors.Is(err, ErrAbsent) {
		return nil, fmt.Errorf("%w in %s", err, location)
	}
	return nil, diagnose(location, err)
}

// createFile keeps the history from other users of the machine. SQLite gives its journal the same mode.
func createFile(location Location) error {
	if location.StateDir == "" {
		return &FaultError{Kind: Unwritable, Err: errors.New("there is no state folder, since neither $STATE_DIRECTORY, $XDG_STATE_HOME nor $HOME is set")}
	}
	if err := os.MkdirAll(location.StateDir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(location.path(), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

func (db *DB) connectSQLite(ctx context.Context) (err error) {
	if db.file, err = os.Stat(db.location.path()); errors.Is(err, fs.ErrNotExist) {
		return ErrAbsent
	} else if err != nil {
		return err
	}
	path, err := filepath.Abs(db.location.path())
	if err != nil {
		return err
	}
	// A commit has to be on the disk, because an MLRun may be deleted right after it.
	settings := url.Values{"_pragma": {"busy_timeout(2000)", "synchronous(FULL)"}, "_txlock": {"immediate"}, "mode": {"rw"}}
	if db.sql, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String()); err != nil {
		return err
	}
	var verdict string
	if err := db.sql.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return err
	} else if verdict != "ok" {
		return &FaultError{Kind: Corrupt, Err: errors.New(strings.Join(strings.Fields(verdict), " "))}
	}
	return nil
}

func (db *DB) connectPostgres(ctx context.Context) error {
	content, err := os.ReadFile(db.location.PostgresURLFile)
	if err != nil {
		return &FaultError{Kind: Unreachable, Err: err}
	}
	address := strings.Trim(string(content), "\ufeff \t\r\n")
	config, err := pgx.ParseConfig(address)
	if err != nil || address == "" { // The library's error can quote the password.
		return &FaultError{Kind: Unreachable, Err: errors.New("the file must hold one line of UTF-8, such as postgres://USER:PASSWORD@HOST/DATABASE, " +
			"with signs in the password percent-encoded, and any certificates that it names must be readable")}
	}
	// After a few runs of a prepared query, PostgreSQL may keep one plan for all values. No plan suits both a large
	// team and a small one, so queries are left unprepared.
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	db.sql = stdlib.OpenDB(*config)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return db.sql.PingContext(ctx)
}

// Of returns another manager's history, over the same connections.
func (db *DB) Of(manager types.UID) *DB {
	other := *db
	other.manager, other.key = manager, keyOf(manager)
	return &other
}

func (db *DB) isPostgres() bool { return db.file == nil }

func (db *DB) hasSchema(ctx context.Context) (exists bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	query := "SELECT count(*) > 0 FROM sqlite_schema WHERE name = $1"
	if db.isPostgres() {
		query = "SELECT to_regclass($1) IS NOT NULL"
	}
	err = db.sql.QueryRowContext(ctx, query, versionTable).Scan(&exists)
	return exists, err
}

func (db *DB) migrate(ctx context.Context) error {
	if exists, err := db.hasSchema(ctx); err != nil {
		return err
	} else if exists {
		if version, err := schemaOf(ctx, db.sql); err != nil || version == SchemaVersion {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	dialect, options := goose.DialectSQLite3, []goose.ProviderOption{goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true)}
	if db.isPostgres() { // Several hubs may start at once.
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, uint64(migrationTimeout/time.Second)))
		if err != nil {
			return err
		}
		dialect, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	} else if _, err := db.sql.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil { // Readers then block no writer.
		return err
	}
	steps, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db.sql, steps, options...)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	QueryRowContext(context.Context, string, ...any) *sql.Row
}

// schemaOf fails if a later release has migrated the database.
func schemaOf(ctx context.Context, q querier) (version int, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := q.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM "+versionTable).Scan(&version); err != nil {
		return 0, err
	}
	if version > SchemaVersion {
		return version, &FaultError{Kind: NewerSchema, Err: fmt.Errorf("its schema is version %d, and this release knows none after %d", version, SchemaVersion)}
	}
	return version, nil
}

// Ping checks that the database answers, and is still the one that was opened.
func (db *DB) Ping(ctx context.Context) error {
	if err := db.checkFile(); err != nil {
		return db.explain(err)
	}
	_, err := schemaOf(ctx, db.sql)
	return db.explain(err)
}

// checkFile notices a file that was deleted or replaced, to which SQLite would go on writing.
func (db *DB) checkFile() error {
	if db.isPostgres() {
		return nil
	}
	if current, err := os.Stat(db.location.path()); err != nil || !os.SameFile(current, db.file) {
		return &FaultError{Kind: Unreachable, Err: errors.New("the file has been moved or replaced")}
	}
	return nil
}

// CheckWritable takes the lock that a write needs, and changes nothing.
func (db *DB) CheckWritable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return db.write(ctx, func(tx *writer) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM runs WHERE 1 = 0")
		return err
	})
}

func (db *DB) explain(err error) error { return diagnose(db.location, err) }

// Close ends the connections.
func (db *DB) Close() error { return db.sql.Close() }
