package history

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/pack"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// The tables that have rows for each run, with their columns in the order of a Row.
const (
	RecordsTable Table = "records (manager, namespace, name, unlisted, version, summed, held, run)"
	RunsTable    Table = "runs (manager, namespace, name, job, job_bytes, created_at, namespace_uid, job_uid, kind, from_report, submitter, phase, cause, cluster, " +
		"accelerators, began_at, ended_at, opens_at, closes_at, started_at, finished_at, words, tokens, sheet)"
	HoldingsTable Table = "holdings (manager, namespace, name, cluster, device, class, amount, began_at, ended_at, labels)"
	NodesTable    Table = "copy_nodes (manager, copy_uid, began_at, ended_at, nodes)"
)

// Table is a name and a list of columns, as an INSERT has them.
type Table string

// Insert returns the statement that adds one row.
func (t Table) Insert() string {
	values := make([]string, strings.Count(string(t), ",")+1)
	for i := range values {
		values[i] = fmt.Sprint("$", i+1)
	}
	return fmt.Sprintf("INSERT INTO %s VALUES (%s)", t, strings.Join(values, ", "))
}

// Row has a value for each column of a Table.
type Row []any

// Rows are all that the database has of one run.
type Rows struct {
	Record, Run Row
	Holdings    []Row

	folder  model.Span
	digests digests
}

// digests tell whether a run's rows in runs and in holdings have changed.
type digests struct{ summed, held int64 }

// Encoder turns runs into rows. It is safe for concurrent use.
type Encoder struct {
	// key stands for the manager in the large tables. The manager's UID would take up a seventh of their size.
	key    int64
	packer pack.Packer
}

func keyOf(manager types.UID) int64 {
	digest := sha256.Sum256([]byte(manager))
	return int64(binary.BigEndian.Uint64(digest[:]))
}

// NewEncoder returns the encoder for one manager's runs.
func NewEncoder(manager types.UID) Encoder { return Encoder{keyOf(manager), pack.New()} }

// Encode returns an entry's rows.
func (e Encoder) Encode(entry Entry) (Rows, error) {
	text, err := textOf(entry.Run)
	if err != nil {
		return Rows{}, err
	}
	return e.rowsOf(entry, text), nil
}

// EncodeNodes returns a row of NodesTable.
func (e Encoder) EncodeNodes(copied CopyNodes) Row {
	text, _ := json.Marshal(copied.Nodes) // They are only text and times.
	return Row{e.key, string(copied.Copy), copied.BeganAt.Unix(), cmp.Or(copied.EndedAt, model.Never()).Unix(), string(text)}
}

// textOf serializes a run, without the metadata that matters only to the MLRun as a Kubernetes object.
func textOf(run *v1alpha1.MLRun) ([]byte, error) {
	kept := *run
	kept.APIVersion, kept.Kind = v1alpha1.APIVersion, "MLRun"
	kept.ManagedFields, kept.Finalizers, kept.DeletionTimestamp, kept.DeletionGracePeriodSeconds = nil, nil, nil, nil
	return pack.Marshal(&kept)
}

func versionOf(run *v1alpha1.MLRun) string { return string(run.UID) + "/" + run.ResourceVersion }

func (e Encoder) rowsOf(entry Entry, text []byte) (rows Rows) {
	run, manager, card := entry.Run, e.key, search.CardOf(entry.Run)
	var settled []byte
	sheet := usage.SettledSheetOf(run)
	if rows.folder = folderOf(card.Extent); sheet != nil {
		settled = usage.Encode(usage.Bundle{Sheet: sheet, Runs: 1})
	} else {
		rows.folder.To = model.Never()
		sheet = usage.SheetOf(run, card.Extent.To, func(string) time.Time { return card.Extent.To })
	}
	optional := func(t time.Time) sql.NullInt64 { return sql.NullInt64{Int64: t.Unix(), Valid: !t.IsZero()} }
	rows.Run = Row{
		manager, run.Namespace, run.Name, card.Job, []byte(card.Job), card.SubmittedAt.Unix(), string(entry.NamespaceUID), string(run.Spec.Source.UID), card.Kind,
		run.FromReport(), card.User, string(card.Phase), string(card.Cause), card.Cluster, card.AcceleratorCount, card.Extent.From.Unix(), card.Extent.To.Unix(),
		rows.folder.From.Unix(), rows.folder.To.Unix(), optional(card.StartedAt), optional(card.EndedAt), card.Words, card.Tokens, sql.Null[[]byte]{V: settled, Valid: settled != nil},
	}
	for _, h := range sheet.Holdings() {
		own := maps.Clone(h.Labels)
		maps.DeleteFunc(own, func(name, _ string) bool { return name == v1alpha1.SourceNameLabel || name == v1alpha1.SourceUIDLabel })
		labels, _ := json.Marshal(own) // They are only text.
		rows.Holdings = append(rows.Holdings, Row{manager, run.Namespace, run.Name, h.Cluster, h.Name, string(h.Class), h.Count, h.From.Unix(), h.To.Unix(), string(labels)})
	}
	rows.digests = digests{digestOf(rows.Run), digestOf(rows.Holdings...)}
	rows.Record = Row{manager, run.Namespace, run.Name, entry.Unlisted, versionOf(run), rows.digests.summed, rows.digests.held, e.packer.Compress(text)}
	return rows
}

func digestOf(rows ...Row) int64 {
	digest := fnv.New64a()
	_ = cbor.NewEncoder(digest).Encode(rows) // Rows hold only SQL values, so this cannot fail.
	return int64(digest.Sum64())
}
