-- +goose Up
-- A hub files the rows of this table anew when it opens the database, and deletes them.
DROP INDEX runs_by_age;
DROP INDEX runs_by_namespace;
DROP INDEX runs_by_job;
DROP INDEX runs_by_end;
ALTER TABLE runs RENAME TO unfiled;

-- The large tables have a manager's id in place of its UID, which is that of its namespace kube-system.
CREATE TABLE managers (
    id  BIGINT NOT NULL PRIMARY KEY,
    uid TEXT   NOT NULL
);

-- Each run whole. It has a table of its own, so that a query of many runs reads few pages.
CREATE TABLE records (
    manager   BIGINT  NOT NULL,
    namespace TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    -- True if this version was in no MLRun.
    unlisted  BOOLEAN NOT NULL,
    -- The UID and the resourceVersion of its last MLRun.
    version   TEXT    NOT NULL,
    -- Digests of its rows in runs and in holdings, which are written only when they change.
    summed    BIGINT  NOT NULL,
    held      BIGINT  NOT NULL,
    -- JSON, compressed with Zstandard and the dictionary of package pack.
    run       BYTEA   NOT NULL,
    PRIMARY KEY (manager, namespace, name)
);

-- What queries need of each record.
CREATE TABLE runs (
    manager       BIGINT  NOT NULL,
    namespace     TEXT    NOT NULL,
    name          TEXT    NOT NULL,
    -- Which namespace of that name it belongs to. It is empty if that one was never seen.
    namespace_uid TEXT    NOT NULL,
    job           TEXT    NOT NULL,
    -- The same, in an order that no collation changes.
    job_bytes     BYTEA   NOT NULL,
    job_uid       TEXT    NOT NULL,
    kind          TEXT    NOT NULL,
    from_report   BOOLEAN NOT NULL,
    submitter     TEXT    NOT NULL,
    phase         TEXT    NOT NULL,
    cause         TEXT    NOT NULL,
    cluster       TEXT    NOT NULL,
    accelerators  REAL    NOT NULL,
    created_at    BIGINT  NOT NULL,
    -- From its first trace to its last, which is far in the future while the run, or a copy of it, goes on.
    began_at      BIGINT  NOT NULL,
    ended_at      BIGINT  NOT NULL,
    -- Its folder, which never closes while it has no sheet.
    opens_at      BIGINT  NOT NULL,
    closes_at     BIGINT  NOT NULL,
    -- Its first start and its end, if it has had them.
    started_at    BIGINT,
    finished_at   BIGINT,
    -- What a search looks through.
    words         TEXT    NOT NULL,
    tokens        TEXT    NOT NULL,
    -- Its usage, as package usage encodes it. It is null while that can change with time.
    sheet         BYTEA,
    CONSTRAINT runs_by_name PRIMARY KEY (manager, namespace, name)
);
CREATE INDEX runs_by_age ON runs (manager, created_at, namespace, name);
CREATE INDEX runs_by_namespace ON runs (manager, namespace, created_at, name);
CREATE INDEX runs_by_job ON runs (manager, namespace, job, ended_at);
CREATE INDEX runs_by_job_name ON runs (manager, job_bytes, created_at, namespace, name);
CREATE INDEX runs_by_job_uid ON runs (job_uid);
CREATE INDEX runs_by_submitter ON runs (manager, submitter, created_at, namespace, name);
CREATE INDEX runs_by_end ON runs (manager, ended_at, began_at, namespace, created_at);
CREATE INDEX runs_by_folder ON runs (manager, closes_at, opens_at, namespace);

-- The settled runs that begin and end in the same parts of the calendar, with their usage added up.
CREATE TABLE folders (
    manager   BIGINT NOT NULL,
    closes_at BIGINT NOT NULL,
    opens_at  BIGINT NOT NULL,
    -- It counts the changes to its runs. Each change makes the other columns null.
    version   BIGINT NOT NULL,
    -- The labels that the two rollups keep.
    labels    TEXT,
    brief     BYTEA,
    detailed  BYTEA,
    PRIMARY KEY (manager, closes_at, opens_at)
);

-- What each run held, for people's own SQL. The hub does not read it.
CREATE TABLE holdings (
    manager   BIGINT           NOT NULL,
    namespace TEXT             NOT NULL,
    name      TEXT             NOT NULL,
    cluster   TEXT             NOT NULL,
    device    TEXT             NOT NULL,
    class     TEXT             NOT NULL,
    amount    DOUBLE PRECISION NOT NULL,
    began_at  BIGINT           NOT NULL,
    -- Far in the future while it goes on.
    ended_at  BIGINT           NOT NULL,
    labels    JSON             NOT NULL
);
CREATE INDEX holdings_by_run ON holdings (name);
CREATE INDEX holdings_by_end ON holdings (ended_at);

-- The last lines of containers. They belong to the attempt that has the copy's UID.
CREATE TABLE tails (
    manager   TEXT   NOT NULL,
    -- The name and the UID of the LogTail on the worker. A later read of the same log has the same name.
    name      TEXT   NOT NULL,
    version   TEXT   NOT NULL,
    namespace TEXT   NOT NULL,
    copy_uid  TEXT   NOT NULL,
    ended_at  BIGINT NOT NULL,
    -- As JSON.
    tail      TEXT   NOT NULL,
    PRIMARY KEY (manager, name)
);
CREATE INDEX tails_by_copy ON tails (copy_uid);
CREATE INDEX tails_by_end ON tails (manager, ended_at);

-- The nodes on which each copy had pods. An MLRun has no room for them.
CREATE TABLE copy_nodes (
    manager  BIGINT NOT NULL,
    copy_uid TEXT   NOT NULL,
    began_at BIGINT NOT NULL,
    -- Far in the future while the copy goes on.
    ended_at BIGINT NOT NULL,
    -- As JSON.
    nodes    TEXT   NOT NULL,
    PRIMARY KEY (manager, copy_uid)
);
CREATE INDEX copy_nodes_by_end ON copy_nodes (manager, ended_at);

-- These views are documented. A later migration has to keep their columns, and what those mean.
CREATE VIEW runhub_runs_v1 AS
SELECT uid AS manager, namespace, name, kind, job, submitter, phase, cause, cluster, created_at AS submitted_at, started_at, finished_at AS ended_at
FROM runs JOIN managers ON id = runs.manager;

-- A holding that goes on is stored with an end in the far future. The view ends it at the hub's last write.
CREATE VIEW runhub_holdings_v1 AS
SELECT uid AS manager, namespace, name, cluster, device, class, amount, began_at,
    CASE WHEN ended_at < 549755813887 THEN ended_at
    ELSE coalesce((SELECT max(coverage.ended_at) FROM coverage WHERE coverage.manager = uid AND coverage.ended_at > holdings.began_at), began_at) END AS ended_at,
    labels
FROM holdings JOIN managers ON id = holdings.manager;
