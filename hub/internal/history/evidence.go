package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// Evidence is the part of the history that holds the log tails and the nodes of copies. It is filed by the copy's UID,
// so it can arrive before or after the run. DB implements it.
type Evidence interface {
	HasTail(ctx context.Context, name string, version types.UID) (bool, error)
	FileEvidence(context.Context, []Tail, []CopyNodes) error
	Tails(ctx context.Context, namespace string, copied types.UID) ([]spoke.Tail, error)
	Nodes(context.Context, model.Span) (map[types.UID][]spoke.NodeUse, error)
	ExpireTails(ctx context.Context, before time.Time) (more bool, err error)
}

// Tail is the content of one LogTail.
type Tail struct {
	Name      string     `json:"name"`
	Version   types.UID  `json:"version"`
	Namespace string     `json:"namespace"`
	Copy      types.UID  `json:"copy"`
	Tail      spoke.Tail `json:"tail"`
}

// CopyNodes lists the nodes on which one copy had pods.
type CopyNodes struct {
	Copy types.UID `json:"copy"`
	// EndedAt is zero while the copy goes on.
	BeganAt time.Time       `json:"beganAt"`
	EndedAt time.Time       `json:"endedAt,omitzero"`
	Nodes   []spoke.NodeUse `json:"nodes"`
}

// HasTail reports whether this version of a LogTail has been filed.
func (db *DB) HasTail(ctx context.Context, name string, version types.UID) (found bool, err error) {
	err = db.sql.QueryRowContext(ctx, "SELECT count(*) > 0 FROM tails WHERE manager = $1 AND name = $2 AND version = $3", db.manager, name, version).Scan(&found)
	return found, db.explain(err)
}

// FileEvidence stores tails and copies' nodes in one transaction. It overwrites nothing newer.
func (db *DB) FileEvidence(ctx context.Context, tails []Tail, copies []CopyNodes) error {
	return db.write(ctx, func(tx *writer) error {
		for _, tail := range tails {
			text, _ := json.Marshal(tail.Tail) // It holds only text and a time.
			if _, err := tx.ExecContext(ctx, `
				INSERT INTO tails (manager, name, version, namespace, copy_uid, ended_at, tail) VALUES ($1, $2, $3, $4, $5, $6, $7)
				ON CONFLICT (manager, name) DO UPDATE SET version = $3, ended_at = $6, tail = $7 WHERE tails.version <> $3 AND tails.ended_at <= $6`,
				db.manager, tail.Name, tail.Version, tail.Namespace, tail.Copy, tail.Tail.At.Unix(), string(text)); err != nil {
				return err
			}
		}
		for _, copied := range copies {
			if err := tx.exec(ctx, NodesTable.Insert()+` ON CONFLICT (manager, copy_uid) DO UPDATE SET ended_at = $4, nodes = $5
				WHERE copy_nodes.ended_at > $4 OR copy_nodes.ended_at = $4 AND copy_nodes.nodes <> $5`, db.EncodeNodes(copied)...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *DB) tails(ctx context.Context, q querier, conditions string, args ...any) iter.Seq2[Tail, error] {
	return scan(ctx, q, func(rows *sql.Rows) (tail Tail, err error) {
		var text []byte
		if err := rows.Scan(&tail.Name, &tail.Version, &tail.Namespace, &tail.Copy, &text); err != nil {
			return tail, err
		}
		err = json.Unmarshal(text, &tail.Tail)
		return tail, err
	}, "SELECT name, version, namespace, copy_uid, tail FROM tails WHERE manager = $1 "+conditions, append([]any{db.manager}, args...)...)
}

// Tails returns a copy's latest log tails, oldest first.
func (db *DB) Tails(ctx context.Context, namespace string, copied types.UID) (tails []spoke.Tail, err error) {
	const most = 100
	found, err := collect(db.tails(ctx, db.sql, "AND namespace = $2 AND copy_uid = $3 ORDER BY ended_at DESC, name LIMIT $4", namespace, copied, most))
	for i := range found {
		tails = append(tails, found[len(found)-1-i].Tail)
	}
	return tails, db.explain(err)
}

func (db *DB) copyNodes(ctx context.Context, q querier, conditions string, args ...any) iter.Seq2[CopyNodes, error] {
	return scan(ctx, q, func(rows *sql.Rows) (copied CopyNodes, err error) {
		var (
			beganAt, endedAt int64
			text             []byte
		)
		if err := rows.Scan(&copied.Copy, &beganAt, &endedAt, &text); err != nil {
			return copied, err
		}
		if copied.BeganAt = time.Unix(beganAt, 0).UTC(); endedAt != model.Never().Unix() {
			copied.EndedAt = time.Unix(endedAt, 0).UTC()
		}
		err = json.Unmarshal(text, &copied.Nodes)
		return copied, err
	}, "SELECT copy_uid, began_at, ended_at, nodes FROM copy_nodes WHERE manager = $1 "+conditions, append([]any{db.key}, args...)...)
}

// Nodes returns the nodes of each copy that overlaps a window, by the copy's UID.
func (db *DB) Nodes(ctx context.Context, window model.Span) (map[types.UID][]spoke.NodeUse, error) {
	byCopy := map[types.UID][]spoke.NodeUse{}
	for copied, err := range db.copyNodes(ctx, db.sql, "AND ended_at >= $2 AND began_at <= $3", window.From.Unix(), window.To.Unix()) {
		if err != nil {
			return nil, db.explain(err)
		}
		byCopy[copied.Copy] = copied.Nodes
	}
	return byCopy, nil
}

// ExpireTails deletes one batch of the tails from before a time, and reports whether there may be more.
func (db *DB) ExpireTails(ctx context.Context, before time.Time) (more bool, err error) {
	var due int
	if err := db.sql.QueryRowContext(ctx, "SELECT count(*) FROM (SELECT 1 FROM tails WHERE manager = $1 AND ended_at < $2 LIMIT $3) AS due",
		db.manager, before.Unix(), batchSize).Scan(&due); err != nil || due == 0 {
		return false, db.explain(err)
	}
	return due == batchSize, db.write(ctx, func(tx *writer) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM tails WHERE manager = $1 AND name IN (SELECT name FROM tails WHERE manager = $1 AND ended_at < $2 LIMIT $3)",
			db.manager, before.Unix(), batchSize)
		return err
	})
}

// RankNodes returns the report on the nodes that runs used in a window.
func RankNodes(ctx context.Context, store Store, window model.Span, now time.Time, live LiveSheet, omissions ...usage.Omission) (report usage.NodeReport, err error) {
	tally := &usage.NodeTally{Window: window, Now: now}
	if tally.Uses, err = store.Nodes(ctx, window); err != nil {
		return report, err
	}
	for sheet, err := range store.Sheets(ctx, Query{Window: window}, live) {
		if err != nil {
			return report, err
		}
		tally.Add(sheet)
	}
	for name := range tally.Undated() {
		for run, err := range store.Runs(ctx, Query{Namespace: name.Namespace, Name: name.Name}) {
			if err != nil {
				return report, err
			}
			tally.Date(run)
		}
	}
	return tally.Report(omissions...), nil
}
