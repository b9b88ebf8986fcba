package history

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/internal/model"
)

// A backup is JSON lines in gzip: a header, each Entry, oldest first, and then the Evidence. It depends on neither
// database nor on the schema, and gzip's checksum shows if it is damaged or cut short.

const (
	backupKind    = "HistoryBackup"
	backupVersion = 2
)

type backupHeader struct {
	Kind     string    `json:"kind"`
	Version  int       `json:"version"`
	Manager  types.UID `json:"manager"`
	Runs     int       `json:"runs"`
	Coverage Coverage  `json:"coverage"`
}

// backupLine is one line of a backup, with exactly one of an entry, a tail or a copy's nodes. Version 1 has only entries.
type backupLine struct {
	Entry
	Tail  *Tail      `json:"tail,omitempty"`
	Nodes *CopyNodes `json:"nodes,omitempty"`
}

// Backup writes a consistent snapshot of the history, while hubs go on filing. It returns the number of runs written.
func (db *DB) Backup(ctx context.Context, to io.Writer) (runs int, err error) {
	tx, err := db.snapshot(ctx)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // It has changed nothing.
	header := backupHeader{Kind: backupKind, Version: backupVersion, Manager: db.manager}
	if header.Coverage, err = db.coverage(ctx, tx); err != nil {
		return 0, db.explain(err)
	}
	// The schema can be an older one, if no hub of this release has opened the database yet.
	schema, err := schemaOf(ctx, tx)
	sources, count := []iter.Seq2[Entry, error]{db.plainEntries(ctx, tx, "runs", "ORDER BY created_at")}, "SELECT count(*) FROM runs WHERE manager = $1"
	managers := []any{db.manager}
	if schema > 1 {
		sources = []iter.Seq2[Entry, error]{db.plainEntries(ctx, tx, "unfiled", "ORDER BY created_at"), db.entries(ctx, tx, "ORDER BY created_at")}
		count, managers = "SELECT count(*) + (SELECT count(*) FROM unfiled WHERE manager = $1) FROM runs WHERE manager = $2", append(managers, db.key)
	}
	if err := cmp.Or(err, tx.QueryRowContext(ctx, count, managers...).Scan(&header.Runs)); err != nil {
		return 0, db.explain(err)
	}
	compressed := gzip.NewWriter(to)
	lines := json.NewEncoder(compressed)
	if err := lines.Encode(header); err != nil {
		return 0, err
	}
	for _, source := range sources {
		for entry, err := range source {
			if err := cmp.Or(db.explain(err), lines.Encode(entry)); err != nil {
				return 0, err
			}
			runs++
		}
	}
	if schema == 1 {
		return runs, compressed.Close()
	}
	for tail, err := range db.tails(ctx, tx, "ORDER BY name") {
		if err := cmp.Or(db.explain(err), lines.Encode(backupLine{Tail: &tail})); err != nil {
			return 0, err
		}
	}
	for copied, err := range db.copyNodes(ctx, tx, "ORDER BY copy_uid") {
		if err := cmp.Or(db.explain(err), lines.Encode(backupLine{Nodes: &copied})); err != nil {
			return 0, err
		}
	}
	return runs, compressed.Close()
}

// Restored is what a backup had.
type Restored struct {
	Runs int
	// Manager is the UID of the manager that the backup was taken from.
	Manager types.UID
	// Namespaces has, by name, the UID of the last namespace that had a run.
	Namespaces map[string]types.UID
}

// Restore merges a backup into the history, whichever manager it was taken from. It deletes nothing and undoes nothing
// newer, so it can be repeated. The time that the backup covers counts as covered only once the whole backup is filed.
func (db *DB) Restore(ctx context.Context, from io.Reader, now time.Time) (restored Restored, err error) {
	var (
		header backupHeader
		lines  *json.Decoder
	)
	plain, err := gzip.NewReader(from)
	if err == nil {
		lines = json.NewDecoder(plain)
		err = lines.Decode(&header)
	}
	switch {
	case err != nil || header.Kind != backupKind:
		return restored, errors.New("this is not a file that `runhub backup` wrote; give it as it was written, without unpacking it")
	case header.Version > backupVersion:
		return restored, fmt.Errorf("the backup has format version %d, and this release knows none after %d; use the release that wrote it", header.Version, backupVersion)
	}
	restored.Manager, restored.Namespaces = header.Manager, map[string]types.UID{}

	var batch restoreBatch
	for {
		var line backupLine
		err := lines.Decode(&line)
		if errors.Is(err, io.EOF) && restored.Runs == header.Runs {
			break
		} else if err == nil && !batch.add(line) {
			err = errors.New("a line has no run")
		}
		if err != nil {
			return restored, fmt.Errorf("the backup has %d runs, but is damaged or cut short after %d (%w); restore another, which is safe whatever this one has added", header.Runs, restored.Runs, err)
		}
		if line.Run != nil {
			if restored.Runs++; line.NamespaceUID != "" {
				restored.Namespaces[line.Run.Namespace] = line.NamespaceUID
			}
		}
		if len(batch.entries)+len(batch.tails)+len(batch.nodes) == batchSize {
			if err := batch.file(ctx, db, nil, now); err != nil {
				return restored, err
			}
		}
	}
	if horizon := header.Coverage.ExpiredBefore; !horizon.IsZero() {
		if err := db.write(ctx, func(tx *writer) error { return db.raiseHorizon(ctx, tx, horizon) }); err != nil {
			return restored, err
		}
	}
	return restored, batch.file(ctx, db, header.Coverage.Spans, now)
}

type restoreBatch struct {
	entries []Entry
	tails   []Tail
	nodes   []CopyNodes
}

// add puts a line into the batch. It returns false if the line is empty.
func (b *restoreBatch) add(line backupLine) bool {
	switch {
	case line.Run != nil:
		b.entries = append(b.entries, line.Entry)
	case line.Tail != nil:
		b.tails = append(b.tails, *line.Tail)
	case line.Nodes != nil:
		b.nodes = append(b.nodes, *line.Nodes)
	default:
		return false
	}
	return true
}

// file writes the batch to the database, and empties the batch.
func (b *restoreBatch) file(ctx context.Context, db *DB, covered model.Spans, now time.Time) error {
	defer func() { *b = restoreBatch{} }()
	if err := db.FileEvidence(ctx, b.tails, b.nodes); err != nil {
		return err
	}
	return db.File(ctx, b.entries, covered, now)
}
