-- This has to be valid in both SQLite and PostgreSQL. Times are in Unix seconds.

-- +goose Up
CREATE TABLE runs (
    -- The UID of the manager's namespace kube-system.
    manager       TEXT    NOT NULL,
    namespace     TEXT    NOT NULL,
    name          TEXT    NOT NULL,
    -- Which namespace of that name it belongs to. It is empty if that one was never seen.
    namespace_uid TEXT    NOT NULL,
    -- True if this version was in no MLRun.
    unlisted      BOOLEAN NOT NULL,
    -- The whole run, as JSON. The other columns repeat parts of it, for queries.
    run           TEXT    NOT NULL,
    job           TEXT    NOT NULL,
    from_report   BOOLEAN NOT NULL,
    submitter     TEXT    NOT NULL,
    phase         TEXT    NOT NULL,
    cluster       TEXT    NOT NULL,
    created_at    BIGINT  NOT NULL,
    began_at      BIGINT  NOT NULL,
    -- Far in the future while the run, or a copy of it, goes on.
    ended_at      BIGINT  NOT NULL,
    PRIMARY KEY (manager, namespace, name)
);
CREATE INDEX runs_by_age ON runs (manager, created_at, namespace, name);
CREATE INDEX runs_by_namespace ON runs (manager, namespace, created_at, name);
CREATE INDEX runs_by_job ON runs (manager, namespace, job, ended_at);
CREATE INDEX runs_by_end ON runs (manager, ended_at);

-- The spans of time of which no run is missing. They may overlap.
CREATE TABLE coverage (
    manager  TEXT   NOT NULL,
    began_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL,
    PRIMARY KEY (manager, began_at)
);

-- Runs that ended before this time have been deleted, whatever the coverage says.
CREATE TABLE horizons (
    manager        TEXT   NOT NULL PRIMARY KEY,
    expired_before BIGINT NOT NULL
);
