package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FaultKind says what is wrong with a database, and so who has to do what.
type FaultKind string

// The kinds of fault.
const (
	Unreachable FaultKind = "Unreachable"
	Locked      FaultKind = "Locked"
	Full        FaultKind = "Full"
	Unwritable  FaultKind = "Unwritable"
	Corrupt     FaultKind = "Corrupt"
	NewerSchema FaultKind = "NewerSchema"
)

// FaultKinds returns every kind of fault.
func FaultKinds() []FaultKind {
	return []FaultKind{Unreachable, Locked, Full, Unwritable, Corrupt, NewerSchema}
}

// Fix says what to do about a fault of this kind.
func (k FaultKind) Fix() string {
	switch k {
	case Locked:
		return "end the program that holds its lock"
	case Full:
		return "free space on its disk, or enlarge that"
	case Unwritable:
		return "let the hub's user write to it, or choose another with --state-dir or history.postgres.urlFile"
	case Corrupt:
		return "move " + FileName + " and its -wal and -shm files aside, which runhub never overwrites, and load your last backup with `runhub restore FILE`"
	case NewerSchema:
		return "run the release that upgraded it, or restore an earlier backup into a new database"
	default:
		return "check that the database is up, and its address and password"
	}
}

// FaultError is any error of a database.
type FaultError struct {
	Kind     FaultKind
	Location Location
	Err      error
}

// Cause is the error without its fix.
func (f *FaultError) Cause() string {
	return fmt.Sprintf("cannot use %s (%s: %v)", f.Location, f.Kind, f.Err)
}

func (f *FaultError) Error() string { return f.Cause() + "; " + f.Kind.Fix() }

func (f *FaultError) Unwrap() error { return f.Err }

// KindOf returns the kind of a database's error.
func KindOf(err error) FaultKind {
	if fault, ok := errors.AsType[*FaultError](err); ok {
		return fault.Kind
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return sqliteFault(failure.Code())
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return postgresFault(failure.Code)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return Full
	}
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return Unwritable
	}
	return Unreachable
}

func sqliteFault(code int) FaultKind {
	const primary = 0xff // The higher bits refine a code.
	switch {
	case code&primary == sqlite3.SQLITE_BUSY, code&primary == sqlite3.SQLITE_LOCKED:
		return Locked
	case code == sqlite3.SQLITE_FULL, code == sqlite3.SQLITE_IOERR_SHMSIZE:
		return Full
	case code&primary == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB:
		return Corrupt
	}
	return Unwritable
}

// postgresFault takes a code of https://www.postgresql.org/docs/current/errcodes-appendix.html.
func postgresFault(code string) FaultKind {
	switch code {
	case "55P03":
		return Locked
	case "53100":
		return Full
	case "42501", "25006":
		return Unwritable
	case "XX001", "XX002":
		return Corrupt
	}
	return Unreachable
}

func diagnose(location Location, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	kind := KindOf(err)
	if fault, ok := errors.AsType[*FaultError](err); ok {
		err = fault.Err
	}
	return &FaultError{Kind: kind, Location: location, Err: err}
}
