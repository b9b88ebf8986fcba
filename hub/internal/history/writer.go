package history

import (
	"context"
	"database/sql"
)

// writer is a transaction that writes. It prepares each statement once, since SQLite takes longer to
// parse one than to run it.
type writer struct {
	*sql.Tx
	prepared map[string]*sql.Stmt
}

func (w *writer) statement(ctx context.Context, query string) (statement *sql.Stmt, err error) {
	if statement = w.prepared[query]; statement == nil {
		statement, err = w.PrepareContext(ctx, query) // It is closed with the transaction.
		w.prepared[query] = statement
	}
	return statement, err
}

func (w *writer) exec(ctx context.Context, query string, args ...any) error {
	statement, err := w.statement(ctx, query)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

// QueryContext implements querier.
func (w *writer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := w.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

// write runs change in a transaction, while no other transaction writes this manager's rows.
func (db *DB) write(ctx context.Context, change func(*writer) error) (err error) {
	defer func() { err = db.explain(err) }()
	if err := db.checkFile(); err != nil {
		return err
	}
	tx, err := db.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after a commit.
	if db.isPostgres() {
		// A hub that freezes with the lock must not keep it from the others for long.
		const limits = "SELECT set_config('idle_in_transaction_session_timeout', '20s', true), set_config('lock_timeout', '5s', true)"
		if _, err := tx.ExecContext(ctx, limits); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", db.manager); err != nil {
			return err
		}
	}
	if _, err := schemaOf(ctx, tx); err != nil {
		return err
	}
	if err := change(&writer{tx, map[string]*sql.Stmt{}}); err != nil {
		return err
	}
	return tx.Commit()
}

// snapshot begins a transaction that reads the database as it is at one moment. The caller rolls it back.
func (db *DB) snapshot(ctx context.Context) (*sql.Tx, error) {
	options := &sql.TxOptions{ReadOnly: true}
	if db.isPostgres() {
		options.Isolation = sql.LevelRepeatableRead // SQLite's only level is as strict.
	}
	tx, err := db.sql.BeginTx(ctx, options)
	return tx, db.explain(err)
}
