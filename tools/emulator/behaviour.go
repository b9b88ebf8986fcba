package emulator

// Behaviour settles what public sources leave open about the service. The zero
// value is the likeliest reading.
type Behaviour struct {
	WorkloadKey WorkloadKey
	Conflicts   Conflicts
	StaleEtag   StaleEtag
	Operations  Operations

	// CompletedWritable lets COMPLETED runs be updated. Otherwise they are
	// frozen, and refuse every update with 400 FAILED_PRECONDITION. A run that
	// was created with list_existing_sessions_only=true is always frozen.
	CompletedWritable bool
	// ProjectIDInAnswers names projects by ID instead of by number. Requests
	// may use either, whatever the setting.
	ProjectIDInAnswers bool
	// UnknownFields gives new runs fields that no client knows: at the top
	// level, and inside artifacts and workloadDetails once those exist. An
	// update that does not send them back erases them.
	UnknownFields bool
	// ThrottleEvery refuses every Nth request, by turns with 429 and
	// Retry-After: 1, and with 503. Zero refuses none.
	ThrottleEvery int
	// RefuseForeignCluster answers 400 INVALID_ARGUMENT to a run whose cluster
	// is in another project.
	RefuseForeignCluster bool
}

// WorkloadKey says when two runs of one project and region count as runs of
// the same workload, which the service refuses.
type WorkloadKey int

const (
	// KeyWithCreateTime compares cluster, namespace, kind, name and creation time.
	KeyWithCreateTime WorkloadKey = iota
	// KeyWithoutCreateTime also refuses a second workload that reuses a name.
	KeyWithoutCreateTime
	// NoWorkloadRule allows a workload any number of runs.
	NoWorkloadRule
)

// Conflicts says how "already exists" is delivered.
type Conflicts int

const (
	// ConflictByKind gives 409 for the same ID, and an operation that ends
	// with code 6 for the same workload under another ID.
	ConflictByKind Conflicts = iota
	// ConflictAlways409 gives 409 for both.
	ConflictAlways409
	// ConflictAlwaysCode6 gives a failed operation for both.
	ConflictAlwaysCode6
	// ConflictWithoutResourceInfo is ConflictByKind, but names the existing
	// run neither in the details nor in the text.
	ConflictWithoutResourceInfo
)

// StaleEtag says how a write with an outdated etag is refused.
type StaleEtag int

const (
	// StaleAborted gives 409 ABORTED.
	StaleAborted StaleEtag = iota
	// StaleCode10 gives an operation that ends with code 10.
	StaleCode10
	// StaleFailedPrecondition gives 400 FAILED_PRECONDITION.
	StaleFailedPrecondition
)

// Operations says how a write is answered.
type Operations int

const (
	// OperationsPending answers with an unfinished operation. The write becomes
	// readable at the first poll, or after 300 ms if that is sooner. It counts
	// against other writes at once, so a create can conflict with a run that
	// cannot be read yet, and an etag that was just read can be stale.
	OperationsPending Operations = iota
	// OperationsImmediate answers with a finished operation that holds the run.
	OperationsImmediate
	// OperationsWithoutResponse answers with a finished operation that only
	// names the run, in metadata.target.
	OperationsWithoutResponse
	// OperationsReplyLost applies each write and then drops the connection.
	// Refusals are still answered.
	OperationsReplyLost
)
